#include "cli/summary.h"

#include "common/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <xxhash.h>

double number_at(const json_t *object, const char *key)
{
    return MAX(0, json_number_value(json_object_get(object, key)));
}

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void add_key(json_t *set, const char *key)
{
    if (key && *key)
        json_object_set_new(set, key, json_true());
}

/* The position that `key` was given; `next` if it is new. Frees the key. */
static size_t position_of(json_t *index, char *key, size_t next)
{
    if (!json_object_get(index, key))
        json_object_set_new(index, key, json_integer((json_int_t)next));
    size_t position = json_integer_value(json_object_get(index, key));
    free(key);
    return position;
}

static void add_numbers(json_t *sums, const char *prefix, json_t *object)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value)
    {
        if (!json_is_number(value))
            continue;
        char *field = format("%s%s", prefix, key);
        if (!json_object_get(sums, field))
            json_object_set_new(sums, field, json_pack("[ff]", 0.0, 0.0));
        json_t *sum = json_object_get(sums, field), *total = json_array_get(sum, 0),
               *count = json_array_get(sum, 1);
        json_real_set(total, json_real_value(total) + json_number_value(value));
        json_real_set(count, json_real_value(count) + 1);
        free(field);
    }
}

double sums_total(const json_t *sums, const char *field)
{
    const json_t *sum = json_object_get(sums, field);
    return sum ? json_real_value(json_array_get(sum, 0)) : -1;
}

double clone_mean(const struct merged_clone *clone, const char *field)
{
    const json_t *sum = json_object_get(clone->sums, field);
    return sum ? sums_total(clone->sums, field) / json_real_value(json_array_get(sum, 1)) : -1;
}

double clone_gain(const struct merged_clone *clone)
{
    double before = clone_mean(clone, "before.ns"), after = clone_mean(clone, "after.ns");
    return before > 0 && after > 0 ? before / after : -1;
}

static void print_guards(FILE *out, const json_t *clone)
{
    size_t i = 0;
    json_t *guard = NULL;
    json_array_foreach(json_object_get(clone, "guards"), i, guard)
        fprintf(out, "%s%s", i ? ", " : "", json_string_value(guard));
    fputc(0, out);
}

/* Takes the entries from `first` on that are cases of one dispatch, which share their figures. Returns the
 * next. */
static size_t add_dispatch(struct row *row, const json_t *clones, size_t first, unsigned process,
                           double end_ms)
{
    json_t *clone = json_array_get(clones, first), *dispatch = json_object_get(clone, "dispatch");
    char *cases = NULL;
    size_t size = 0, next = first;
    FILE *out = open_memstream(&cases, &size);
    do
        print_guards(out, json_array_get(clones, next++));
    while (json_equal(dispatch, json_object_get(json_array_get(clones, next), "dispatch")));
    fclose(out);

    XXH128_hash_t hash = XXH3_128bits(cases, size);
    size_t position = 0, repeats = 0;
    do
        position = position_of(
            row->clone_index,
            format("%lx %lx %zu %s", hash.high64, hash.low64, repeats++, text_at(clone, "variant")),
            row->clones.count);
    while (position < row->clones.count && row->clones.items[position].last_process == process);
    if (position == row->clones.count) {
        struct merged_clone added = {.first = json_incref(clone), .sums = json_object()};
        for (const char *guards = cases; guards < cases + size; guards += strlen(guards) + 1)
            LIST_ADD(added.cases.list, format("%s", guards));
        LIST_ADD(row->clones, added);
    }
    free(cases);

    struct merged_clone *merged = &row->clones.items[position];
    bool withdrawn = json_object_get(clone, "withdrawn_at_ms");
    merged->copies++;
    merged->last_process = process;
    merged->on_trial += json_is_true(json_object_get(clone, "on_trial"));
    merged->withdrawn += withdrawn;
    merged->cached += json_is_true(json_object_get(clone, "cached"));
    add_numbers(merged->sums, "", clone);
    add_numbers(merged->sums, "before.", json_object_get(clone, "before"));
    add_numbers(merged->sums, "after.", json_object_get(clone, "after"));
    if (json_object_get(clone, "live_at_ms"))
        LIST_ADD(merged->spans,
                 (struct span){process, number_at(clone, "live_at_ms"),
                               withdrawn ? number_at(clone, "withdrawn_at_ms") : end_ms, withdrawn});
    return next;
}

static int state_index(const char *name)
{
    int state = STATE_COUNT - 1;
    while (state >= 0 && strcmp(name, state_name(state)) != 0)
        state--;
    return state;
}

