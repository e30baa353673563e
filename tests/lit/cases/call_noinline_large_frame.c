// A recursion keeps its 4 kB buffer in a function that is never inlined, so that its own frames stay small.
// 20,000 levels must still fit in 8 MB of stack.
// expect: specialized
// expect in unit: specialized
#include "late.h"

static NOINLINE u64 shuffle(u64 x, unsigned rounds)
{
    volatile unsigned char buffer[4096];
    buffer[x % sizeof buffer] = x;
    return mix(x, rounds) + buffer[x % sizeof buffer];
}

HOT u64 hot_descend(u64 x, unsigned rounds, long depth)
{
    if (!depth)
        return x;
    x = shuffle(x, rounds);
    return mix(hot_descend(x, rounds, depth - 1), rounds) ^ x;
}

static u64 step(long ticket)
{
    long depth = 20 + ticket % 16;
    if (ticket < 0)
        return hot_descend(1, ROUNDS, 20000);
    OPAQUE(hot_descend(1, ROUNDS, depth));
    return 0;
}

int main(void)
{
    early_then_late(step);
}
