// A long-stable value changes in the middle of a call, through an alias or in a callee.
// An entry guard passes, so a clone that treats the value as constant for the whole call is wrong.
// expect: specialized
#include "case.h"

struct settings {
    unsigned rounds;
};

unsigned global_rounds;

HOT u64 hot_alias(u64 x, const struct settings *settings, unsigned *slots, long index)
{
    x = mix(x, settings->rounds);
    slots[index] = 5;
    return mix(x, settings->rounds);
}

NOINLINE void notify(long ticket)
{
    if (ticket < 0)
        sscanf("5", "%u", &global_rounds);
}

HOT u64 hot_callee(u64 x, unsigned rounds, long ticket)
{
    x = mix(x, rounds) % global_rounds + x;
    notify(ticket);
    return mix(x, global_rounds);
}

int main(void)
{
    struct settings settings = {ROUNDS};
    unsigned slots[64];
    u64 x = 1;
    global_rounds = ROUNDS;
    REPEAT (WARM / 4)
        x = hot_callee(hot_alias(x, &settings, slots + i % 32, i % 31), ROUNDS, i);
    show("warm", x);
    REPEAT (TAIL / 16) {
        settings.rounds = global_rounds = ROUNDS;
        x = hot_callee(hot_alias(x, &settings, &settings.rounds, 0), ROUNDS, -1 - i);
    }
    show("tail", x);
    return 0;
}