/* In a report of autojit 0.1 only clones have a gain. The last live one speaks for the function. */
static double function_gain(const json_t *function)
{
    size_t i = 0;
    const json_t *clone = NULL, *last = NULL;
    if (json_object_get(function, "saved_ms"))
        return number_at(function, "gain");
    json_array_foreach(json_object_get(function, "clones"), i,
                       clone) if (!last || json_object_get(last, "withdrawn_at_ms") ||
                                  !json_object_get(clone, "withdrawn_at_ms")) last = clone;
    double after_ns = number_at(json_object_get(last, "after"), "ns");
    return after_ns > 0 ? number_at(json_object_get(last, "before"), "ns") / after_ns : 0;
}

/* A library that is loaded again gives a process several entries for one function. */
static void add_part(struct row *row, const json_t *function, unsigned process)
{
    if (!row->parts.count || row->parts.items[row->parts.count - 1].process != process)
        LIST_ADD(row->parts, (struct part){.process = process});
    struct part *part = &row->parts.items[row->parts.count - 1];
    part->state = state_index(text_at(function, "state"));
    part->cpu_ms += number_at(function, "cpu_ms");
    part->gain = function_gain(function) > 0 ? function_gain(function) : part->gain;
    row->cpu_ms += number_at(function, "cpu_ms");
    row->saved_ms += number_at(function, "saved_ms");
    row->launches += number_at(function, "launches");
    row->gpu_ms += number_at(function, "gpu_ms");
    row->gpu_saved_ms += number_at(function, "gpu_saved_ms");
}

static void add_function(struct summary *summary, const json_t *function, double end_ms)
{
    const char *name = text_at(function, "name"), *symbol = text_at(function, "symbol");
    const char *file = text_at(function, "file");
    unsigned loop = json_integer_value(json_object_get(function, "loop"));
    char *key = format("%u %zu %s%s", loop, strlen(file), file, *symbol ? symbol : name);
    size_t position = position_of(summary->row_index, key, summary->rows.count);
    if (!summary->rows.items || position == summary->rows.count)
        LIST_ADD(summary->rows,
                 (struct row){format("%s", name), format("%s", symbol), format("%s", file), loop,
                              json_integer_value(json_object_get(function, "line")), position,
                              .remarks = json_object(), .clone_index = json_object()});
    struct row *row = &summary->rows.items[position];
    const char *code = text_at(function, "reason_code");
    add_part(row, function, summary->processes.count);
    row->has_cause |= word_index(code, "LUKEWARM|INLINED|NO_IR") < 0;
    row->should_list |= strstr(text_at(function, "reason"), LIST_IT) != NULL;
    if (!json_array_size(row->values))
        row->values = json_incref(json_object_get(function, "values"));
    add_key(row->remarks, text_at(function, "reason"));
    size_t i = 0;
    json_t *note = NULL, *clones = json_object_get(function, "clones");
    json_array_foreach(json_object_get(function, "notes"), i, note)
        add_key(row->remarks, json_string_value(note));
    for (i = 0; i < json_array_size(clones);)
        i = add_dispatch(row, clones, i, summary->processes.count, end_ms);
}

static void add_report(struct summary *summary, json_t *report)
{
    size_t i = 0;
    json_t *item = NULL;
    json_array_foreach(json_object_get(report, "functions"), i, item)
        add_function(summary, item, number_at(report, "elapsed_ms"));
    json_array_foreach(json_object_get(report, "unmatched"), i, item)
    {
        char *remark = format("Line %.0f of the config matches no function with embedded IR: hot = %s",
                              number_at(item, "line"), text_at(item, "hot"));
        add_key(summary->remarks, remark);
        free(remark);
    }
    add_key(summary->remarks, text_at(report, "counters"));
    if (number_at(report, "crowding") > BUSY_MACHINE && number_at(report, "saved_ms") > 0)
        add_key(summary->remarks, "The program often had to wait for a CPU, which upsets trials; check the "
                                  "savings with `autojit compare`.");
    add_key(summary->programs, text_at(report, "program"));
    summary->elapsed_ms = MAX(summary->elapsed_ms, number_at(report, "elapsed_ms"));
    summary->cpu_ms += number_at(report, "cpu_ms");
    add_numbers(summary->times, "", report);
    LIST_ADD(summary->processes,
             (struct process){
                 json_object_get(report, "rank") ? (long)MIN(number_at(report, "rank"), INT32_MAX) : -1,
                 number_at(report, json_object_get(report, "fat_ms") ? "fat_ms" : "cpu_ms"),
                 number_at(report, "saved_ms")});
}

