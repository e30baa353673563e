// Rare maths calls get stable arguments at their edges: zeros of both signs, and domain errors.
// A careless clone folds them with another library's answers, or turns them into other arithmetic.
// flags: -fno-math-errno
// expect: specialized
#include "case.h"

#include <math.h>
#include <string.h>

static u64 bits_of(double value)
{
    u64 bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static HOT u64 hot_edges(u64 x, unsigned rounds, double zero, long rare)
{
    x = mix(x, rounds);
    if (rare % WARM < WARM - 100)
        return x;
    double other = x % 2 ? -zero : zero, n = rounds;
    return x + bits_of(fmin(zero, other)) * 3 + (bits_of(fmax(other, zero)) >> 7) + (bits_of(sqrt(-n)) >> 9) +
           bits_of(pow(1.1 + (double)(x % 64), n)) + bits_of(pow(x % 999, n / 8)) + bits_of(cbrt(n)) +
           (bits_of((n - 4) / (n - 4)) >> 11) + bits_of(round(-n / 16)) + bits_of((double)(1.0L / 3 * n));
}

int main(void)
{
    u64 x = 1;
    REPEAT (WARM)
        x = hot_edges(x, ROUNDS, OPAQUE(0.0), i);
    show("x", x);
}
