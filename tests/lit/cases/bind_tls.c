// Thread-local variables and errno belong to the calling thread. A careless clone
// bakes in the sampled thread's addresses or values, or allocates fresh variables.
// expect: specialized
#include "case.h"
#include <errno.h>
#include <pthread.h>

_Thread_local u64 salt = 7;
static _Thread_local u64 calls;

HOT u64 hot_thread_local(u64 x, unsigned rounds)
{
    errno = ++calls % 100;
    return mix(x, rounds) + salt;
}

static void run(long count)
{
    u64 x = 1;
    REPEAT (count)
        x = hot_thread_local(x, ROUNDS);
    printf("salt %lu, calls %lu, errno %d, hash %016lx\n", salt, calls, errno, x);
}

static void *run_salted(void *extra)
{
    salt += (u64)extra;
    run(TAIL / 4 + salt);
    return NULL;
}

int main(void)
{
    run(WARM);
    REPEAT (3) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, run_salted, (void *)i) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
    run(TAIL / 4);
    return 0;
}
