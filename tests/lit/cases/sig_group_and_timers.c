// The program signals, stops and continues its own process group, and has timers that start threads.
// A helper in the group dies or stays stopped, and a sampler takes the C library's own signals.
// expect: specialized
#include "case.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t received;
static sem_t fired;

static void count(int number)
{
    received += number;
}

static void on_timer(union sigval value)
{
    show("timer", work(value.sival_int, TAIL / 8));
    sem_post(&fired);
}

static int child(void)
{
    timer_t timer;
    CHECK(setpgid(0, 0) == 0 && sem_init(&fired, 0, 0) == 0);
    signal(SIGTERM, count);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    REPEAT (4) {
        show("x", work(i, TAIL));
        CHECK(kill(0, SIGTERM) == 0 && kill(0, SIGSTOP) == 0);
        CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL) == 0);
        CHECK(sem_wait(&fired) == 0);
    }
    CHECK(setegid(getegid()) == 0); /* reaches the timer's thread by a signal */
    show("received", received);
    return 0;
}

int main(void)
{
    pid_t pid = fork();
    if (pid == 0)
        return child();
    int status;
    while (waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status))
        kill(-pid, SIGCONT);
    return status != 0;
}
