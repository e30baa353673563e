#include "cli/commands.h"

#include "cli/usage.h"
#include "common/base/base.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

int usage_error(const char *command, const char *mistake)
{
    complain("%s; see `autojit %s --help`", mistake, command);
    return EXIT_USAGE;
}

static void complain_of_flag(const struct usage *usage, const char *typed)
{
    char names[MAX_FLAGS * 32] = "--help", *end = names + strlen(names);
    for (const struct flag *flag = usage->flags; flag->name; flag++)
        end = stpcpy(stpcpy(end, "|--"), flag->name);
    char *name = format("%.*s", (int)strcspn(typed, "="), typed);
    char *mistake = unknown_word("flag", name, names);
    complain("%s", mistake);
    free(mistake);
    free(name);
}

int next_flag(int argc, char **argv)
{
    const struct usage *usage = usages;
    while (strcmp(usage->name, argv[0]) != 0)
        usage++;
    struct option flags[MAX_FLAGS] = {0};
    for (size_t i = 0; usage->flags[i].name; i++) {
        const struct flag *flag = &usage->flags[i];
        int kind = *flag->argument == '[' ? optional_argument
                   : *flag->argument      ? required_argument
                                          : no_argument;
        flags[i] = (struct option){flag->name, kind, NULL, flag->letter};
    }
    /* What follows a command to run is its own. */
    int first = optind,
        letter = getopt_long(argc, argv, strstr(usage->operands, "COMMAND") ? "+:" : ":", flags, NULL);
    if (letter == -1 || (letter != '?' && letter != ':' && (!optarg || *optarg)))
        return letter;
    while (argv[first][0] != '-' || !argv[first][1])
        first++;
    if (letter == '?' && (!optopt || argv[first][1] != '-')) {
        complain_of_flag(usage, argv[first]);
    } else {
        char *mistake = format("'%s' %s", argv[first], letter == '?' ? "takes no value" : "needs a value");
        usage_error(argv[0], mistake);
        free(mistake);
    }
    return '?';
}

char *beside_command(const char *relative)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return NULL;
    char *path = format("%.*s/%s", (int)(strrchr(self, '/') - self), self, relative);
    char *real = realpath(path, NULL);
    free(path);
    free(self);
    return real;
}
