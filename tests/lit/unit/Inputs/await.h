// Whether a program should go on with its usual work: until the report holds $UNTIL, or a live unit.
#include "../../cases/repeat.h"

static NOINLINE int awaits_unit(void)
{
    static __thread clock_t looked;
    if (!getenv("AUTOJIT_REPORT"))
        return 0;
    if (clock() - looked < CLOCKS_PER_SEC / 20)
        return 1;
    looked = clock();
    return report_lacks(getenv("UNTIL") ?: "\"variant\": \"unit\"");
}
