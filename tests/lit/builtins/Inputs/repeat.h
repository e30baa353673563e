// Repeats a round of work for as long as its clone takes to go live, however busy the machine is.
#include "../../cases/case.h"
#include <string.h>
#include <time.h>
#include <unistd.h>

static u64 next_random(u64 *state)
{
    return (*state = *state * 6364136223846793005U + 1442695040888963407U) >> 32;
}

static int awaits_clone(void)
{
    const char *pattern = getenv("AUTOJIT_REPORT"), *pid = pattern ? strstr(pattern, "%p") : NULL;
    if (!pid)
        return 0;
    char path[4096], report[8192] = "";
    snprintf(path, sizeof path, "%.*s%d%s", (int)(pid - pattern), pattern, getpid(), pid + 2);
    FILE *file = fopen(path, "r");
    if (file) {
        fread(report, 1, sizeof report - 1, file);
        fclose(file);
    }
    return !strstr(report, "\"specialized\"") && clock() < 10 * CLOCKS_PER_SEC;
}

// Every round must give the same result.
static void repeat(u64 (*round)(void))
{
    u64 first = round();
    while (awaits_clone())
        CHECK(round() == first);
    CHECK(round() == first);
    show("hash", first);
}
