// A large array in main() puts all the work deep in the stack. A clone that calls out runs there too, and again
// near the top once the array is gone.
// RUN: %cc %stock %s -o %t && ulimit -s 8192
// RUN: %kept --function hot_calling --state specialized --clones 1 --report %t.json -- %t
// RUN: %python -c 'import json, sys; clone, = (f["clones"][0] for f in json.load(open(sys.argv[1]))["functions"] \
// RUN:     if f["name"] == "hot_calling"); sys.exit(clone["hits"] < 3 * clone["misses"] + 1000)' %t.json
#include <stdio.h>
#include <stdlib.h>

static int (*volatile unknown)(int) = abs;
static volatile unsigned late_divisor = 7;

__attribute__((noinline)) unsigned hot_calling(unsigned x, unsigned divisor)
{
    for (unsigned i = 0; i < 2000; i++)
        x = x * 31 + (x + i) % divisor;
    return x % 64 ? x : (unsigned)unknown((int)(x / 2));
}

static unsigned work(unsigned x)
{
    for (int round = 0; round < 70000; round++)
        x = hot_calling(x + round, late_divisor);
    return x;
}

static __attribute__((noinline)) unsigned work_deeply(void)
{
    volatile char array[3 << 20];
    array[0] = 1;
    return work(array[0]) + array[0];
}

int main(void)
{
    printf("%u\n", work(work_deeply()));
}
