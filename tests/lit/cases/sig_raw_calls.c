// The program blocks, collects and resets every signal by system calls, past the C library's own
// signals, as language runtimes do. A sampler's signal turns up in the queue or kills the process.
// expect: specialized
#include "case.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void collect(void)
{
    u64 all = -1, pending;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    show("blocked", work(1, TAIL));
    syscall(SYS_rt_sigpending, &pending, sizeof pending);
    show("pending", pending);
}

static void reset(void)
{
    u64 default_action[4] = {0};
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(u64));
    show("reset", work(1, TAIL));
}

int main(void)
{
    REPEAT (2) {
        int status;
        if (fork() == 0) {
            show("before", work(1, TAIL));
            (i ? reset : collect)();
            return 0;
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
}
