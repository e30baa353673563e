// Programs started from a hot process, without the preload, report what they inherited. A careless
// library leaks descriptors, signal state or a timer that survives exec and kills the new program.
// expect: specialized
#include "case.h"
#include <dirent.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static char *arguments[] = {"prog", "report", NULL}, *no_environment[] = {NULL};

static int report(void)
{
    int entries = 0, blocked = 0, ignored = 0;
    DIR *descriptors = opendir("/proc/self/fd");
    CHECK(descriptors);
    while (readdir(descriptors))
        entries++;
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        blocked += sigismember(&mask, number) == 1;
        ignored += sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
    }
    struct itimerval timer;
    CHECK(getitimer(ITIMER_PROF, &timer) == 0);
    printf("descriptor entries %d, blocked %d, ignored %d, timer %d, hash %016lx\n", entries, blocked,
           ignored, timerisset(&timer.it_value), work(1, TAIL / 8));
    return 0;
}

static void await(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "report") == 0)
        return report();
    u64 x = work(1, WARM);

    pid_t child = fork();
    if (child == 0) {
        CHECK(work(x, TAIL / 2) != 0);
        execve("/proc/self/exe", arguments, no_environment);
        _exit(127);
    }
    await(child);
    CHECK(posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, no_environment) == 0);
    await(child);

    // The shell inherits the preload, but has no embedded IR.
    int status = system("echo from the shell; exit 3");
    printf("shell status %d\n", WEXITSTATUS(status));
    show("hash", work(x, TAIL / 4));
    return 0;
}
