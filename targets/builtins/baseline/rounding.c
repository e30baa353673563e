/* Conversions that the compiler leaves as calls because they might set errno. glibc's never do, and give
   what the instruction gives for a NaN or a value out of range. */
#include "targets/builtins/builtin.h"

#include <emmintrin.h>

long builtin_lrint(double value)
{
    return _mm_cvtsd_si64(_mm_set_sd(value));
}

long builtin_lrintf(float value)
{
    return _mm_cvtss_si64(_mm_set_ss(value));
}

/* The subtraction is exact, so the rounding mode does not matter. */
long builtin_lround(double value)
{
    long whole = _mm_cvttsd_si64(_mm_set_sd(value));
    double rest = value - (double)whole;
    return whole == INT64_MIN ? whole : whole + (rest >= 0.5) - (rest <= -0.5);
}

long builtin_lroundf(float value)
{
    return builtin_lround(value);
}
