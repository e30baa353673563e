/* For programs that act once the real compiler has made a clone live. */
#include "repeat.h"

#include <sys/mman.h>

/* Runs hot_mix until the report holds `text`. */
static inline void work_until(const char *text)
{
    while (report_lacks(text))
        CHECK(work(1, 100000) == work(1, 100000));
}

/* So that the next report is known to be a later compiler's. */
static inline void remove_report(void)
{
    char path[4096];
    const char *pattern = getenv("AUTOJIT_REPORT"), *pid = pattern ? strstr(pattern, "%p") : NULL;
    if (pid && snprintf(path, sizeof path, "%.*s%d%s", (int)(pid - pattern), pattern, getpid(), pid + 2) > 0)
        unlink(path);
}
