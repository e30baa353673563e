/* A summary as plain text: the table, and the config file. */
#include "cli/wording.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define COLUMNS "%6s  %-11s  %6s  "
#define SPEAKER(before, after) (&(struct speaker){say_plainly, out, before, after})

static void print_text(FILE *out, const char *before, char *text, const char *after)
{
    say_plainly(SPEAKER(before, after), text);
    free(text);
}

void print_table(FILE *out, const struct summary *summary)
{
    print_text(out, "", summary_title(summary), ": ");
    print_text(out, "", summary_facts(summary), "\n\n");
    if (summary->rows.count)
        fprintf(out, COLUMNS "FUNCTION\n", "CPU", "STATE", "GAIN");
    FOR_LIST (row, summary->rows) {
        fprintf(out, COLUMNS, share_figure(summary, row).text, state_name(row_state(row)),
                gain_figure(row_clone(row)).text);
        print_text(out, "", row_title(row), "\n");
        const struct speaker *outer = SPEAKER("          ", "\n"), *inner = SPEAKER("            ", "\n");
        say_row_remarks(outer, summary, row);
        FOR_LIST (clone, row->clones) {
            say_guards(outer, clone);
            say_cost(inner, row, clone);
            say_history(inner, clone);
        }
    }
    if (summary->rows.count && json_object_size(summary->remarks))
        fputc('\n', out);
    say_summary_remarks(SPEAKER("", "\n"), summary);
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

static const char *symbol_of(const struct row *row)
{
    return *row->symbol ? row->symbol : row->name;
}

static void print_rules(FILE *out, const struct summary *summary, enum root_state state, const char *key,
                        json_t *listed)
{
    const struct speaker *comment = SPEAKER(";   ", "\n");
    FOR_LIST (row, summary->rows) {
        if (row_state(row) != state || !*symbol_of(row) || json_object_get(listed, symbol_of(row)))
            continue;
        json_object_set_new(listed, symbol_of(row), json_true());
        print_text(out, "\n; ", row_title(row), "\n");
        if (state != ROOT_SPECIALIZED) {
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
    print_text(out, "; From the reports of ", summary_title(summary),
               ". Name this file in AUTOJIT_CONFIG.\n");
    fputs("[functions]\n", out);
    print_rules(out, summary, ROOT_SPECIALIZED, "hot", listed);
    /* Only suggested, since `never` would also keep the function from being inlined into other clones. */
    print_rules(out, summary, ROOT_REVERTED, "; never", listed);
    fputs("\n[options]\n; only-listed = true\n", out);
    json_decref(listed);
}
