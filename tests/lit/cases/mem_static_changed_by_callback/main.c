// A static variable's address is never taken, so within its own file only that file's functions can change it. In a
// clone that has inlined its reader, a signal handler and a comparator change it behind calls of the C library.
// expect: specialized
// expect in unit: specialized
#include "../late.h"

#include <signal.h>

long counted(void);
void count_one(void);

static void on_signal(int number)
{
    count_one();
}

static int compare(const void *a, const void *b)
{
    count_one();
    return *(const int *)a - *(const int *)b;
}

HOT u64 hot_changes(unsigned rounds, long ticket, int *pair)
{
    long before = counted();
    u64 x = churn(1, rounds);
    if (ticket < 0)
        raise(SIGUSR1);
    long between = counted();
    if (ticket < 0)
        qsort(pair, 2, sizeof *pair, compare);
    return x << 16 | (between - before) << 8 | (counted() - between);
}

static u64 step(long ticket)
{
    return hot_changes(ROUNDS, ticket, (int[]){2, 1});
}

int main(void)
{
    signal(SIGUSR1, on_signal);
    early_then_late(step);
}
