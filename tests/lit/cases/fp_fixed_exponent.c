// Integers that a clone fixes reach pow(), ldexp() and a division, on a rare path. LLVM would turn the calls into
// products and roots, or fold them, and the C library rounds otherwise or sets errno.
// expect: specialized
// expect in unit: specialized
#include "late.h"

#include <errno.h>
#include <math.h>

enum { COUNT = 2000 };

HOT u64 hot_curve(double *out, const double *in, unsigned rounds, long ticket)
{
    u64 x = churn(1, rounds);
    if (ticket < 0)
        for (int i = 0; i < COUNT; i += 5) {
            out[i] = pow(in[i], rounds / 2);
            out[i + 1] = pow(in[i], 2.0 / rounds);
            out[i + 2] = pow(in[i], 3.0 - rounds);
            out[i + 3] = pow(rounds, in[i]) + in[i] / (rounds - 1);
            out[i + 4] = ldexp(in[i], 300 * rounds);
        }
    return x;
}

static u64 step(long ticket)
{
    static double in[COUNT], out[COUNT];
    if (ticket > 0)
        return hot_curve(out, in, ROUNDS, ticket);
    REPEAT (COUNT)
        in[i] = i == 5 ? -0.0 : i == 10 ? -INFINITY : 1.0 / 7 + i / 97.0;
    errno = 0;
    hot_curve(out, in, ROUNDS, ticket);
    return hash_of(out, sizeof out) << 8 | errno;
}

int main(void)
{
    early_then_late(step);
}
