// An offset is known to be small and its sum not to wrap, but only on a path that the last call does not take.
// An overlap check that trusts that range misses that the output now lies just ahead of the input.
// expect: specialized
#include "late.h"

enum { COUNT = 256, FAR = 4096 };

static const unsigned char gains[16] = {1, 2, 3, 4, 5, 6, 7, 8};

HOT void hot_delay(unsigned *out, const unsigned *in, int offset, unsigned divisor, const int *short_delay)
{
    for (int i = 0; i < COUNT; i++) {
        unsigned value = in[i] / divisor + i;
        if (short_delay[i]) {
            __builtin_assume(offset >= 0 && offset < 16);
            out[i + offset] = value * gains[offset];
        } else {
            out[i + offset] = value;
        }
    }
}

static u64 step(long ticket)
{
    static unsigned line[2 * FAR];
    static int short_delay[COUNT];
    REPEAT (ticket < 0 ? COUNT : 4)
        line[FAR + i] = 99991 * (i + 1), short_delay[i] = ticket > 0;
    hot_delay(line, line + FAR, ticket < 0 ? FAR + 1 : ticket * 7 % 16, OPAQUE(3), short_delay);
    return ticket < 0 ? hash_of(line + FAR, FAR) : 0;
}

int main(void)
{
    early_then_late(step);
}
