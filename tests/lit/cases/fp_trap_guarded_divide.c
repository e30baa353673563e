// The program traps division by zero, and divides only where the divisor is not zero. No trap may come.
// expect: specialized
#include "case.h"
#include <fenv.h>

NOINLINE double inverse(double x)
{
    return 1 / x;
}

HOT double hot_scale(const double *values, double divisor, const char *valid, unsigned count, unsigned ring)
{
    double sum = 0;
    for (unsigned i = 0; i < count; i++)
        if (valid[i])
            sum += values[i % ring] * inverse(divisor);
    return sum;
}

int main(void)
{
    enum { N = 100 };
    static double values[N];
    static char valid[N], none[N];
    feenableexcept(FE_DIVBYZERO);
    REPEAT (N)
        values[i] = i, valid[i] = 1;
    double sum = 0;
    REPEAT (3000000 * STRETCH)
        sum += hot_scale(values, OPAQUE(4.0), valid, OPAQUE(N), OPAQUE(16));
    printf("%g\n", sum);
    fflush(stdout);
    printf("%g\n", hot_scale(values, OPAQUE(0.0), none, OPAQUE(N), OPAQUE(16)));
    return 0;
}
