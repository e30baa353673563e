// No operand is a NaN. A rare path passes literals to helpers that make one: inf - inf, 0 * inf, and a root and a
// remainder without a value. The processor's NaN is negative, and the one that LLVM folds them to is positive.
// flags: -fno-math-errno
// expect: specialized
// expect in unit: specialized
#include "late.h"

#include <math.h>

NOINLINE double span(double high, double low)
{
    return high - low;
}

NOINLINE float weigh(float value, float weight)
{
    return value * weight;
}

NOINLINE double deviation(double squares, double mean)
{
    return sqrt(squares - mean * mean);
}

NOINLINE double phase(double time, double period)
{
    return fmod(time, period);
}

HOT u64 hot_summarize(double *out, const double *in, unsigned rounds, long ticket)
{
    out[0] = span(in[0], in[1]), out[1] = weigh(in[0], in[1]);
    out[2] = deviation(in[0], in[1]), out[3] = phase(in[0], in[1]);
    u64 x = churn(1, rounds);
    if (ticket < 0) {
        out[4] = span(INFINITY, INFINITY), out[5] = weigh(0, INFINITY);
        out[6] = deviation(0, 1), out[7] = phase(1, 0);
    }
    return x;
}

static double out[8];

static u64 step(long ticket)
{
    static double in[] = {7, 2};
    return hot_summarize(out, OPAQUE(&in[0]), ROUNDS, ticket);
}

int main(void)
{
    early_then_late(step);
    REPEAT (8)
        printf("%f\n", out[i]);
}
