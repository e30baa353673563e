// The sampler's alternate stack is hidden, and a tiny one of the program's is never overrun.
// RUN: %subject %s -o %t
// RUN: %play detour %t | FileCheck %s
// CHECK-COUNT-2: hidden, damaged 0
#include "subject.h"

#include <pthread.h>
#include <signal.h>

static void *run(void *unused)
{
    enum { CANARY = 1 << 15, TINY = 2048 };
    static char memory[CANARY + TINY];
    stack_t old;
    CHECK(sigaltstack(NULL, &old) == 0 && old.ss_flags == SS_DISABLE && !old.ss_sp && !old.ss_size);
    if (sigaltstack(&(stack_t){.ss_sp = memory + CANARY, .ss_size = TINY}, NULL) == 0) {
        burn(30);
        CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &old) == 0 && old.ss_sp == memory + CANARY);
    }
    burn(30);
    CHECK(sigaltstack(NULL, &old) == 0 && old.ss_flags == SS_DISABLE);
    int damaged = 0;
    for (size_t i = 0; i < sizeof memory; i++)
        damaged += memory[i] != 0;
    printf("hidden, damaged %d\n", damaged);
    return unused;
}

int main(void)
{
    pthread_t thread;
    run(NULL);
    CHECK(pthread_create(&thread, NULL, run, NULL) == 0 && pthread_join(thread, NULL) == 0);
}
