// Hot code runs on a minimal thread stack and on a 2 KiB coroutine stack. Sampling or patching
// on the program's stack overruns them, and large static TLS makes pthread_create fail.
// expect: specialized
#include "case.h"
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <ucontext.h>

enum { SLICES = 100, CANARY_SIZE = 65536, STACK_SIZE = 2048, PATTERN = 0x5a };

static _Alignas(16) char memory[CANARY_SIZE + STACK_SIZE];
static ucontext_t scheduler, coroutine;
static u64 x = 1;

static void run_coroutine(void)
{
    for (;;) {
        x = work(x, WARM / 2 / SLICES);
        swapcontext(&coroutine, &scheduler);
    }
}

static void *run_thread(void *unused)
{
    x = work(x, (WARM / 2 + TAIL) / SLICES);
    return unused;
}

int main(void)
{
    memset(memory, PATTERN, CANARY_SIZE);
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = memory + CANARY_SIZE, .ss_size = STACK_SIZE};
    makecontext(&coroutine, run_coroutine, 0);

    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    REPEAT (SLICES) {
        pthread_t thread;
        CHECK(pthread_create(&thread, &attributes, run_thread, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
        CHECK(swapcontext(&scheduler, &coroutine) == 0);
    }
    long damaged = 0;
    REPEAT (CANARY_SIZE)
        damaged += memory[i] != PATTERN;
    show("hash", x);
    printf("bytes damaged below the coroutine stack %ld\n", damaged);
    return 0;
}
