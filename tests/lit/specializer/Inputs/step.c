// Built twice, as a module and as a library. Each copy has a static of its own.
#include "drive.h"

static u64 calls;

u64 STEP(u64 x, u64 divisor)
{
    return divisor ? stir(x, divisor) + (calls++ >> 62) : calls;
}
