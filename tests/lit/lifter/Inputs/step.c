/* A library that can swap files under the running program, before autojit has looked at any. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor)) static void swap_files(void)
{
    if (getenv("REPLACE"))
        rename(getenv("REPLACE"), "libstep.so");
    if (getenv("DELETE"))
        unlink(getenv("DELETE"));
}

static long steps;

long hot_step(long x)
{
    for (long i = 0; i < x; i++)
        steps = steps * 3 + STEP;
    return steps;
}
