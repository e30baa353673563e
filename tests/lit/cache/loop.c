// A loop of one long call comes from the cache too, and is entered at its first iteration.
// RUN: source %S/Inputs/setup.sh %t
// RUN: %cc %packed -g %s -o app
// RUN: UNTIL=1 %same --function main --state specialized -- ./app 8
// RUN: %same --function main --guard '== 8' --report r.json -- ./app 8
// RUN: expect cached
// RUN: jq -e '.functions[] | select(.clones != []) | .loop > 0' r.json
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline, cold)) static int waits_for_entry(void)
{
    glob_t found = {0};
    int waits = getenv("LD_PRELOAD") && getenv("UNTIL") &&
                (glob("cache/*.entry", 0, NULL, &found) || found.gl_pathc < 2); // one is the index
    globfree(&found);
    return waits;
}

static volatile unsigned seed = 1;

int main(int argc, char **argv)
{
    unsigned divisor = atoi(argv[argc - 1]);
    unsigned long sum = 0;
    for (unsigned long round = 1; round % 4096 || waits_for_entry(); round++) {
        unsigned first = seed;
        sum = 0;
        for (unsigned i = 0; i < 2000; i++)
            sum += (first + i * 2654435761u) / divisor % divisor;
        seed = first + (sum == 1);
    }
    printf("%lx\n", sum);
}
