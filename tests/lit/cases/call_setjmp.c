// One hot function calls setjmp, and another leaves through longjmp. A careless clone loses
// returns_twice or volatile locals, and bookkeeping that expects every call to return goes stale.
// expect: specialized hot_may_jump
// expect: refused UNSUPPORTED hot_protected
#include "case.h"
#include <setjmp.h>

static jmp_buf recovery;

HOT u64 hot_may_jump(u64 x, unsigned rounds, long remaining)
{
    x = mix(x, rounds);
    if (remaining < 0)
        longjmp(recovery, 1);
    return x;
}

HOT u64 hot_protected(u64 seed, unsigned rounds, long remaining)
{
    volatile u64 progress = seed;
    if (setjmp(recovery))
        return progress + rounds;
    progress = mix(seed, rounds);
    return hot_may_jump(progress, rounds, remaining);
}

int main(void)
{
    u64 x = 1;
    REPEAT (WARM / 2)
        x = hot_protected(x, ROUNDS, i);
    show("no jumps", x);
    REPEAT (TAIL / 3)
        x = hot_protected(x, ROUNDS + (i % 3 == 0), i % 2 ? -i : i);
    show("jumps", x);
    return 0;
}
