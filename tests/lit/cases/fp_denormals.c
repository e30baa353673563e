// Flush-to-zero is switched on late while the arguments stay the same. A careless clone has folded
// a denormal product, comparison or conversion in the default mode.
// expect: specialized
#include "case.h"

#include <string.h>
#include <xmmintrin.h>

static HOT u64 hot_tiny(u64 x, unsigned rounds, double tiny, long rare)
{
    x = mix(x, rounds);
    if (tiny > 0)
        x += 3;
    if (rare % 4096)
        return x;
    double product = tiny * rounds;
    u64 bits;
    memcpy(&bits, &product, sizeof bits);
    return x + bits;
}

int main(void)
{
    u64 x = 1;
    REPEAT (WARM + TAIL) {
        if (i == WARM)
            _mm_setcsr(_mm_getcsr() | 0x8040);
        x = hot_tiny(x, ROUNDS, OPAQUE(1e-310), i);
    }
    show("x", x);
}
