// One hot function has a loop head, and another a live return address, within its first five
// bytes. A careless patch makes the back edge or the return land in the middle of the jump.
// flags: -Os
// expect: specialized
#include "case.h"

unsigned global_rounds;

// Compiles to: mov %edi,%eax; loop: ...
HOT unsigned hot_loop(unsigned x, unsigned divisor)
{
    do
        x /= divisor;
    while (x > 0xffffff);
    return x;
}

// Compiles to: push %rax; call *%rsi; ...
HOT u64 hot_callback(u64 x, u64 (*callback)(u64))
{
    u64 result = callback(x);
    return mix(result, global_rounds);
}

static u64 increment(u64 x)
{
    return x + 1;
}

static u64 warm_up(u64 x)
{
    REPEAT (WARM * 3 / 4)
        x = hot_callback(x, increment) + hot_loop(x | 1u << 31, ROUNDS);
    return x;
}

int main(void)
{
    global_rounds = ROUNDS;
    u64 x = hot_callback(1, warm_up); // This frame stays live during the whole warm-up.
    show("warm", x);
    global_rounds++;
    REPEAT (TAIL * 3 / 4)
        x = hot_callback(x, increment) + hot_loop(x | 1u << 31, ROUNDS + 1);
    show("tail", x);
    return 0;
}
