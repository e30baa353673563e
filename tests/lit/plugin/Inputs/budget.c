/* Budgets for loops that enter.sh has linked in. BUDGET=mixed draws them from 0 to 7, with a fixed seed. */
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *_Atomic entered[4096];
static int64_t budget;

__attribute__((constructor)) static void read_budget(void)
{
    const char *text = getenv("BUDGET");
    budget = strcmp(text, "mixed") ? strtoll(text, NULL, 10) : -1;
}

int64_t loop_budget(const char *name)
{
    static _Thread_local uint32_t state = 1;
    const char *_Atomic *seen = &entered[(uintptr_t)name % 4096];
    if (atomic_exchange(seen, name) != name)
        fprintf(stderr, "entered %s\n", name);
    state = state * 1664525 + 1013904223;
    return budget < 0 ? state >> 29 : budget;
}
