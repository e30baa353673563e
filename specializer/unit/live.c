#include "specializer/unit/live.h"

#include "common/protocol/packed_format.h"
#include "lifter/binary/marks.h"
#include "patcher/app.h"
#include "patcher/profilers.h"
#include "specializer/model/tunables.h"

#include <stdarg.h>

enum { MOST_LOOPS = 64 };

/* The unit has no guards and no vector loops. A tiny call gains more from being inlined. */
static bool is_better_alone(const struct root *root)
{
    const struct clone *head = root_head(root);
    bool is_attempt = root->step > STEP_PREPARE && root->step < STEP_REST;
    return is_attempt ||
           (head && !head->is_in_unit &&
            (clone_speedup(head) == 0 ||
             clone_speedup(head) >=
                 (head->after.ns < TINY_CALL_NS && !root->function->loop ? CLEAR_GAIN : UNIT_GAIN)));
}

bool unit_may_hold(const struct roots *roots, const struct function *function)
{
    if (function_is_glue(function) || function_is_excluded(function) || function_hot_rule(function) ||
        function_is_fusible(function))
        return false;
    FOR_ROOTS (root, roots)
        if (root->function->code.start == function->code.start && root->step != STEP_GONE &&
            is_better_alone(root))
            return false;
    return true;
}

const struct function *function_dispatch(const struct function *function)
{
    const struct function *loops[MOST_LOOPS];
    for (size_t i = 0, count = function->loop ? 0 : function_loops(function, loops, MOST_LOOPS); i < count;
         i++)
        if (loops[i]->is_dispatch)
            return loops[i];
    return NULL;
}

void unit_log(const char *pattern, ...)
{
    char text[NOTE_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(text, sizeof text, pattern, arguments);
    va_end(arguments);
    log_line("%.1f ms: the unit: %s", (double)program_age_ns() / MS, text);
}

bool unit_open_site(const struct function *function, struct site *site)
{
    struct refusal why;
    return function->loop ? site_open_loop(site, function->slot, &why)
                          : site_open_entry(site, function->code, image_fd(function->image), &why);
}

char *unit_symbol(const struct function *function, size_t index, const char *suffix)
{
    return format("%s.autojit.unit.%zu%s", function->name, index, suffix);
}

static struct range find_symbol(const struct linked *linked, const struct function *function, size_t index,
                                const char *suffix)
{
    char *name = unit_symbol(function, index, suffix);
    struct range range = {0};
    FOR_LIST (symbol, linked->symbols)
        if (strcmp(symbol->name, name) == 0)
            range = symbol->range;
    free(name);
    return range;
}

static bool place_part(const struct unit *unit, size_t index, const struct linked *linked,
                       struct part_place *place, struct part_words *words)
{
    const struct function *function = function_find(unit->parts[index].id);
    struct site site = {0};
    if (!function || (unit->parts[index].is_entry && !unit_open_site(function, &site)))
        return false;
    *place = (struct part_place){find_symbol(linked, function, index, ""),
                                 find_symbol(linked, function, index, ENTRY_SUFFIX).start,
                                 find_symbol(linked, function, index, FORK_SUFFIX).start,
                                 find_symbol(linked, function, index, SLOT_SUFFIX).start};
    words->original = function->loop ? function->slot : site.original ? site.original : function->code.start;
    return place->entry || !unit->parts[index].is_entry;
}

bool unit_link(struct unit *unit, struct bytes object, const struct bindings *bindings, struct refusal *why)
{
    struct linked linked;
    if (!resolve_and_link(object, bindings, NULL, &linked, why))
        return false;
    profilers_announce(&linked);
    struct part_words words[MAX_PARTS] = {0};
    bool is_whole = (unit->data = linked_address(&linked, UNIT_DATA));
    for (size_t i = 0; is_whole && i < unit->summary.count; i++)
        is_whole = place_part(unit, i, &linked, &unit->places[i], &words[i]);
    linked_free(&linked);
    if (is_whole)
        unit_grant_detours(unit, UINT64_MAX);
    return (is_whole && app_write(UNIT_WORD(unit, words), words, unit->summary.count * sizeof *words) >= 0 &&
            app_write(UNIT_WORD(unit, frame_size), &unit->summary.frame_size, sizeof(uint64_t)) >= 0) ||
           refuse(why, REASON_LINK_FAILED, "a part has no place");
}

static void jump_by(uint64_t slot, size_t table)
{
    uint64_t address;
    if (slot && app_read(slot + table, &address, sizeof address) >= 0)
        app_write(slot + offsetof(struct format_slot, table), &address, sizeof address);
}

/* A dispatch counts down only while it jumps by the diverting table, so one iteration is then its last. */
void unit_let_stay(const struct unit *unit, size_t index, double stay_ns)
{
    uint64_t slot = unit->places[index].slot,
             budget = slot ? 1 : 1 + (uint64_t)(stay_ns / MAX(unit->parts[index].call_ns, 1));
    jump_by(slot, offsetof(struct format_slot, plain_table));
    if (unit->parts[index].id.loop)
        app_write(unit->data + PART_WORD(index, budget), &budget, sizeof budget);
}

void unit_drive_out(const struct unit *unit, size_t index)
{
    jump_by(unit->places[index].slot, offsetof(struct format_slot, diverting_table));
}

struct unit_shard unit_read_counts(const struct unit *unit)
{
    struct unit_shard shards[TALLY_SHARDS] = {0}, sum = {0};
    app_read(UNIT_WORD(unit, shards), shards, sizeof shards);
    for (const struct unit_shard *shard = shards; shard < shards + TALLY_SHARDS; shard++) {
        for (size_t side = 0; side < 2; side++)
            for (size_t i = 0; i < MAX_PACEMAKERS; i++)
                sum.progress[side][i] += shard->progress[side][i];
        sum.forked += shard->forked;
        sum.misses += shard->misses;
    }
    return sum;
}

bool unit_grant_detours(const struct unit *unit, uint64_t elapsed_ns)
{
    int64_t left = 0;
    app_read(UNIT_WORD(unit, detours_left), &left, sizeof left);
    int64_t granted =
        (int64_t)MIN((double)MAX(left, 0) + (double)elapsed_ns / DETOUR_SPACING_NS, MOST_DETOURS);
    if (granted != left)
        app_write(UNIT_WORD(unit, detours_left), &granted, sizeof granted);
    return left >= 0;
}
