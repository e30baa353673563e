/* Picks the command, and prints the help. */
#include "cli/commands.h"
#include "cli/usage.h"
#include "common/base/options.h"
#include "common/base/text.h"
#include "specializer/driver/supervisor.h"

#include <llvm/Config/llvm-config.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HELP_COLUMN = 24 };

static void print_item(FILE *out, char *term, const char *help)
{
    fprintf(out, "  %-*s  %s\n", HELP_COLUMN, term, help);
    free(term);
}

static void print_help(FILE *out)
{
    fputs("autojit makes a running C, C++ or Fortran program faster, from the LLVM IR that is embedded in "
          "it.\n\n"
          "  clang-22 -O2 $(autojit cflags --compiler clang-22) app.c -o app\n"
          "  autojit compare ./app\n"
          "  autojit run --report ./app\n\n"
          "Usage: autojit COMMAND [ARGUMENT]...\n",
          out);
    for (const struct usage *usage = usages; usage->name; usage++)
        print_item(out, format("%s", usage->name), usage->help);
    print_item(out, format("[COMMAND] --help"), "Print this text, or a command's flags.");
    print_item(out, format("--version"), "Print the version.");
    fputs("\nEnvironment, with `autojit run` or LD_PRELOAD=libautojit.so:\n", out);
    for (const struct variable *variable = variables; variable->name; variable++)
        print_item(out, format("%s=%s", variable->name, variable->value), variable->help);
    fputs("\nOptions, with their defaults:\n", out);
    for (const struct option_row *row = option_rows; row < option_rows + option_count; row++) {
        char *key = option_key(row), *initial = option_default(row), *values = option_values(row);
        bool lists_values = row->kind == OPTION_NUMBER || row->kind == OPTION_CHOICE;
        char *help = lists_values ? format("%s (%s)", row->help, values) : format("%s", row->help);
        print_item(out, format("%s=%s", key, row->kind == OPTION_PATH ? values : initial), help);
        free(help);
        free(values);
        free(initial);
        free(key);
    }
}

static void print_usage(const struct usage *usage)
{
    printf("Usage: autojit %s %s\n%s\n", usage->name, usage->operands, usage->help);
    for (const struct flag *flag = usage->flags; flag->name; flag++)
        print_item(stdout, format("--%s%s", flag->name, flag->argument), flag->help);
}

static bool asks_for_help(const char *word)
{
    return word && word_index(word, "--help|-h") >= 0;
}

static int dispatch(const struct usage *usage, int argc, char **argv)
{
    for (char **word = argv + 1; *word && **word == '-' && strcmp(*word, "--") != 0; word++)
        if (asks_for_help(*word)) {
            print_usage(usage);
            return EXIT_SUCCESS;
        }
#define X(command)                          \
    if (strcmp(usage->name, #command) == 0) \
        return command##_command(argc, argv);
    COMMANDS(X)
#undef X
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "serve") == 0)
        return supervise();
    for (const struct usage *usage = usages; usage->name; usage++)
        if (strcmp(argv[1], usage->name) == 0)
            return dispatch(usage, argc - 1, argv + 1);
    if (strcmp(argv[1], "--version") == 0) {
        puts("autojit " AUTOJIT_VERSION " (LLVM " LLVM_VERSION_STRING ")");
        return EXIT_SUCCESS;
    }
    if (asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
#define X(command) #command "|"
    char *mistake = unknown_word("command", argv[1], COMMANDS(X) "--help|--version");
#undef X
    complain("%s", mistake);
    free(mistake);
    return EXIT_USAGE;
}
