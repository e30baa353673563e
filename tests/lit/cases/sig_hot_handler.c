// A frequent signal's handler calls the hot function too, and now and then jumps out of the interrupted call.
// A harness that is not reentrant deadlocks or mixes the two calls' arguments.
// expect: specialized
#include "case.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

static sigjmp_buf restart;
static volatile u64 expected, wrong, ticks;
static volatile struct {
    u64 x;
    long done;
} checkpoints[2] = {{1, 0}};
static volatile int current;

static void on_alarm(int number)
{
    wrong += hot_mix(number, OPAQUE(3u)) != expected;
    if (++ticks % 4 == 0)
        siglongjmp(restart, 1);
}

int main(void)
{
    expected = hot_mix(SIGALRM, OPAQUE(3u));
    if (!sigsetjmp(restart, 1) && !ticks) {
        signal(SIGALRM, on_alarm);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    }
    while (checkpoints[current].done < WARM) {
        checkpoints[!current].x = work(checkpoints[current].x, 500);
        checkpoints[!current].done = checkpoints[current].done + 500;
        current = !current;
    }
    signal(SIGALRM, SIG_IGN);
    printf("%lx %lu\n", checkpoints[current].x, wrong);
}
