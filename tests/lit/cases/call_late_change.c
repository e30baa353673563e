// Long-stable arguments change late: for one call, in their upper half only, then for good.
// A missing, 32-bit or sign-extending guard keeps running the clone with the old values.
// expect: specialized
#include "case.h"

HOT u64 hot_late(u64 x, unsigned rounds, u64 modulus)
{
    return mix(x, rounds) + x % modulus;
}

static u64 run(long count, unsigned rounds, u64 modulus)
{
    u64 x = 0xfedcba9876543210;
    REPEAT (count)
        x = hot_late(x, OPAQUE(rounds), OPAQUE(modulus));
    return x;
}

int main(void)
{
    const u64 modulus = 0x80000001;
    show("warm", run(WARM, 4, modulus));
    show("one call", run(1, 5, modulus));
    show("no rounds", run(1, 0, modulus));
    show("upper half set", run(100, 4, modulus | 1UL << 32));
    show("sign-extended", run(100, 4, modulus | ~0UL << 32));
    show("back again", run(TAIL / 2, 4, modulus));
    show("for good", run(TAIL / 2, 3, 1000));
    return 0;
}
