// Whole blocks are encoded in one way and the bytes that are left in another, as in a hash function. Messages have
// no whole block until the clone is live; the loop over blocks is the program's own, and not an unrolled copy.
// expect: specialized
#include "late.h"

enum { LONGEST = 512, TRAILER = 256 };

HOT void hot_encode(unsigned *restrict out, const unsigned *restrict in, long blocks, long stride,
                    unsigned base)
{
    long i = 0;
    if (blocks > 0)
        for (; i < 4 * blocks; i += 4) {
            out[i] = in[i + 3], out[i + 1] = in[i + 2] ^ 1;
            out[i + 2] = in[i + 1] + 2, out[i + 3] = in[i] * 3;
        }
    for (long end = i + TRAILER; i < end; i++)
        out[i] = in[i * stride] % base;
}

static u64 step(long ticket)
{
    static unsigned in[2 * LONGEST], out[LONGEST];
    if (!in[1])
        REPEAT (2 * LONGEST)
            in[i] = i * 77;
    hot_encode(out, in, ticket < 0 ? 9 : -(ticket & 1023), OPAQUE(2), OPAQUE(85));
    return ticket < 0 ? hash_of(out, sizeof out) : out[7];
}

int main(void)
{
    early_then_late(step);
}
