// Threads start, exit and run one hot function with different values while it is being patched.
// A careless patch is seen half-written, or briefly makes the code page non-executable.
// expect: specialized
#include "case.h"
#include <pthread.h>

enum { WAVES = 20, THREADS = 16 };

struct job {
    pthread_t thread;
    unsigned rounds;
    u64 x;
};

static void *run(void *argument)
{
    struct job *job = argument;
    u64 x = job->x;
    REPEAT (WARM / WAVES / THREADS)
        x = hot_mix(x, job->rounds);
    job->x = x;
    return NULL;
}

int main(void)
{
    u64 x = 1;
    for (int wave = 0; wave < WAVES; wave++) {
        struct job jobs[THREADS];
        REPEAT (THREADS) {
            jobs[i].rounds = ROUNDS + (wave >= WAVES * 3 / 4 ? i % 3 : 0);
            jobs[i].x = x + i;
            CHECK(pthread_create(&jobs[i].thread, NULL, run, &jobs[i]) == 0);
        }
        x = work(x, WARM / WAVES); // Keeps the run long enough on any number of cores.
        REPEAT (THREADS) {
            CHECK(pthread_join(jobs[i].thread, NULL) == 0);
            x += jobs[i].x;
        }
    }
    show("hash", x);
    return 0;
}
