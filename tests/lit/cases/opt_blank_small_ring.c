// Samples are dealt round rings of 32 slots, and are silent until the clone is live. A rehearsal on silence cannot
// tell whether the stores wrap.
// expect: specialized
#include "late.h"

enum { RING = 32, RINGS = 64 };

HOT void hot_deal(int *restrict slots, const int *restrict samples, unsigned ring, unsigned head)
{
    for (unsigned r = 0; r < RINGS; r++)
        for (unsigned i = 0; i < ring; i++)
            slots[(r + head) % RINGS * ring + (head + i) % ring] =
                samples[r * ring + (i + ring - 1) % ring] * 3;
}

static u64 step(long ticket)
{
    static int slots[(RINGS + 1) * RING], samples[(RINGS + 1) * RING];
    if (ticket < 0)
        REPEAT (RINGS *RING)
            samples[i] = i + 1;
    hot_deal(slots, samples, OPAQUE(RING), OPAQUE(5));
    return ticket < 0 ? hash_of(slots, sizeof slots) : 0;
}

int main(void)
{
    early_then_late(step);
}
