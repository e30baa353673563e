// Another thread changes a long-stable value in the middle of a call, behind an atomic and behind a barrier.
// A clone that hoists the load, or its check, over the synchronization goes on with the old value.
// expect: specialized
#include "case.h"

#include <pthread.h>
#include <stdatomic.h>

static unsigned rounds = 4;
static _Atomic int turn;
static pthread_barrier_t barrier;

static void *change(void *unused)
{
    pthread_barrier_wait(&barrier);
    while (atomic_load_explicit(&turn, memory_order_acquire) != 1)
        continue;
    rounds = 5;
    atomic_store_explicit(&turn, 2, memory_order_release);
    pthread_barrier_wait(&barrier);
    rounds = 3;
    pthread_barrier_wait(&barrier);
    return unused;
}

static HOT u64 hot_steps(u64 x, long hand_over_at)
{
    REPEAT (64) {
        x = mix(x, rounds);
        if (i == hand_over_at) {
            atomic_store_explicit(&turn, 1, memory_order_release);
            while (atomic_load_explicit(&turn, memory_order_acquire) != 2)
                continue;
        } else if (i == hand_over_at - 64) {
            pthread_barrier_wait(&barrier);
            pthread_barrier_wait(&barrier);
        }
    }
    return x;
}

int main(void)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&thread, NULL, change, NULL) == 0);
    u64 x = 1;
    REPEAT (WARM / 64)
        x = hot_steps(x, 1000 + i);
    pthread_barrier_wait(&barrier);
    show("atomic", hot_steps(x, OPAQUE(20)));
    rounds = 4;
    show("barrier", hot_steps(x, OPAQUE(84)));
    pthread_join(thread, NULL);
}
