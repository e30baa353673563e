/* `autojit cflags`: the flags that load the Clang plugin. */
#include "cli/commands.h"
#include "common/base/base.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PLUGIN "autojit-plugin.so"

static char *find_plugin(void)
{
    static const char *const places[] = {".", "../lib/autojit"};
    char *self = realpath("/proc/self/exe", NULL), *found = NULL;
    const char *directory = self ? dirname(self) : NULL;
    for (size_t i = 0; directory && !found && i < COUNT_OF(places); i++) {
        char *path = format("%s/%s/" PLUGIN, directory, places[i]);
        found = realpath(path, NULL);
        free(path);
    }
    free(self);
    return found;
}

int cflags_command(int argc, char **argv)
{
    if (argc > 1) {
        (void)fprintf(stderr, "autojit cflags: unexpected argument '%s'\n", argv[1]);
        return EXIT_USAGE;
    }
    char *plugin = find_plugin();
    bool printed = false;
    if (!plugin)
        (void)fputs("autojit cflags: no " PLUGIN " beside autojit or in ../lib/autojit\n", stderr);
    else if (strpbrk(plugin, " \t\n"))
        (void)fprintf(stderr, "autojit cflags: a shell would split '%s'; move it to a path without spaces\n",
                      plugin);
    else
        printed = printf("-fpass-plugin=%s\n", plugin) > 0;
    free(plugin);
    return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}
