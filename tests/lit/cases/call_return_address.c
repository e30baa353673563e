// Hot functions read their return address, directly and in a callee. A harness that calls
// instead of jumping, or a clone that inlines the callee, shows them another caller.
// expect: refused UNSUPPORTED hot_direct
// expect: refused UNSUPPORTED hot_indirect
#include "case.h"

static void *first_seen[2];
static u64 strangers;

static inline __attribute__((always_inline)) void note_caller(void **first, void *caller)
{
    *first = *first ? *first : caller;
    strangers += caller != *first;
}

static HOT u64 hot_direct(u64 x, unsigned rounds)
{
    note_caller(&first_seen[0], __builtin_return_address(0));
    return mix(x, rounds);
}

static NOINLINE void callee(void)
{
    note_caller(&first_seen[1], __builtin_return_address(0));
}

static HOT u64 hot_indirect(u64 x, unsigned rounds)
{
    callee();
    return mix(x, rounds);
}

int main(void)
{
    u64 x = 1;
#pragma nounroll
    REPEAT (WARM / 2)
        x = hot_indirect(hot_direct(x, ROUNDS), ROUNDS);
    printf("%lx %lu\n", x, strangers);
}
