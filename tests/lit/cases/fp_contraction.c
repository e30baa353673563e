// On baseline x86-64, a * b + c rounds twice although the IR says llvm.fmuladd. A careless
// clone fuses it, by targeting the host CPU or by constant-folding the intrinsic.
// expect: specialized
#include "case.h"

// Fused, this yields the rounding error of the product instead of zero.
HOT u64 hot_varying(u64 x, unsigned rounds, double a, double b, double product)
{
    return mix(x, rounds) + (a * b - product != 0);
}

// Every operand is stable, so specialization folds the whole expression.
HOT u64 hot_folded(u64 x, unsigned rounds, double a, double b, double c, double *out)
{
    *out = a * b + c;
    return mix(x, rounds);
}

int main(void)
{
    u64 x = 1;
    long fused = 0;
    REPEAT ((WARM + TAIL) / 2) {
        double a = i + 0.1, b = i + 0.7, residue;
        x = hot_varying(x, ROUNDS, a, b, a * b);
        x = hot_folded(x, ROUNDS, OPAQUE(0.1), OPAQUE(10.0), OPAQUE(-1.0), &residue);
        fused += residue != 0;
    }
    show("hash", x);
    printf("fused results %ld\n", fused);
    return 0;
}
