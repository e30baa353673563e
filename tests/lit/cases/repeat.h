// Repeats a round of work, however busy the machine is, until the report holds $UNTIL or a live clone.
#include "case.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

static inline u64 next_random(u64 *state)
{
    return (*state = *state * 6364136223846793005U + 1442695040888963407U) >> 32;
}

// Empty until it is written; NULL in a plain run.
static char *read_report(void)
{
    static char path[4096], report[1 << 18];
    const char *pattern = getenv("AUTOJIT_REPORT"), *pid = pattern ? strstr(pattern, "%p") : NULL;
    if (!pid)
        return NULL;
    snprintf(path, sizeof path, "%.*s%d%s", (int)(pid - pattern), pattern, getpid(), pid + 2);
    FILE *file = fopen(path, "r");
    report[file ? fread(report, 1, sizeof report - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
    return report;
}

static int report_lacks(const char *text)
{
    const char *report = read_report();
    return report && !strstr(report, text) && clock() < 20 * CLOCKS_PER_SEC;
}

// Every round must give the same result.
static void repeat(u64 (*round)(void))
{
    u64 first = round();
    while (report_lacks(getenv("UNTIL") ?: "\"specialized\""))
        CHECK(round() == first);
    CHECK(round() == first);
    show("hash", first);
}
