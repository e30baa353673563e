/* Shared by the programs that the puppet acts on. */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Every call is made, to this very function. */
#define HOT __attribute__((noinline, weak))
#define CHECK(condition) ((condition) ? (void)0 : (printf("failed: %s\n", #condition), exit(1)))

void autojit_wait(void) __attribute__((weak));

volatile uint64_t done;

/* Spends CPU time, nearly all of it in the program's own code. */
static inline void burn(long milliseconds)
{
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

/* Those with any exit signal, so the keeper too. */
static inline int has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static inline int count_mappings(const char *text)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096];
    int count = 0;
    while (fgets(line, sizeof line, maps))
        count += strstr(line, text) != NULL;
    fclose(maps);
    return count;
}
