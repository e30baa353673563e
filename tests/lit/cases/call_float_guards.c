// Stable floating-point arguments change from 0.0 to -0.0, to NaN, and from one NaN to another.
// A guard that compares values instead of bits treats them as equal.
// expect: specialized
#include "case.h"
#include <math.h>
#include <string.h>

static u64 bits(double value)
{
    u64 result;
    memcpy(&result, &value, sizeof result);
    return result;
}

HOT u64 hot_zero(u64 x, unsigned rounds, double wide, float narrow)
{
    return mix(x, rounds) + (1 / wide > 0) + 2 * (1 / narrow > 0) + 4 * (wide != wide);
}

HOT u64 hot_nan(u64 x, unsigned rounds, double marker)
{
    return mix(x, rounds) + bits(marker) + (bits(marker) >> 32);
}

static u64 run(long count, double wide, float narrow, double marker)
{
    u64 x = 1;
    REPEAT (count)
        x = hot_nan(hot_zero(x, ROUNDS, OPAQUE(wide), OPAQUE(narrow)), ROUNDS, OPAQUE(marker));
    return x;
}

int main(void)
{
    show("warm", run(WARM / 2, 0.0, 0.0f, nan("1")));
    show("double -0.0", run(TAIL / 10, -0.0, 0.0f, nan("1")));
    show("float -0.0", run(TAIL / 10, 0.0, -0.0f, nan("1")));
    show("zero to NaN", run(TAIL / 10, NAN, NAN, nan("1")));
    show("other payload", run(TAIL / 10, 0.0, 0.0f, nan("2")));
    show("NaN to number", run(TAIL / 10, 0.0, 0.0f, 1.5));
    return 0;
}
