#include "../case.h"

_Thread_local u64 calls;
u64 total = STEP;

u64 step(u64 x)
{
    return x * STEP;
}

HOT u64 hot_plugin(u64 x, unsigned rounds)
{
    total += x;
    return step(mix(x, rounds)) + ++calls + total;
}
