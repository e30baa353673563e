// Rounding functions become instructions, with the library's results in any rounding mode.
// RUN: %cc %stock %s -lm -o %t
// RUN: %same --specialized hot_quantize --inlined lrint --inlined lround --inlined round -- %t
// RUN: %same --options level=baseline --specialized hot_quantize --inlined lround --not-inlined round -- %t
// RUN: %cc -O2 -shared -fPIC %S/Inputs/interposer.c -o %t.so
// RUN: %cc %stock %s %t.so -lm -o %t.interposed
// RUN: %same --specialized hot_quantize --inlined lrint --not-inlined lround -- %t.interposed
#include "../cases/repeat.h"
#include <fenv.h>
#include <math.h>

enum { COUNT = 1024 };

HOT u64 hot_quantize(const double *values, size_t count)
{
    u64 sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += lrint(values[i]) + 3 * lround(values[i]) + 5 * (round(values[i]) > values[i]) +
               7 * (floor(values[i]) == values[i]);
    return sum;
}

static u64 round_in_each_mode(void)
{
    double values[COUNT] = {NAN, INFINITY, -0x1p70, 0.49999999999999994, -0.49999999999999994, 0x1p52 + 1};
    u64 hash = 0;
    for (int i = 6; i < COUNT; i++)
        values[i] = (i - 500) / 4.0;
    REPEAT (300) {
        fesetround((int[]){FE_UPWARD, FE_DOWNWARD, FE_TONEAREST}[i % 3]);
        hash = hash * 31 + hot_quantize(values, OPAQUE(COUNT));
    }
    return hash;
}

int main(void)
{
    repeat(round_in_each_mode);
}
