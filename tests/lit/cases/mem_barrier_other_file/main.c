// Two threads take turns through C11 atomics, and the shared value lies behind functions in another file.
// The read after the turn comes back must see the other thread's write.
// expect: specialized
#include "../case.h"
#include <pthread.h>
#include <stdatomic.h>

long get_level(void);
void set_level(long value);

struct turn {
    _Atomic int whose;
    unsigned long waits[24];
};

// Too large to be inlined where it is seldom called.
NOINLINE void hand_over(struct turn *turn)
{
    atomic_store(&turn->whose, 1);
    while (atomic_load(&turn->whose) != 0)
        continue;
#pragma clang loop unroll(full)
    for (int i = 1; i < 24; i++)
        turn->waits[i] += turn->waits[i - 1] * 3 + 1;
}

struct turn turn;

HOT u64 hot_step(u64 x, unsigned rounds, long ticket, long *change)
{
    long before = get_level();
    x = mix(x, rounds);
    if (ticket < 0)
        hand_over(&turn);
    *change = get_level() - before;
    return x;
}

static void *other(void *unused)
{
    while (atomic_load(&turn.whose) != 1)
        continue;
    set_level(42);
    atomic_store(&turn.whose, 0);
    return unused;
}

int main(void)
{
    u64 x = 1;
    long change;
    REPEAT (WARM)
        x = hot_step(x, ROUNDS, i, &change);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, other, NULL) == 0);
    show("warm", hot_step(x, ROUNDS, OPAQUE(-1), &change));
    pthread_join(thread, NULL);
    printf("changed by %ld\n", change);
    return 0;
}
