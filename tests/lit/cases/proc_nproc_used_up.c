// The program lowers RLIMIT_NPROC after a hot phase, gets hot again, and starts as many processes or threads as the limit
// allows. Only root can give it a user of its own, so for others it counts nothing.
// expect: specialized
#include "case.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void use_up(int limit, int with_threads)
{
    int started = 0;
    CHECK(setuid(100000 + getpid()) == 0);
    u64 x = work(1, TAIL);
    CHECK(setrlimit(RLIMIT_NPROC, &(struct rlimit){limit, limit}) == 0);
    x = work(x, limit > 100 ? TAIL : 0);
    for (pthread_t thread; with_threads && pthread_create(&thread, NULL, idle, NULL) == 0;)
        started++;
    for (pid_t child; !with_threads && (child = limit > 100 ? fork() : _Fork()) >= 0; started++)
        if (child == 0)
            _exit(0);
    printf("%016lx: started %d under a limit of %d\n", x, started, limit);
    while (wait(NULL) > 0)
        continue;
}

int main(void)
{
    show("x", work(1, WARM));
    fflush(stdout);
    REPEAT (getuid() == 0 ? 3 : 0) {
        if (fork() == 0) {
            use_up(i ? 120 : 8, i == 2);
            return 0;
        }
        wait(NULL);
    }
}
