// With a clone live, the program's resident memory has grown by under 5 MB.
// RUN: %cc %stock %s -o %t && %t %t.plain && %same --specialized hot_mix -- %t %t.preloaded
// RUN: test $(($(cat %t.preloaded) - $(cat %t.plain))) -lt 5000
#include "../cases/repeat.h"

static u64 one_round(void)
{
    return work(1, 100000);
}

int main(int argc, char **argv)
{
    repeat(one_round);
    work(1, WARM); // lets the ring of samples fill
    long pages;
    CHECK(fscanf(fopen("/proc/self/statm", "r"), "%*d %ld", &pages) == 1);
    fprintf(fopen(argv[argc - 1], "w"), "%ld\n", pages * 4);
}
