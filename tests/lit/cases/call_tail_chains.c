// Two hot functions tail-call each other millions of times in constant stack, with and without musttail.
// A harness, guard or clone that turns one such jump into a call overflows the stack.
// expect: specialized hot_p?ng
// expect: refused UNSUPPORTED
#include "case.h"

static u64 hot_even(u64 x, unsigned rounds, long left), hot_pong(u64 x, unsigned rounds, long left);

static HOT u64 hot_odd(u64 x, unsigned rounds, long left)
{
    __attribute__((musttail)) return hot_even(mix(x, rounds), rounds, left - 1);
}

static HOT u64 hot_even(u64 x, unsigned rounds, long left)
{
    if (left <= 0)
        return x;
    __attribute__((musttail)) return hot_odd(mix(x, rounds) + 1, rounds, left - 1);
}

static HOT u64 hot_ping(u64 x, unsigned rounds, long left)
{
    return hot_pong(mix(x, rounds), rounds, left - 1);
}

static HOT u64 hot_pong(u64 x, unsigned rounds, long left)
{
    return left <= 0 ? x : hot_ping(mix(x, rounds) + 2, rounds, left - 1);
}

int main(void)
{
    u64 x = 1;
    REPEAT (WARM / 40)
        x = hot_even(hot_pong(x, ROUNDS, 12 + i % 16), ROUNDS, 12 + i % 16);
    show("short chains", x);
    show("sibling", hot_pong(1, ROUNDS, TAIL));
    show("musttail", hot_even(1, ROUNDS, TAIL));
}
