// Contraction is allowed everywhere, but a product in another file rounds before this file adds to it, and only the
// function that was built for FMA rounds once. The data are exact until the clone is live.
// expect: specialized
#include "../late.h"

enum { COUNT = 64 };

double product(double a, double b);
double fused(double a, double b, double c);

HOT u64 hot_residuals(double *out, const double *in, unsigned rounds, int has_fma)
{
    REPEAT (COUNT / 2) {
        out[2 * i] = product(in[i], in[i + 1]) - in[i + 2];
        out[2 * i + 1] = has_fma ? fused(in[i], in[i + 1], -in[i + 2]) : 0;
    }
    return churn(1, rounds);
}

static u64 step(long ticket)
{
    static double in[COUNT], out[COUNT];
    if (ticket < 0)
        REPEAT (COUNT)
            in[i] = 1.0 / (i + 3);
    u64 x = hot_residuals(out, in, ROUNDS, __builtin_cpu_supports("fma"));
    return ticket < 0 ? hash_of(out, sizeof out) : x;
}

int main(void)
{
    early_then_late(step);
}
