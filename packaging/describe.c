/* Copies a template from stdin to stdout, and fills each line that is one @MARK@ from the tables of commands
   and options. Runs at build time. */
#include "cli/usage.h"
#include "common/base/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOR_OPTIONS(row) \
    for (const struct option_row *row = option_rows; row < option_rows + option_count; row++)

static void print_replacing(const char *text, char from, const char *to)
{
    for (; *text; text++)
        *text == from ? fputs(to, stdout) : putchar(*text);
}

static void roff_item(const char *term, const char *argument, const char *help)
{
    print_replacing(format(".TP\n\\fB%s\\fR%s\n%s\n", term, argument, help), '-', "\\-");
}

static void roff_commands(void)
{
    for (const struct usage *usage = usages; usage->name; usage++) {
        roff_item(format("autojit %s ", usage->name), usage->operands, usage->help);
        puts(".RS");
        for (const struct flag *flag = usage->flags; flag->name; flag++)
            roff_item(format("--%s", flag->name), flag->argument, flag->help);
        puts(".RE");
    }
}

static void roff_variables(void)
{
    for (const struct variable *variable = variables; variable->name; variable++)
        roff_item(variable->name, format("=%s", variable->value), variable->help);
}

static void roff_options(void)
{
    FOR_OPTIONS(row)
    {
        roff_item(option_key(row), format("=%s", option_values(row)),
                  format("%s Default: %s.", row->help, option_default(row)));
    }
}

static void markdown_options(void)
{
    FOR_OPTIONS(row)
    {
        printf("| `%s` | ", option_key(row));
        print_replacing(option_values(row), '|', ", ");
        printf(" | %s | %s |\n", option_default(row), row->help);
    }
}

static void bash_words(void)
{
    for (const struct usage *usage = usages; usage->name; usage++) {
        printf("    local %s_flags='--help", usage->name);
        for (const struct flag *flag = usage->flags; flag->name; flag++)
            printf(" --%s", flag->name);
        puts("'");
    }
    printf("    local commands='--help --version");
    for (const struct usage *usage = usages; usage->name; usage++)
        printf(" %s", usage->name);
    printf("'\n    local settings='");
    FOR_OPTIONS(row)
    {
        char *words = row->words ? option_values(row) : format("%s", "");
        for (const char *word = NULL; (word = strsep(&words, "|"));)
            printf(" %s=%s", option_key(row), word);
    }
    puts("'");
}

static void roff_title(void)
{
    puts(".TH AUTOJIT 1 \"\" \"autojit " AUTOJIT_VERSION "\" \"User Commands\"");
}

int main(void)
{
    static const struct {
        const char *mark;
        void (*print)(void);
    } fillers[] = {
        {"@TITLE@\n", roff_title},
        {"@COMMANDS@\n", roff_commands},
        {"@OPTIONS@\n", roff_options},
        {"@VARIABLES@\n", roff_variables},
        {"@OPTION_TABLE@\n", markdown_options},
        {"@WORDS@\n", bash_words},
    };
    for (char line[PAGE]; fgets(line, sizeof line, stdin);) {
        size_t i = 0;
        while (i < COUNT_OF(fillers) && strcmp(line, fillers[i].mark) != 0)
            i++;
        i < COUNT_OF(fillers) ? fillers[i].print() : (void)fputs(line, stdout);
    }
    return fclose(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
