/* More busy threads than cores, all in one function whose values keep changing. argv: threads calls */
#include "../workloads/workload.h"
#include <pthread.h>

static long calls;

KERNEL uint64_t shuffle(uint64_t x, unsigned rounds, unsigned modulus)
{
    while (rounds--)
        x = (x ^ x >> 31) * 0xbf58476d1ce4e5b9 + (unsigned)x % modulus;
    return x;
}

static void *work(void *start)
{
    uint64_t x = (uintptr_t)start;
    for (long i = 0; i < calls; i++)
        x = shuffle(x, 1 + (x >> 20) % 12, 1 + (x >> 48));
    return (void *)(uintptr_t)x;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size_t count = arg(argv, 1);
    pthread_t threads[count];
    void *results[count];
    calls = arg(argv, 2);
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, (void *)(i + 1)))
            return 1;
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], &results[i]);
    print_checksum(results, sizeof results);
}
