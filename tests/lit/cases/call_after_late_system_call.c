// A system call comes a millisecond into each call, and after it a loop that LLVM vectorizes wrongly.
// expect: specialized
// expect in unit: specialized
#include "late.h"

#include "Inputs/torus.h"

HOT u64 hot_frame(unsigned rounds, unsigned side)
{
    u64 x = 1;
    REPEAT (50000)
        x = mix(x, rounds) + (x >> 40) % side;
    x += getppid() < 0;
    shift(shifted, torus, side);
    return x;
}

static u64 step(long ticket)
{
    return hot_frame(ROUNDS, OPAQUE(SIDE));
}

int main(void)
{
    early_then_late(step);
    show("picture", hash_of(shifted, sizeof shifted));
}
