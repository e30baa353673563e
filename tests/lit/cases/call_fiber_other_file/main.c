// A fiber is resumed by another thread, and reaches thread-local data and errno only through another file, so that
// their addresses are found anew each time. A clone that inlines those functions must find them anew too.
// expect: specialized
// expect in unit: specialized
#include "../late.h"

#include <errno.h>
#include <pthread.h>
#include <ucontext.h>

long *my_steps(void);
int my_error(void);

static ucontext_t fiber, home;
static u64 result;

HOT u64 hot_job(unsigned rounds, long ticket)
{
    u64 x = 1;
    REPEAT (50) {
        x = mix(x + my_error(), rounds);
        *OPAQUE(my_steps()) += 1;
        if (i == -20 * ticket)
            swapcontext(&fiber, &home);
    }
    return x;
}

static void run_fiber(void)
{
    result = hot_job(ROUNDS, OPAQUE(-1));
}

static void *resume(void *error)
{
    *my_steps() = 0;
    errno = (long)error;
    swapcontext(&home, &fiber);
    printf("a thread ran %ld steps\n", *my_steps());
    return NULL;
}

static u64 step(long ticket)
{
    static char stack[1 << 16];
    errno = 0;
    if (ticket > 0)
        return hot_job(ROUNDS, ticket);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, run_fiber, 0);
    resume((void *)EDOM);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, resume, (void *)ERANGE) == 0 && pthread_join(thread, NULL) == 0);
    return result;
}

int main(void)
{
    early_then_late(step);
}
