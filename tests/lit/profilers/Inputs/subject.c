/* Keeps hot_mix busy until some time after it is named in perf's map, or for 20 s of CPU time. */
#include "case.h"

#include <time.h>
#include <unistd.h>

static void work_for(clock_t duration, const char *until_exists)
{
    static volatile u64 sink;
    for (clock_t end = clock() + duration; clock() < end && access(until_exists, F_OK) != 0;)
        sink = work(sink, 100000);
}

/* With "symlink" or "link" and a file, the map is first made such a link to it. */
int main(int count, char **arguments)
{
    char map[64];
    snprintf(map, sizeof map, "/tmp/perf-%d.map", getpid());
    printf("%s\n", map);
    unlink(map);
    if (count == 3) {
        CHECK((*arguments[1] == 's' ? symlink : link)(arguments[2], map) == 0);
        work_for(CLOCKS_PER_SEC, "");
        return unlink(map);
    }
    work_for(20 * CLOCKS_PER_SEC, map);
    work_for(CLOCKS_PER_SEC / 2, "");
    return 0;
}
