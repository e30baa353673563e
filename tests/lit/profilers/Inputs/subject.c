/* Keeps hot_mix busy until some time after it is named in perf's map, or for 20 s of CPU time. */
#include "case.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

static int names_clone(const char *map)
{
    static char text[1 << 16];
    FILE *file = fopen(map, "r");
    text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
    return file && fclose(file) == 0 && strstr(text, ".autojit\n");
}

static void work_for(clock_t duration, const char *map)
{
    static volatile u64 sink;
    for (clock_t end = clock() + duration; clock() < end && !names_clone(map);)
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
