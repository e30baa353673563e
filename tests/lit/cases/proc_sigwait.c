// The program blocks every signal and collects them synchronously. Sampling signals turn up
// in the queue, and a background thread with an open mask takes a signal that kills the process.
// expect: specialized
#include "case.h"
#include <signal.h>
#include <unistd.h>

int main(void)
{
    u64 x = work(1, WARM);

    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    const int sent[] = {SIGUSR1, SIGTERM, SIGPROF, SIGRTMAX};
    REPEAT (4) {
        int received;
        CHECK(kill(getpid(), sent[i]) == 0);
        x = work(x, TAIL / 4);
        CHECK(sigwait(&all, &received) == 0);
        printf("sent %d, received %d\n", sent[i], received);
        printf("left over %d\n", sigtimedwait(&all, NULL, &(struct timespec){0, 0}));
    }
    show("hash", x);
    return 0;
}
