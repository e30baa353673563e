/* A summary as plain text: the table, the explanation of a function, and the config file. */
#include "cli/wording.h"
#include "common/base/pattern.h"
#include "common/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#define COLUMNS "%6s  %-11s  %6s  "
#define SPEAKER(before, after) (&(struct speaker){say_plainly, out, before, after, 0})
#define LINES(before) (&(struct speaker){say_plainly, out, before, "\n", terminal_width(out)})

enum { FIGURES_WIDTH = 29, USUAL_WIDTH = 120 };

/* 0 for a file or a pipe, unless COLUMNS is set. */
static size_t terminal_width(FILE *out)
{
    struct winsize size = {0};
    const char *variable = getenv("COLUMNS");
    if (variable && strtol(variable, NULL, 10) > 0)
        return strtol(variable, NULL, 10);
    return ioctl(fileno(out), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static void print_clones(const struct row *row, const struct speaker *outer, const struct speaker *inner)
{
    FOR_LIST (clone, row->clones) {
        if (clone_is_spare(row, clone)) {
            say_spare(inner, clone);
            continue;
        }
        say_guards(outer, clone);
        say_cost(inner, row, clone);
        say_history(inner, clone);
    }
}

static void print_row(FILE *out, const struct summary *summary, const struct row *row)
{
    size_t width = terminal_width(out) ? terminal_width(out) : USUAL_WIDTH,
           taken = FIGURES_WIDTH + strlen(row_mark(row));
    fprintf(out, COLUMNS, row_share(summary, row).text, state_name(row_state(row)),
            gain_figure(row_gain(row)).text);
    say(SPEAKER("", row_mark(row)), row_title(row, MAX(width, taken) - taken));
    fputc('\n', out);
    say_row_remarks(LINES("          "), summary, row);
    print_clones(row, LINES("          "), LINES("            "));
}

void print_table(FILE *out, const struct summary *summary)
{
    say(SPEAKER("", ": "), summary_title(summary));
    say(SPEAKER("", "\n"), summary_facts(summary));
    say_savings(LINES(""), summary);
    say_parts(LINES(""), summary);
    say_imbalance(LINES(""), summary);
    fputc('\n', out);
    if (summary->rows.count)
        fprintf(out, COLUMNS "FUNCTION\n", "CPU", "STATE", "GAIN");
    size_t minor = 0;
    double minor_ms = 0, rest_ms = summary->cpu_ms;
    FOR_LIST (row, summary->rows) {
        rest_ms -= row->cpu_ms;
        if (row_is_minor(summary, row))
            minor++, minor_ms += row->cpu_ms;
        else
            print_row(out, summary, row);
    }
    if (minor)
        fprintf(out, COLUMNS "(%zu more function%s under 1%%)\n", share_figure(summary, minor_ms).text, "",
                "", minor, minor == 1 ? "" : "s");
    if (summary->rows.count && rest_ms > summary->cpu_ms / 2000)
        fprintf(out, COLUMNS "(all other code)\n", share_figure(summary, rest_ms).text, "", "");
    if (summary->rows.count && json_object_size(summary->remarks))
        fputc('\n', out);
    say_summary_remarks(LINES(""), summary);
}

static const char *symbol_of(const struct row *row)
{
    return *row->symbol ? row->symbol : row->name;
}

static bool is_named(const struct row *row, const struct pattern *pattern)
{
    struct spellings symbol = {.symbol = symbol_of(row)}, name = {.symbol = row->name};
    bool matches = pattern_matches(pattern, &symbol) || pattern_matches(pattern, &name);
    spellings_free(&symbol);
    spellings_free(&name);
    return matches;
}

static void explain_row(FILE *out, const struct summary *summary, const struct row *row)
{
    say(SPEAKER("", "\n"), row_title(row, SIZE_MAX));
    fprintf(out, "  %s%s", state_name(row_state(row)), row_mark(row));
    if (row_gain(row) > 0)
        fprintf(out, ", %s", gain_figure(row_gain(row)).text);
    if (summary->cpu_ms > 0 && !row->launches)
        fprintf(out, ", %s of the CPU time", share_figure(summary, row->cpu_ms).text);
    fputc('\n', out);
    say_row_remarks(LINES("  "), summary, row);
    print_clones(row, LINES("  "), LINES("    "));
    fputc('\n', out);
    say_annotations(&(struct annotators){SPEAKER("", "\n"), SPEAKER("", "\n"), LINES("      |   "),
                                         LINES("      |   "), LINES("")},
                    row);
}

static void complain_of_name(const struct summary *summary, const char *glob)
{
    char *names = NULL;
    size_t size = 0;
    FILE *list = open_memstream(&names, &size);
    FOR_LIST (row, summary->rows)
        if (*row->name && *row->name != '|')
            fprintf(list, "%s|", row->name);
    fclose(list);
    char *nearest = nearest_word(glob, names);
    complain(*nearest ? "no function in the report is named '%s'; did you mean '%s'?"
                      : "no function in the report is named '%s'%s",
             glob, nearest);
    free(nearest);
    free(names);
}

bool print_explanation(FILE *out, const struct summary *summary, const char *glob)
{
    /* The table's own abbreviations stand for anything. */
    char *text = format("%s", glob);
    for (char *gap = text; (gap = strstr(gap, "..."));)
        memset(gap, '*', strlen("..."));
    struct pattern pattern = pattern_compile(text);
    size_t count = 0;
    FOR_LIST (row, summary->rows)
        if (is_named(row, &pattern)) {
            fputs(count++ ? "\n" : "", out);
            explain_row(out, summary, row);
        }
    if (!count)
        complain_of_name(summary, glob);
    free(text);
    return count;
}

/* A pattern that matches the name, and that holds nothing which the config file would read as its own. */
static void print_pattern(FILE *out, const char *name)
{
    for (const uint8_t *start = (const uint8_t *)name, *at = start; *at; at++) {
        bool is_spelled_byte = at[0] == '\\' && at[1] == 'x' && isxdigit(at[2]) && isxdigit(at[3]);
        bool is_plain = isalnum(*at) || strchr("_.$:<>()&", *at);
        if (is_spelled_byte || !isprint(*at) || (*at == ' ' && !at[1]))
            fputc('?', out);
        else
            fprintf(out, "%s%c", is_plain && (at == start || at[-1] != ' ') ? "" : "\\", *at);
        at += is_spelled_byte ? strlen("xNN") : 0;
    }
}

static bool is_specialized(const struct row *row)
{
    return row_state(row) == ROOT_SPECIALIZED;
}

static bool is_advised(const struct row *row)
{
    return row->should_list;
}

static bool is_reverted(const struct row *row)
{
    return row_state(row) == ROOT_REVERTED;
}

static void print_rules(FILE *out, const struct summary *summary, bool (*takes)(const struct row *),
                        const char *key, json_t *listed)
{
    const struct speaker *comment = SPEAKER(";   ", "\n");
    FOR_LIST (row, summary->rows) {
        if (!takes(row) || !*symbol_of(row) || json_object_get(listed, symbol_of(row)))
            continue;
        json_object_set_new(listed, symbol_of(row), json_true());
        say(SPEAKER("\n; ", "\n"), row_title(row, USUAL_WIDTH));
        if (!is_specialized(row)) {
            say_row_remarks(comment, summary, row);
        } else if (row_clone(row)) {
            say_guards(comment, row_clone(row));
            say_cost(comment, row, row_clone(row));
        }
        fprintf(out, "%s = ", key);
        print_pattern(out, symbol_of(row));
        fputc('\n', out);
    }
}

void print_config(FILE *out, const struct summary *summary)
{
    json_t *listed = json_object();
    say(SPEAKER("; From the reports of ", ". Name this file in AUTOJIT_CONFIG.\n"), summary_title(summary));
    fputs("[functions]\n", out);
    print_rules(out, summary, is_specialized, "hot", listed);
    print_rules(out, summary, is_advised, "hot", listed);
    /* Only suggested, since `never` would also keep the function from being inlined into other clones. */
    print_rules(out, summary, is_reverted, "; never", listed);
    fputs("\n[options]\n; only-listed = true\n", out);
    json_decref(listed);
}
