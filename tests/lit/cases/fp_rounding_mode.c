// The rounding mode changes late while the arguments stay the same. A careless clone has folded
// the arithmetic in round-to-nearest, and no longer raises the inexact flag.
// expect: refused STRICT_FP
#include "case.h"
#include <fenv.h>
#include <math.h>

#pragma STDC FENV_ACCESS ON

HOT u64 hot_round(u64 x, unsigned rounds, double numerator, double denominator)
{
    double quotient = numerator / denominator;
    return mix(x, rounds) + (long)(quotient * 0x1p60) + lrint(quotient);
}

static void run(const char *label, int mode, long count)
{
    u64 x = 1;
    CHECK(fesetround(mode) == 0);
    REPEAT (count)
        x = hot_round(x, ROUNDS, OPAQUE(1.0), OPAQUE(10.0));
    feclearexcept(FE_ALL_EXCEPT);
    x = hot_round(x, ROUNDS, OPAQUE(1.0), OPAQUE(10.0));
    int inexact = fetestexcept(FE_INEXACT) != 0;
    printf("%s %016lx, inexact %d, mode kept %d\n", label, x, inexact, fegetround() == mode);
}

int main(void)
{
    run("nearest", FE_TONEAREST, WARM);
    run("upward", FE_UPWARD, TAIL / 3);
    run("downward", FE_DOWNWARD, TAIL / 3);
    run("toward zero", FE_TOWARDZERO, TAIL / 3);
    return 0;
}
