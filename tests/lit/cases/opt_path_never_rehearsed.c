// A loop that LLVM vectorizes wrongly lies on a path that no call takes until the clone is live.
// expect: specialized
// expect in unit: specialized
#include "late.h"

#include "Inputs/torus.h"

HOT u64 hot_frame(unsigned side, long ticket)
{
    u64 x = 1;
    for (unsigned i = 0; i < side; i++)
        x = x * 0x9e3779b97f4a7c15 + (x >> 32) % side + (x >> 16) % side;
    if (ticket < 0)
        shift(shifted, torus, side);
    return x;
}

static u64 step(long ticket)
{
    return hot_frame(OPAQUE(SIDE), ticket);
}

int main(void)
{
    early_then_late(step);
    show("picture", hash_of(shifted, sizeof shifted));
}
