/* Measures what it costs to pick one of 64 cases. The function is so small that specializing saves nothing,
   so the difference between a run with the library and one without is the dispatch. */
#include <autojit.h>
#include <stdio.h>
#include <time.h>

enum { SETS = 64, CALLS = 20000000, ROUNDS = 5 };

static AUTOJIT_NOINLINE unsigned long mix(unsigned long x, unsigned shift, unsigned term)
{
    return (x ^ x >> shift) + term;
}
AUTOJIT_SPECIALIZE(mix, 2, 3);

static volatile unsigned long result;

static double seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Each set of values gets 2^run calls in a row. */
static double time_calls(unsigned count, unsigned run)
{
    double start = seconds();
    for (unsigned i = 0; i < count; i++) {
        unsigned set = (i >> run) % SETS;
        result = mix(i, 1 + set / 8, set % 8);
    }
    return (seconds() - start) * 1e9 / count;
}

int main(void)
{
    time_calls(SETS, 0);
    autojit_wait();
    for (unsigned run = 0; run <= 10; run += 10) {
        double best = 1e9;
        for (unsigned round = 0; round < ROUNDS; round++) {
            double ns = time_calls(CALLS, run);
            best = ns < best ? ns : best;
        }
        printf("%.2f ns a call, with the next set every %u calls\n", best, 1U << run);
    }
}
