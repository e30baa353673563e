/* Prints its resident and private memory in kB, and whether it has a child. With an argument it does nothing.
 */
#include <stdio.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
    if (argc > 1)
        return 0;
    FILE *usage = fopen("/proc/self/smaps_rollup", "r");
    long resident = 0, dirty = 0;
    for (char line[256]; usage && fgets(line, sizeof line, usage);)
        if (sscanf(line, "Rss: %ld", &resident) != 1)
            sscanf(line, "Anonymous: %ld", &dirty);
    printf("%ld %ld %d\n", resident, dirty, waitpid(-1, NULL, WNOHANG | __WALL) >= 0);
    return !resident;
}
