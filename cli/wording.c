#include "cli/wording.h"

#include "common/base/short_name.h"
#include "common/base/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PROGRAMS_NAMED = 3, MAX_INLINED_NAMED = 8, INLINED_WIDTH = 60, LEAST_WIDTH = 24 };
static const double UNEVEN = 1.1; /* the most over the mean, from which a row's spread over ranks is told */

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

static struct figure ms_figure(double ms)
{
    return duration_figure(ms * MS);
}

struct figure gain_figure(double gain)
{
    return gain > 0 ? figure("%.24sx", rounded(gain).text) : figure("-");
}

struct figure share_figure(const struct summary *summary, double cpu_ms)
{
    return summary->cpu_ms > 0 ? figure("%.1f%%", 100 * cpu_ms / summary->cpu_ms) : figure("-");
}

struct figure row_share(const struct summary *summary, const struct row *row)
{
    return row->launches > 0 ? figure("GPU") : share_figure(summary, row->cpu_ms);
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

void say(const struct speaker *speaker, char *line)
{
    if (line)
        speaker->say(speaker, line);
    free(line);
}

void say_plainly(const struct speaker *speaker, const char *line)
{
    char *text = printable(line);
    const char *rest = text, *indent = "";
    size_t margin = strlen(speaker->before) + strlen("  ");
    size_t room = speaker->width ? MAX(speaker->width, margin + LEAST_WIDTH) - margin : SIZE_MAX;
    for (; strlen(rest) > room; indent = "  ") {
        const char *gap = memrchr(rest, ' ', room + 1);
        if (!(gap = gap && gap > rest ? gap : strchr(rest + 1, ' ')))
            break;
        fprintf(speaker->out, "%s%s%.*s\n", speaker->before, indent, (int)(gap - rest), rest);
        rest = gap + 1;
    }
    fprintf(speaker->out, "%s%s%s%s", speaker->before, indent, rest, speaker->after);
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
    char *line =
        format("%u process%s", (unsigned)summary->processes.count, summary->processes.count == 1 ? "" : "es");
    if (summary->elapsed_ms > 0)
        extend(&line, ", ", "%s elapsed", duration_figure(summary->elapsed_ms * MS).text);
    if (summary->cpu_ms > 0)
        extend(&line, ", ", "%s of CPU time sampled", duration_figure(summary->cpu_ms * MS).text);
    return line;
}

static double total_ms(const struct summary *summary, const char *field)
{
    return MAX(sums_total(summary->times, field), 0);
}

double summary_gain(const struct summary *summary)
{
    if (sums_total(summary->times, "saved_ms") < 0 || summary->cpu_ms <= 0)
        return 0;
    return MAX(1 + (total_ms(summary, "saved_ms") - total_ms(summary, "overhead_ms")) / summary->cpu_ms,
               0.01);
}

void say_savings(const struct speaker *speaker, const struct summary *summary)
{
    double gpu_ms = 0, gpu_saved_ms = 0;
    FOR_LIST (row, summary->rows)
        gpu_ms += row->gpu_ms, gpu_saved_ms += row->gpu_saved_ms;
    if (gpu_ms > 0)
        say(speaker, format("GPU kernels took about %s, and their clones saved %s.", ms_figure(gpu_ms).text,
                            ms_figure(gpu_saved_ms).text));
    if (summary_gain(summary) > 0)
        say(speaker, format("Clones saved %s of CPU time and autojit cost %s: about %s in all.",
                            ms_figure(total_ms(summary, "saved_ms")).text,
                            ms_figure(total_ms(summary, "overhead_ms")).text,
                            gain_figure(summary_gain(summary)).text));
}

static const double NOTABLE_SHARE = 0.05, LEAST_FAULT_MS_PER_MB = 0.15;

void say_parts(const struct speaker *speaker, const struct summary *summary)
{
    if (summary_gain(summary) <= 0)
        return;
    say(speaker, format("CPU time: %s in fat code, %s in other libraries, %s in the kernel.",
                        share_figure(summary, total_ms(summary, "fat_ms")).text,
                        share_figure(summary, total_ms(summary, "library_ms")).text,
                        share_figure(summary, total_ms(summary, "kernel_ms")).text));
    if (total_ms(summary, "allocator_ms") >= NOTABLE_SHARE * summary->cpu_ms)
        say(speaker, format("%s of all that is within malloc and free.",
                            share_figure(summary, total_ms(summary, "allocator_ms")).text));
    double refaulted_mb = sums_total(summary->times, "refaulted_mb");
    if (refaulted_mb * LEAST_FAULT_MS_PER_MB >= NOTABLE_SHARE * summary->cpu_ms)
        say(speaker, format("The kernel supplied %.0f MB of pages again that the program had given back. To "
                            "keep freed blocks, set "
                            "MALLOC_MMAP_MAX_=0 and MALLOC_TRIM_THRESHOLD_=2000000000.",
                            refaulted_mb));
    say(speaker, format("Beside that, autojit's own processes ran for %s.",
                        ms_figure(total_ms(summary, "compiler_ms")).text));
}

/* How times differ between ranks; NULL unless the most is `least_ratio` times the mean. `ms` is by process.
 */
static char *spread_line(const struct summary *summary, const double *ms, double least_ratio)
{
    const struct process *processes = summary->processes.items;
    size_t count = 0, least = 0, most = 0;
    double total = 0;
    for (size_t i = 0; i < summary->processes.count; i++) {
        if (processes[i].rank < 0)
            continue;
        least = !count || ms[i] < ms[least] ? i : least;
        most = !count++ || ms[i] > ms[most] ? i : most;
        total += ms[i];
    }
    if (count < 2 || total <= 0 || ms[most] * (double)count < least_ratio * total)
        return NULL;
    return format("from %s in rank %ld to %s in rank %ld, which is %s the mean", ms_figure(ms[least]).text,
                  processes[least].rank, ms_figure(ms[most]).text, processes[most].rank,
                  gain_figure(ms[most] * (double)count / total).text);
}

void say_imbalance(const struct speaker *speaker, const struct summary *summary)
{
    double *ms = allocate(summary->processes.count, sizeof *ms);
    for (size_t i = 0; i < summary->processes.count; i++)
        ms[i] = summary->processes.items[i].work_ms;
    char *spread = spread_line(summary, ms, 0);
    if (spread)
        say(speaker, format("Imbalance: the work ranges %s.", spread));
    free(spread);
    free(ms);
}

char *row_title(const struct row *row, size_t width)
{
    char *title = !row->loop  ? format("%s", "")
                  : row->line ? format("loop at line %u in ", row->line)
                              : format("loop %u in ", row->loop);
    char *name = short_name(row->name, MAX(width, strlen(title) + LEAST_WIDTH) - strlen(title));
    extend(&title, "", "%s", name);
    free(name);
    return title;
}

const char *row_mark(const struct row *row)
{
    const struct merged_clone *clone = row_clone(row);
    if (!clone || clone->withdrawn == clone->copies)
        return "";
    return json_is_true(json_object_get(clone->first, "cautious")) ? " [cautious]"
           : clone->on_trial + clone->withdrawn == clone->copies   ? " [on trial]"
                                                                   : "";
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
    size_t processes = summary->processes.count;
    for (int state = 0; state < STATE_COUNT && row_count(row, row_state(row)) < processes; state++)
        if (row_count(row, state))
            extend(&line, ", ", "%s in %u", state_name(state), row_count(row, state));
    if (line)
        extend(&line, " ", "of %zu processes", processes);
    bool names_its_file = strcmp(basename(row->file), basename(row->name)) == 0;
    if (*row->file && !names_its_file &&
        (json_object_size(summary->programs) > 1 || !json_object_get(summary->programs, row->file)))
        say(speaker, format("in %s", row->file));
    say(speaker, line);
    if (row->gpu_ms > 0)
        say(speaker,
            format("%.0f launches took about %s on the GPU", row->launches, ms_figure(row->gpu_ms).text));
    double *ms = allocate(processes, sizeof *ms);
    FOR_LIST (part, row->parts)
        ms[part->process] = part->cpu_ms;
    say(speaker, row->cpu_ms >= summary->cpu_ms / 20 ? spread_line(summary, ms, UNEVEN) : NULL);
    free(ms);
    if (row->saved_ms >= 1)
        say(speaker, format("saved %s", ms_figure(row->saved_ms).text));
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
                            row->loop           ? "an iteration"
                            : row->launches > 0 ? "a launch"
                                                : "a call",
                            gain_figure(clone_gain(clone)).text));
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

