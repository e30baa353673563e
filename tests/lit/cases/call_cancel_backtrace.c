// backtrace() and thread cancellation unwind through a hot function. Without unwind
// information for the clone, the trace stops short and cleanup handlers are skipped.
// flags: -fexceptions
// expect: specialized
#include "case.h"
#include <execinfo.h>
#include <pthread.h>

static void *outermost_return;

static void announce(void *name)
{
    printf("cleanup %s\n", (char *)name);
}

static NOINLINE void trace_and_cancel(void)
{
    void *frames[64];
    int depth = backtrace(frames, 64), complete = 0;
    REPEAT (depth)
        complete |= frames[i] == outermost_return;
    printf("trace complete %d\n", complete);
    pthread_cancel(pthread_self());
    pthread_testcancel();
}

HOT u64 hot_unwound(u64 x, unsigned rounds, long remaining)
{
    pthread_cleanup_push(announce, "inner");
    if (remaining == 0)
        trace_and_cancel();
    pthread_cleanup_pop(0);
    return mix(x, rounds);
}

static void *run(void *result)
{
    u64 *x = result;
    outermost_return = __builtin_return_address(0);
    pthread_cleanup_push(announce, "outer");
    for (long remaining = WARM + TAIL; remaining >= 0; remaining--)
        *x = hot_unwound(*x, ROUNDS, remaining);
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void)
{
    u64 x = 1;
    void *status;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, &x) == 0);
    CHECK(pthread_join(thread, &status) == 0);
    printf("cancelled %d\n", status == PTHREAD_CANCELED);
    show("hash", x);
    return 0;
}
