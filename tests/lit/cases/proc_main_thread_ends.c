// The main thread ends first, and the process ends with its last thread, which got hot afterwards.
// A careless library takes the leader's end for the program's, or keeps the process alive.
// expect: specialized
#include "case.h"

#include <pthread.h>

static void *run(void *leader)
{
    CHECK(pthread_join((pthread_t)leader, NULL) == 0);
    show("x", work(1, WARM));
    return NULL;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, (void *)pthread_self()) == 0);
    pthread_exit(NULL);
}
