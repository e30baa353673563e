#include "cli/wording.h"

#include "common/base/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PROGRAMS_NAMED = 3, MAX_INLINED_NAMED = 8 };

static struct figure figure(const char *pattern, ...) PRINTF_LIKE(1);
static struct figure figure(const char *pattern, ...)
{
    struct figure result;
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(result.text, sizeof result.text, pattern, arguments);
    va_end(arguments);
    return result;
}

/* To three digits, or to all that lie before the point. */
static struct figure rounded(double number)
{
    return figure("%.*f", number >= 99.95 || number == 0 ? 0 : number >= 9.995 ? 1 : 2, number);
}

struct figure duration_figure(double ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    for (; ns >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        ns /= 1000;
    return figure("%.24s %s", rounded(ns).text, units[unit]);
}

struct figure gain_figure(const struct merged_clone *clone)
{
    return clone && clone_gain(clone) > 0 ? figure("%.24sx", rounded(clone_gain(clone)).text) : figure("-");
}

struct figure share_figure(const struct summary *summary, const struct row *row)
{
    return summary->cpu_ms > 0 ? figure("%.1f%%", 100 * row->cpu_ms / summary->cpu_ms) : figure("-");
}

/* Adds a clause to a line that starts as NULL. */
static void extend(char **line, const char *separator, const char *pattern, ...) PRINTF_LIKE(3);
static void extend(char **line, const char *separator, const char *pattern, ...)
{
    char *clause = NULL, *start = *line;
    va_list arguments;
    va_start(arguments, pattern);
    if (vasprintf(&clause, pattern, arguments) < 0)
        abort();
    va_end(arguments);
    *line = format("%s%s%s", start ? start : "", start ? separator : "", clause);
    free(start);
    free(clause);
}

static void say(const struct speaker *speaker, char *line)
{
    if (line)
        speaker->say(speaker, line);
    free(line);
}

void say_plainly(const struct speaker *speaker, const char *line)
{
    char *text = printable(line);
    fprintf(speaker->out, "%s%s%s", speaker->before, text, speaker->after);
    free(text);
}

static const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

char *summary_title(const struct summary *summary)
{
    char *title = NULL;
    size_t named = 0, count = json_object_size(summary->programs);
    const char *program = NULL;
    json_t *unused = NULL;
    json_object_foreach(summary->programs, program, unused) if (named++ < MAX_PROGRAMS_NAMED)
        extend(&title, ", ", "%s", basename(program));
    if (count > MAX_PROGRAMS_NAMED)
        extend(&title, " ", "and %zu more", count - MAX_PROGRAMS_NAMED);
    return title ? title : format("report");
}

char *summary_facts(const struct summary *summary)
{
    char *line = format("%u process%s", summary->processes, summary->processes == 1 ? "" : "es");
    if (summary->elapsed_ms > 0)
        extend(&line, ", ", "%s elapsed", duration_figure(summary->elapsed_ms * MS).text);
    if (summary->cpu_ms > 0)
        extend(&line, ", ", "%s of CPU time sampled", duration_figure(summary->cpu_ms * MS).text);
    return line;
}

char *row_title(const struct row *row)
{
    char *title = format("%s", row->name);
    if (row->loop)
        extend(&title, ", ", "loop %u", row->loop);
    if (row->loop && row->line)
        extend(&title, " ", "at line %u", row->line);
    return title;
}

static void say_keys(const struct speaker *speaker, json_t *set)
{
    const char *key = NULL;
    json_t *unused = NULL;
    json_object_foreach(set, key, unused) speaker->say(speaker, key);
}

void say_summary_remarks(const struct speaker *speaker, const struct summary *summary)
{
    if (!summary->rows.count)
        speaker->say(speaker, "No function became hot.");
    say_keys(speaker, summary->remarks);
}

void say_row_remarks(const struct speaker *speaker, const struct summary *summary, const struct row *row)
{
    char *line = NULL;
    bool all_agree = row->states[row_state(row)] >= summary->processes;
    for (int state = 0; state < STATE_COUNT && summary->processes > 1; state++)
        if (row->states[state] && (!all_agree || state != (int)row_state(row)))
            extend(&line, ", ", "%s in %u", state_name(state), row->states[state]);
    if (line)
        extend(&line, " ", "of %u processes", summary->processes);
    bool names_its_file = strcmp(basename(row->file), basename(row->name)) == 0;
    if (*row->file && !names_its_file &&
        (json_object_size(summary->programs) > 1 || !json_object_get(summary->programs, row->file)))
        say(speaker, format("in %s", row->file));
    say(speaker, line);
    say_keys(speaker, row->remarks);
}

void say_guards(const struct speaker *speaker, const struct merged_clone *clone)
{
    FOR_LIST (guards, clone->cases.list)
        say(speaker, format("%s %s", guards == clone->cases.list.items ? "for" : "or for",
                            **guards ? *guards : "any values"));
}

void say_cost(const struct speaker *speaker, const struct row *row, const struct merged_clone *clone)
{
    if (clone_gain(clone) > 0)
        say(speaker, format("%s -> %s %s (%s)", duration_figure(clone_mean(clone, "before.ns")).text,
                            duration_figure(clone_mean(clone, "after.ns")).text,
                            row->loop ? "an iteration" : "a call", gain_figure(clone).text));
}

static char *counters_line(const struct merged_clone *clone)
{
    char *line = NULL;
    const char *field = NULL;
    json_t *unused = NULL;
    json_object_foreach(clone->sums, field, unused)
    {
        const char *counter = field + strlen("before.");
        if (strncmp(field, "before.", strlen("before.")) != 0 || strcmp(counter, "ns") == 0)
            continue;
        char *after = format("after.%s", counter);
        if (clone_mean(clone, after) >= 0)
            extend(&line, ", ", "%s %s -> %s", strcmp(counter, "ipc") == 0 ? "IPC" : counter,
                   rounded(clone_mean(clone, field)).text, rounded(clone_mean(clone, after)).text);
        free(after);
    }
    return line;
}

static char *life_line(const struct merged_clone *clone)
{
    char *line = NULL;
    double hits = clone_total(clone, "hits"), misses = clone_total(clone, "misses");
    if (hits >= 0 && (hits > 0 || misses > 0))
        extend(&line, "", "%.0f hit%s", hits, plural(hits));
    if (hits > 0 || misses > 0)
        extend(&line, ", ", "%.0f miss%s", misses, misses == 1 ? "" : "es");
    if (clone->spans.count)
        extend(&line, "; ", "live at %s", duration_figure(clone_mean(clone, "live_at_ms") * MS).text);
    if (clone_mean(clone, "withdrawn_at_ms") >= 0)
        extend(&line, ", ", "withdrawn at %s",
               duration_figure(clone_mean(clone, "withdrawn_at_ms") * MS).text);
    if (clone->withdrawn && clone->withdrawn < clone->copies)
        extend(&line, " ", "in %u of %u", clone->withdrawn, clone->copies);
    return line;
}

static char *origin_line(const struct merged_clone *clone)
{
    char *line = NULL;
    const char *variant = json_string_value(json_object_get(clone->first, "variant"));
    const char *note = json_string_value(json_object_get(clone->first, "note"));
    double rehearsals = clone_mean(clone, "rehearsals"), fusions = clone_mean(clone, "fusions");
    if (clone_total(clone, "compile_ms") > 0 && clone->cached < clone->copies)
        extend(&line, "", "compiled in %s",
               duration_figure(clone_total(clone, "compile_ms") * MS / (clone->copies - clone->cached)).text);
    if (clone->cached)
        extend(&line, ", ", "from the cache");
    if (clone->cached && clone->cached < clone->copies)
        extend(&line, " ", "in %u of %u", clone->cached, clone->copies);
    if (clone_mean(clone, "code_bytes") > 0)
        extend(&line, "; ", "%.0f bytes", clone_mean(clone, "code_bytes"));
    if (variant && *variant)
        extend(&line, "; ", "variant %s", variant);
    if (fusions > 0)
        extend(&line, "; ", "%.0f fused chain%s", fusions, plural(fusions));
    if (note)
        extend(&line, "; ", "%s", note);
    else if (rehearsals >= 1)
        extend(&line, "; ", "rehearsed on %.0f call%s", rehearsals, plural(rehearsals));
    return line;
}

static char *inlined_line(const struct merged_clone *clone)
{
    char *line = NULL;
    const json_t *inlined = json_object_get(clone->first, "inlined");
    for (size_t i = 0; i < MAX_INLINED_NAMED && json_is_string(json_array_get(inlined, i)); i++)
        extend(&line, ", ", "%s%s", i ? "" : "inlines ", json_string_value(json_array_get(inlined, i)));
    if (json_array_size(inlined) > MAX_INLINED_NAMED)
        extend(&line, " ", "and %zu more", json_array_size(inlined) - MAX_INLINED_NAMED);
    return line;
}

void say_history(const struct speaker *speaker, const struct merged_clone *clone)
{
    say(speaker, counters_line(clone));
    say(speaker, life_line(clone));
    say(speaker, origin_line(clone));
    say(speaker, inlined_line(clone));
}
