// Interval arithmetic without FENV_ACCESS: the division lies in another file, so that it is done once in each rounding mode.
// The quotients are exact at first. The interval round 1/3 must not be empty.
// expect: specialized
#include "../case.h"
#include <fenv.h>

double divide(double a, double b);

HOT double hot_width(u64 *state, unsigned rounds, double a, double b)
{
    for (int k = 0; k < 50; k++)
        *state = mix(*state, rounds);
    fesetround(FE_DOWNWARD);
    double low = divide(a, b);
    fesetround(FE_UPWARD);
    double high = divide(a, b);
    fesetround(FE_TONEAREST);
    return high - low;
}

int main(void)
{
    u64 state = 1;
    double sum = 0;
    REPEAT (WARM / 50)
        sum += hot_width(&state, ROUNDS, i, OPAQUE(4.0));
    printf("%g %g\n", sum, hot_width(&state, ROUNDS, OPAQUE(1.0), OPAQUE(3.0)));
    return 0;
}