/* The means of two moments say nothing unless the same processes are behind both. */
static void add_life(char **line, const struct merged_clone *clone)
{
    double live_ms = 0;
    FOR_LIST (span, clone->spans)
        live_ms += span->withdrawn ? MAX(span->to_ms - span->from_ms, 0) : 0;
    if (clone->spans.count)
        extend(line, "; ", "live at %s", ms_figure(clone_mean(clone, "live_at_ms")).text);
    if (clone->withdrawn == clone->copies)
        extend(line, ", ", "withdrawn at %s", ms_figure(MAX(clone_mean(clone, "withdrawn_at_ms"), 0)).text);
    else if (clone->withdrawn)
        extend(line, ", ", "withdrawn after %s in %u of %u", ms_figure(live_ms / clone->withdrawn).text,
               clone->withdrawn, clone->copies);
    if (clone->on_trial)
        extend(line, "; ", "its trial has not ended");
    if (clone->on_trial && clone->on_trial < clone->copies)
        extend(line, " ", "in %u of %u", clone->on_trial, clone->copies);
}

static char *life_line(const struct merged_clone *clone)
{
    char *line = NULL;
    double hits = sums_total(clone->sums, "hits"), misses = sums_total(clone->sums, "misses");
    if (hits >= 0 && (hits > 0 || misses > 0))
        extend(&line, "", "%.0f hit%s", hits, plural(hits));
    if (hits > 0 || misses > 0)
        extend(&line, ", ", "%.0f miss%s", misses, misses == 1 ? "" : "es");
    add_life(&line, clone);
    return line;
}

