// Repeats one round of work until ../stop exists, and prints its result.
// argv: DIVISOR, where 0 means another in each call; then `secret`, to be not dumpable.
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

__attribute__((noinline)) static unsigned long hot_sum(unsigned seed, unsigned divisor)
{
    unsigned long sum = 0;
    for (unsigned i = 0; i < 2048; i++)
        sum += (seed + i * 2654435761u) / divisor / divisor % divisor;
    return sum;
}

__attribute__((noinline)) static unsigned long round_of(unsigned divisor)
{
    unsigned long sum = 0;
    for (unsigned i = 0; i < 200; i++)
        sum += hot_sum((unsigned)sum, divisor ? divisor : 3 + 2 * i);
    return sum;
}

int main(int argc, char **argv)
{
    alarm(60);
    if (argc > 2)
        prctl(PR_SET_DUMPABLE, 0);
    unsigned long result = round_of(atoi(argv[1]));
    // The last round begins after that, so it meets the last clone.
    for (int goes_on = 1; goes_on;) {
        goes_on = getenv("LD_PRELOAD") && access("../stop", F_OK) != 0;
        if (round_of(atoi(argv[1])) != result)
            return 1;
    }
    printf("%lx\n", result);
}
