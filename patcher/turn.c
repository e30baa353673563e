#include "patcher/turn.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PATIENCE_SECONDS = 2 };

static pthread_mutex_t *turn;

void turn_start(void)
{
    turn = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (turn == MAP_FAILED)
        abort();
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(turn, &kind);
}

int turn_take(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    int error = pthread_mutex_clocklock(turn, CLOCK_MONOTONIC, &deadline);
    return error == EOWNERDEAD ? pthread_mutex_consistent(turn) : -error;
}

void turn_give(void)
{
    pthread_mutex_unlock(turn);
}