static char *origin_line(const struct merged_clone *clone)
{
    char *line = NULL;
    const char *variant = json_string_value(json_object_get(clone->first, "variant"));
    const char *note = json_string_value(json_object_get(clone->first, "note"));
    double rehearsals = clone_mean(clone, "rehearsals"), fusions = clone_mean(clone, "fusions");
    if (sums_total(clone->sums, "compile_ms") > 0 && clone->cached < clone->copies)
        extend(&line, "", "compiled in %s",
               duration_figure(sums_total(clone->sums, "compile_ms") * MS / (clone->copies - clone->cached))
                   .text);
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
    else if (json_is_true(json_object_get(clone->first, "cautious")))
        extend(&line, "; ", "compiled cautiously");
    if (!note && rehearsals >= 1)
        extend(&line, "; ", "rehearsed on %.0f call%s", rehearsals, plural(rehearsals));
    if (clone_mean(clone, "audits") >= 1)
        extend(&line, "; ", "audited on %.0f more", clone_mean(clone, "audits"));
    return line;
}

static char *inlined_line(const struct merged_clone *clone)
{
    char *line = NULL;
    const json_t *inlined = json_object_get(clone->first, "inlined");
    for (size_t i = 0; i < MAX_INLINED_NAMED && json_is_string(json_array_get(inlined, i)); i++) {
        char *name = short_name(json_string_value(json_array_get(inlined, i)), INLINED_WIDTH);
        extend(&line, ", ", "%s%s", i ? "" : "inlines ", name);
        free(name);
    }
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

static bool have_same_guards(const struct merged_clone *a, const struct merged_clone *b)
{
    bool same = a->cases.list.count == b->cases.list.count;
    for (size_t i = 0; same && i < a->cases.list.count; i++)
        same = strcmp(a->cases.list.items[i], b->cases.list.items[i]) == 0;
    return same;
}

bool clone_is_spare(const struct row *row, const struct merged_clone *clone)
{
    return clone > row->clones.items && clone->withdrawn == clone->copies &&
           have_same_guards(clone - 1, clone);
}

void say_spare(const struct speaker *speaker, const struct merged_clone *clone)
{
    char *line = format("also tried: variant %s", text_at(clone->first, "variant"));
    if (clone_gain(clone) > 0)
        extend(&line, " ", "(%s)", gain_figure(clone_gain(clone)).text);
    add_life(&line, clone);
    say(speaker, line);
}
