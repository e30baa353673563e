// Waiting for any child finds only the program's own children, and only they raise SIGCHLD.
// A compiler process that is an ordinary child gets reaped here, or makes wait() block forever.
// expect: specialized
#include "case.h"
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SLICES = 100 };

static volatile sig_atomic_t notifications;

static void on_child(int number)
{
    notifications += number == SIGCHLD;
}

int main(void)
{
    u64 x = 1;
    signal(SIGCHLD, on_child);
    REPEAT (SLICES) {
        CHECK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
        x = work(x, WARM / SLICES);
    }
    printf("notifications before fork %d\n", notifications);

    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0)
        _exit(7);
    int status;
    CHECK(wait(&status) == child);
    x = work(x, TAIL);
    CHECK(wait(NULL) == -1 && errno == ECHILD);
    printf("status %d, notifications %d\n", WEXITSTATUS(status), notifications);
    show("hash", x);
    return 0;
}
