// A hot recursion, with a run-time-sized array in some calls, uses over half of the stack. A harness that
// adds a frame to each level, or a clone with a much larger one, overflows it.
// expect: specialized
#include "case.h"

#include <pthread.h>

enum { STACK_SIZE = 4 << 20 };

static char *volatile deepest;

static HOT u64 hot_descend(u64 x, unsigned rounds, long depth)
{
    if (depth)
        return mix(hot_descend(x + depth, rounds, depth - 1), rounds) ^ x;
    volatile char bottom[rounds];
    deepest = (char *)bottom;
    return x;
}

static void *run(void *unused)
{
    hot_descend(1, ROUNDS, OPAQUE(0));
    char *top = deepest;
    hot_descend(1, ROUNDS, OPAQUE(1000));
    long depth = STACK_SIZE * 6L / 10 * 1000 / (top - deepest);
    u64 x = 1;
    REPEAT (WARM / depth)
        x = hot_descend(x, ROUNDS, depth);
    show("x", x);
    return unused;
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    CHECK(pthread_create(&thread, &attributes, run, NULL) == 0 && pthread_join(thread, NULL) == 0);
}
