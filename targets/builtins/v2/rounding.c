/* SSE4.1 truncates in one instruction. LLVM's own expansion of round() adds nearly a half first, which is
   wrong in some rounding modes; every step here is exact. */
#include "targets/builtins/builtin.h"

#include <emmintrin.h>

double builtin_round(double value)
{
    double whole = __builtin_trunc(value);
    return whole + __builtin_copysign(__builtin_fabs(value - whole) >= 0.5 ? 1.0 : 0.0, value);
}

float builtin_roundf(float value)
{
    float whole = __builtin_truncf(value);
    return whole + __builtin_copysignf(__builtin_fabsf(value - whole) >= 0.5F ? 1.0F : 0.0F, value);
}

long builtin_lround(double value)
{
    return _mm_cvttsd_si64(_mm_set_sd(builtin_round(value)));
}

long builtin_lroundf(float value)
{
    return _mm_cvttss_si64(_mm_set_ss(builtin_roundf(value)));
}
