// A thread stores through another file's setter, lets a second thread in through a lock of its own making, and stores
// again. The hand-over touches only its argument, but it synchronizes: the first store is not dead.
// expect: specialized
// expect in unit: specialized
#include "../late.h"

#include <pthread.h>
#include <stdatomic.h>

long get_balance(void);
void set_balance(long value);

static struct baton {
    _Atomic int holder;
    u64 history[40];
} baton;

NOINLINE void lend(struct baton *baton)
{
    atomic_store_explicit(&baton->holder, 1, memory_order_release);
    while (atomic_load_explicit(&baton->holder, memory_order_acquire))
        continue;
#pragma clang loop unroll(full)
    for (int i = 1; i < 40; i++)
        baton->history[i] ^= baton->history[i - 1] * 5 + i;
}

HOT u64 hot_book(unsigned rounds, long ticket, struct baton *baton)
{
    u64 x = churn(1, rounds);
    set_balance(100);
    if (ticket < 0)
        lend(baton);
    set_balance(0);
    return x;
}

static void *audit(void *unused)
{
    while (!atomic_load_explicit(&baton.holder, memory_order_acquire))
        continue;
    long seen = get_balance();
    atomic_store_explicit(&baton.holder, 0, memory_order_release);
    return (void *)seen;
}

static u64 step(long ticket)
{
    pthread_t auditor;
    void *seen = NULL;
    CHECK(ticket > 0 || pthread_create(&auditor, NULL, audit, NULL) == 0);
    u64 x = hot_book(ROUNDS, ticket, OPAQUE(&baton));
    CHECK(ticket > 0 || pthread_join(auditor, &seen) == 0);
    return x << 8 | (u64)seen;
}

int main(void)
{
    early_then_late(step);
}
