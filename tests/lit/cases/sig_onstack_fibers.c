// A timer's handler, installed with SA_ONSTACK in a program without an alternate stack, switches between fibers.
// Each suspended fiber keeps its signal frame, and the registers in it, on its own stack.
// expect: specialized
#include "case.h"

#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

enum { FIBERS = 3 };
static ucontext_t fibers[FIBERS];
static volatile int current, finished;
static volatile u64 results[FIBERS];

static void preempt(int number)
{
    int old = current;
    current = (old + 1) % FIBERS;
    swapcontext(&fibers[old], &fibers[current]);
}

static void compute(int index)
{
    double sum = 0;
    sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
    u64 x = index;
    REPEAT (WARM / FIBERS)
        sum += (x = hot_mix(x, ROUNDS)) % 7;
    results[index] = x + (u64)sum;
    __sync_fetch_and_add(&finished, 1);
    while (index || finished < FIBERS)
        continue;
}

int main(void)
{
    static char stacks[FIBERS][64 << 10];
    for (int i = 1; i < FIBERS; i++) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof *stacks};
        sigaddset(&fibers[i].uc_sigmask, SIGALRM); /* until the switch to it is complete */
        makecontext(&fibers[i], (void (*)(void))compute, 1, i);
    }
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = preempt, .sa_flags = SA_ONSTACK}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    compute(0);
    signal(SIGALRM, SIG_IGN);
    REPEAT (FIBERS)
        show("fiber", results[i]);
}