static const char *function_fault(const json_t *function)
{
    size_t i = 0, j = 0;
    json_t *clones = json_object_get(function, "clones"), *clone = NULL, *guard = NULL;
    if (!json_is_string(json_object_get(function, "name")))
        return "it has no \"name\"";
    if (state_index(text_at(function, "state")) < 0)
        return "its \"state\" is not specialized, generic, declined or reverted";
    if (clones && !json_is_array(clones))
        return "its \"clones\" is not an array";
    json_array_foreach(clones, i, clone)
    {
        json_t *guards = json_object_get(clone, "guards");
        if (!json_is_array(guards))
            return "a clone has no array \"guards\"";
        json_array_foreach(guards, j, guard) if (!json_is_string(guard)) return "a guard is not a string";
    }
    return NULL;
}

static bool is_readable(const char *path, const json_t *report)
{
    size_t i = 0;
    json_t *functions = json_object_get(report, "functions"), *function = NULL;
    double version = number_at(report, "version");
    if (version > REPORT_VERSION) {
        complain("%s: the report is of version %g, and this autojit reads version %d; upgrade it", path,
                 version, REPORT_VERSION);
        return false;
    }
    if (version != REPORT_VERSION || !json_is_array(functions)) {
        complain("%s: not a report of autojit: it needs \"version\": 1 and an array \"functions\"", path);
        return false;
    }
    json_array_foreach(functions, i, function)
    {
        const char *fault = function_fault(function);
        if (fault) {
            complain("%s: function %zu: %s", path, i + 1, fault);
            return false;
        }
    }
    return true;
}

static json_t *load(const char *path)
{
    FILE *file = fopen(strcmp(path, "-") == 0 ? "/dev/stdin" : path, "re");
    json_error_t error;
    json_t *report = file ? json_loadf(file, 0, &error) : NULL;
    if (!file || ferror(file))
        complain("%s: %s", path, strerror(errno));
    else if (!report)
        complain("%s:%d: not valid JSON: %s", path, error.line, error.text);
    if (file)
        fclose(file);
    return report;
}

/* What the library writes for a shell, a launcher or any other program without IR. */
static bool is_bystander(const json_t *report)
{
    return strcmp(text_at(json_array_get(json_object_get(report, "functions"), 0), "name"), "(program)") == 0;
}

static int hottest_first(const void *a, const void *b)
{
    const struct row *left = a, *right = b;
    if (left->gpu_ms != right->gpu_ms)
        return left->gpu_ms > right->gpu_ms ? -1 : 1;
    if (left->cpu_ms != right->cpu_ms)
        return left->cpu_ms > right->cpu_ms ? -1 : 1;
    return (int)left->order - (int)right->order;
}

bool summary_read(struct summary *summary, char *const *paths, size_t count)
{
    *summary = (struct summary){.times = json_object(),
                                .programs = json_object(),
                                .remarks = json_object(),
                                .row_index = json_object()};
    json_t *bystander = NULL;
    bool readable = true;
    for (size_t i = 0; i < count && readable; i++) {
        json_t *report = load(paths[i]);
        readable = report && is_readable(paths[i], report);
        if (readable && !is_bystander(report))
            add_report(summary, report);
        else if (readable && !bystander)
            bystander = json_incref(report);
        json_decref(report);
    }
    if (bystander && !summary->processes.count)
        add_report(summary, bystander);
    json_decref(bystander);
    if (summary->rows.items)
        qsort(summary->rows.items, summary->rows.count, sizeof *summary->rows.items, hottest_first);
    return readable;
}

unsigned row_count(const struct row *row, enum root_state state)
{
    unsigned count = 0;
    FOR_LIST (part, row->parts)
        count += part->state == state;
    return count;
}

enum root_state row_state(const struct row *row)
{
    static const enum root_state best_first[] = {ROOT_SPECIALIZED, ROOT_REVERTED, ROOT_DECLINED};
    for (size_t i = 0; i < COUNT_OF(best_first); i++)
        if (row_count(row, best_first[i]))
            return best_first[i];
    return ROOT_GENERIC;
}

double row_gain(const struct row *row)
{
    enum root_state state = row_state(row);
    double before = 0, after = 0;
    FOR_LIST (part, row->parts)
        if (part->state == state && part->gain > 0) {
            before += (1 + part->cpu_ms) * part->gain;
            after += 1 + part->cpu_ms;
        }
    return after > 0 ? before / after : 0;
}

bool row_is_minor(const struct summary *summary, const struct row *row)
{
    return !row->has_cause && !row->clones.count && row->cpu_ms < summary->cpu_ms / 100;
}

/* A clone on trial counts only where there is no other. */
static double kept(const struct merged_clone *clone)
{
    return clone->copies - clone->withdrawn - 0.999 * clone->on_trial;
}

const struct merged_clone *row_clone(const struct row *row)
{
    const struct merged_clone *best = NULL;
    FOR_LIST (clone, row->clones)
        if (!best || kept(clone) >= kept(best))
            best = clone;
    return best;
}
