// A divisor that changes on every call at first, and settles only after the function was found to have nothing stable.
// RUN: %cc %stock -g %s -o %t && %kept -- %t
#include "Inputs/drive.h"

static u64 changing = 1;

HOT u64 hot_late(u64 x, u64 divisor)
{
    return stir(stir(stir(x, divisor), divisor), divisor);
}

static NOINLINE u64 drive_late(int settled)
{
    u64 x = 1;
    REPEAT (100)
        x = hot_late(x, settled ? OPAQUE(7) : (changing += 2));
    return settled ? x : x == 0;
}

int main(void)
{
    UNTIL("hot_late", "\"generic\"", "no value that matters", drive_late(OPAQUE(0)));
    UNTIL_GUARD("hot_late", "divisor == 7", drive_late(OPAQUE(1)));
}
