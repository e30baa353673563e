// A fiber is resumed by another thread. As fiber libraries do, it reaches thread-local data only through a function
// that is never inlined and has a barrier, so each access must find the data of the thread that now runs it.
// expect: specialized
#include "case.h"
#include <pthread.h>
#include <ucontext.h>

static _Thread_local u64 counts[8];
static u64 *volatile last;
static ucontext_t fiber, home;

static NOINLINE u64 *my_counts(void)
{
    __asm__ volatile("" ::: "memory");
    return counts;
}

HOT u64 hot_job(u64 x, unsigned rounds, long steps, long yield_at)
{
    for (long i = 0; i < steps; i++) {
        x = mix(x, rounds);
        last = my_counts();
        last[x & 7]++;
        if (i == yield_at)
            swapcontext(&fiber, &home);
    }
    return x;
}

static void run_fiber(void)
{
    hot_job(1, ROUNDS, OPAQUE(100), OPAQUE(49));
}

static void *resume(void *name)
{
    u64 total = 0;
    swapcontext(&home, &fiber);
    REPEAT (8)
        total += my_counts()[i];
    printf("%s thread ran %lu steps\n", (char *)name, total);
    return NULL;
}

int main(void)
{
    static char stack[1 << 16];
    u64 x = 1;
    REPEAT (WARM / 80)
        x = hot_job(x, ROUNDS, OPAQUE(100), 100 + i);
    show("warm", x);
    REPEAT (8)
        my_counts()[i] = 0;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, run_fiber, 0);
    resume("first");
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, resume, "second") == 0 && pthread_join(thread, NULL) == 0);
    return 0;
}
