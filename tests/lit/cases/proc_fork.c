// The program forks at every stage of specialization, and children run with other values.
// A careless child inherits a held lock, patches its parent or shuts the parent's JIT down on exit.
// expect: specialized
#include "case.h"
#include <sys/wait.h>
#include <unistd.h>

enum { FORKS = 40 };

static u64 run_with_child(u64 x, long calls, long child_calls, unsigned child_rounds)
{
    fflush(stdout);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        REPEAT (child_calls)
            x = hot_mix(x, child_rounds);
        show("child", work(x, 1000));
        exit(x % 100);
    }
    int status;
    x = work(x, calls);
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return x + WEXITSTATUS(status);
}

int main(void)
{
    u64 x = 1;
    REPEAT (FORKS)
        x = run_with_child(x, WARM / FORKS, 1000, ROUNDS + i % 2);
    x = run_with_child(x, TAIL, TAIL * 2, ROUNDS - 1);
    show("parent", work(x, 1000));
    return 0;
}
