// A program without signal handlers never sees EINTR, in a busy thread or in an idle one.
// Sampling signals or stop-the-world patching interrupt these calls even with SA_RESTART.
// expect: specialized
#include "case.h"
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <time.h>

enum { SLICES = 50 };

static int epoll;
static atomic_int done, interruptions;

static void sleep_every_way(void)
{
    struct epoll_event event;
    interruptions += poll(NULL, 0, 1) < 0;
    interruptions += epoll_wait(epoll, &event, 1, 1) < 0;
    interruptions += nanosleep(&(struct timespec){0, 500000}, NULL) < 0;
    interruptions += select(0, NULL, NULL, NULL, &(struct timeval){0, 500}) < 0;
}

static void *idle(void *unused)
{
    while (!done)
        sleep_every_way();
    return unused;
}

int main(void)
{
    u64 x = 1;
    pthread_t thread;
    CHECK((epoll = epoll_create1(0)) >= 0);
    CHECK(pthread_create(&thread, NULL, idle, NULL) == 0);
    REPEAT (SLICES) {
        x = work(x, (WARM + TAIL) / SLICES);
        sleep_every_way();
        // CPU-time samplers only fire while the thread runs, so also spend some inside poll().
        for (int polls = 0; polls < 5000; polls++)
            interruptions += poll(NULL, 0, 0) < 0;
    }
    done = 1;
    CHECK(pthread_join(thread, NULL) == 0);
    printf("interruptions %d\n", interruptions);
    show("hash", x);
    return 0;
}
