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

/* Interpreters keep their integers in doubles. Nothing here rounds or raises an exception: the bits show that
   both are whole, positive and below 2^53. */
SHARED uint64_t whole_or_zero(double value)
{
    enum { FRACTION_BITS = 52, BIAS = 1023 };
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t dropped = BIAS + FRACTION_BITS - (bits >> FRACTION_BITS);
    uint64_t digits = (bits & ((1ULL << FRACTION_BITS) - 1)) | 1ULL << FRACTION_BITS;
    return dropped <= FRACTION_BITS && digits >> dropped << dropped == digits ? digits >> dropped : 0;
}

double builtin_fmod(double dividend, double divisor)
{
    uint64_t left = whole_or_zero(dividend), right = whole_or_zero(divisor);
    return left && right ? (double)(int64_t)(left % right) : fmod(dividend, divisor);
}
