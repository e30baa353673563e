// Source and destination are disjoint for a long time, then overlap at every possible distance.
// A clone that assumes no aliasing, or checks the ranges off by one, reorders loads and stores.
// expect: specialized
#include "case.h"

enum { COUNT = 16, SIZE = 256 };

static unsigned buffer[SIZE];

HOT void hot_accumulate(unsigned *to, const unsigned *from, int count, unsigned divisor)
{
    for (int i = 0; i < count; i++)
        to[i] = to[i] * 3 + from[i] / divisor + 1;
}

static u64 checksum(void)
{
    u64 x = 0;
    REPEAT (SIZE)
        x = x * 1000003 + buffer[i];
    return x;
}

int main(void)
{
    REPEAT (SIZE)
        buffer[i] = i * 2654435761u;
    REPEAT (WARM * 2 / 3)
        hot_accumulate(buffer + i % 64, buffer + 128 + i % 61, OPAQUE(COUNT), ROUNDS);
    show("disjoint", checksum());
    for (int distance = -COUNT; distance <= COUNT; distance++) {
        REPEAT (TAIL / 128)
            hot_accumulate(buffer + 64 + distance, buffer + 64, OPAQUE(COUNT), ROUNDS);
        printf("distance %d %016lx\n", distance, checksum());
    }
    return 0;
}
