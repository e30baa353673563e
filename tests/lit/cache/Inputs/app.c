// Repeats one round of work, and prints its result. argv: DIVISOR [LIBRARY, to take round_of() from]
// A preloaded run goes on until what UNTIL names has happened, so that it outlasts any compile:
//   entry: the cache has a new entry, or a new version of one
//   other text: its report holds that text
#define _GNU_SOURCE
#include <dlfcn.h>
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef MPI
#include <mpi.h>
#endif

typedef unsigned long round_function(unsigned divisor);
round_function round_of __attribute__((weak));

static unsigned long cache_state(void)
{
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/*.entry", getenv("AUTOJIT_CACHE"));
    glob_t found = {0};
    glob(pattern, GLOB_NOSORT, NULL, &found);
    unsigned long state = 0;
    struct stat status;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (stat(found.gl_pathv[i], &status) == 0 && status.st_size > 1000) // not the index
            state += status.st_ino * 65537 + status.st_size;
    globfree(&found);
    return state;
}

static bool cache_has_changed(unsigned long before)
{
    unsigned long state = cache_state();
    return state && state != before;
}

static bool report_holds(const char *text)
{
    static char path[4096], report[1 << 16];
    const char *pattern = getenv("AUTOJIT_REPORT"), *field = strchr(pattern, '%');
    snprintf(path, sizeof path, "%.*s%d%s", (int)(field - pattern), pattern,
             field[1] == 'r' ? atoi(getenv("OMPI_COMM_WORLD_RANK")) : getpid(), field + 2);
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    report[fread(report, 1, sizeof report - 1, file)] = 0;
    fclose(file);
    return strstr(report, text);
}

int main(int argc, char **argv)
{
#ifdef MPI
    MPI_Init(&argc, &argv);
#endif
    round_function *round =
        argc > 2 ? (round_function *)dlsym(dlopen(argv[2], RTLD_NOW), "round_of") : round_of;
    const char *until = getenv("LD_PRELOAD") ? getenv("UNTIL") : NULL;
    unsigned long before = until ? cache_state() : 0, result = round(atoi(argv[1]));
    while (until && (strcmp(until, "entry") ? !report_holds(until) : !cache_has_changed(before)))
        for (int i = 0; i < 10; i++)
            if (round(atoi(argv[1])) != result)
                return 1;
#ifdef MPI
    MPI_Finalize();
#endif
    printf("%lx\n", result);
}
