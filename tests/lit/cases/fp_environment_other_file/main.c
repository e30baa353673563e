// Without FENV_ACCESS, a product in another file is computed once with denormals flushed and once without, and once
// only for the flag that it raises. Inlined, the three must be neither merged, moved nor dropped.
// expect: specialized
// expect in unit: specialized
#include "../late.h"

#include <fenv.h>

enum { FLUSH_TO_ZERO = 0x8000 };

double product(double a, double b);

static fenv_t flushing;

HOT u64 hot_underflows(unsigned rounds, double a, double b)
{
    u64 x = churn(churn(1, rounds), rounds);
    fesetenv(&flushing);
    double flushed = product(a, b);
    fesetenv(FE_DFL_ENV);
    double gradual = product(a, b);
    feclearexcept(FE_ALL_EXCEPT);
    product(a, a);
    return x << 8 | (flushed != gradual) << 4 | (fetestexcept(FE_UNDERFLOW) != 0);
}

static u64 step(long ticket)
{
    return hot_underflows(ROUNDS, ticket < 0 ? 0x1.3p-1000 : 2, OPAQUE(0x1p-40));
}

int main(void)
{
    fegetenv(&flushing);
    flushing.__mxcsr |= FLUSH_TO_ZERO;
    early_then_late(step);
}
