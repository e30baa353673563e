// Floating-point traps are on, and a hot loop steps round each zero divisor. A clone that divides
// in every vector lane and selects afterwards raises SIGFPE.
// expect: specialized
#include "case.h"

#include <fenv.h>

enum { SIZE = 64 };

static HOT void hot_divide(double *out, const double *in, const int *usable, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (usable[i])
            out[i] = (out[i] + 1) / in[i];
}

int main(void)
{
    static double out[SIZE], in[SIZE];
    static int usable[SIZE];
    REPEAT (SIZE)
        usable[i] = (in[i] = i % 7 * 1.5) != 0;
    REPEAT (WARM / 4) {
        if (i == WARM / 5) {
            printf("flags %d\n", fetestexcept(FE_DIVBYZERO | FE_INVALID));
            feenableexcept(FE_DIVBYZERO | FE_INVALID);
        }
        hot_divide(OPAQUE(&out[0]), OPAQUE(&in[0]), OPAQUE(&usable[0]), OPAQUE(SIZE));
    }
    printf("%a %a\n", out[1], out[SIZE - 2]);
}
