// Whether a program should go on with its usual work: until the report holds $UNTIL, or a live unit.
#include "../../cases/repeat.h"

static int unit_clones_outdated; // so many of them no longer end the wait

static int count_unit_clones(void)
{
    int count = 0;
    for (const char *at = read_report(); at && (at = strstr(at, "\"variant\": \"unit\"")); at++)
        count++;
    return count;
}

static NOINLINE int awaits_unit(void)
{
    static __thread clock_t looked;
    if (!getenv("AUTOJIT_REPORT"))
        return 0;
    if (clock() - looked < CLOCKS_PER_SEC / 20)
        return 1;
    looked = clock();
    return getenv("UNTIL") ? report_lacks(getenv("UNTIL"))
                           : count_unit_clones() <= unit_clones_outdated && looked < 40 * CLOCKS_PER_SEC;
}
