#include "specializer/unit/job.h"

#include "common/base/options.h"
#include "common/protocol/packed_format.h"
#include "specializer/cache/cache.h"
#include "specializer/policy/budget.h"
#include "specializer/unit/assemble.h"
#include "specializer/unit/counting.h"
#include "specializer/unit/entries.h"
#include "specializer/unit/live.h"
#include "specializer/unit/long_calls.h"
#include "specializer/unit/trial.h"

/* A dispatch is made to count down, so that both sides stop at the same place. */
static int rehearse_part(struct yard *yard, const struct entry *entry, size_t index)
{
    const struct unit *unit = yard->unit;
    struct format_slot tables = {0};
    uint64_t slot = unit->places[index].slot;
    if (slot && app_read(slot, &tables, sizeof tables) >= 0)
        entry_poke(entry, slot + offsetof(struct format_slot, table), tables.diverting_table);
    entry_poke(entry, unit->data + PART_WORD(index, budget), 0);
    return entry_rehearse(yard, entry, unit->places[index].entry, NULL, NULL);
}

static bool traps_floats(const struct yard *yard)
{
    FOR_LIST (entry, yard->entries)
        if ((*entry)->calls.traps_floats)
            return true;
    return false;
}

static bool build(struct yard *yard, const path_list *paths, struct clone *result)
{
    struct unit *unit = yard->unit;
    if (options.unit != UNIT_FIRST &&
        long_calls_share(yard, paths) >=
            LONG_CALLS_SHARE / (budget_covers_unit((double)program_age_ns(), cache_lasts()) ? 1 : 2))
        return refuse(yard->why, REASON_NOT_FASTER, "the calls are too long to gain from a unit");
    unit->summary.coverage = entries_find(yard, paths);
    FOR_LIST (entry, yard->entries)
        root_log((*entry)->member->function, "an entry of the unit, with %.0f%% of the time",
                 100 * (*entry)->member->share);
    if (!yard->entries.count || unit->summary.coverage < UNIT_SHARE / 2)
        return refuse(yard->why, REASON_NOT_CALLED, "the unit has no way in");
    if (traps_floats(yard))
        return refuse(yard->why, REASON_STRICT_FP, "exceptions trap");
    if (!counting_run(yard))
        return false;
    unit_log("counted %zu functions and loops, of %zu IR instructions", yard->members.count, yard->size);
    uint64_t start = now_ns();
    if (!(result->object = assemble_unit(yard)).size)
        return refuse(yard->why, REASON_NOT_CALLED, "the unit has no way in");
    unit->summary.compile_ns = now_ns() - start;
    unit_log("compiled %zu bytes", result->object.size);
    if (!unit_link(unit, result->object, closure_bindings(yard->tree.closure), yard->why))
        return false;
    FOR_LIST (entry, yard->entries) {
        size_t index = (*entry)->member->index;
        int matches = rehearse_part(yard, *entry, index);
        if (matches < 0)
            return false;
        unit->parts[index].rehearsals = matches;
        unit->parts[index].is_entry = matches || !options.rehearse;
    }
    result->bindings.data = bindings_save(closure_bindings(yard->tree.closure), &result->bindings.size);
    /* The program may end during the trial, and a later run can hold that too. */
    if (cache_lasts())
        cache_save_unit(unit, result->object, result->bindings);
    return !options.trial || unit_try(yard, false);
}

static bool audit(struct yard *yard)
{
    const struct unit *unit = yard->unit;
    for (size_t i = 0; options.rehearse && !options.debug && i < unit->summary.count; i++) {
        struct member *member =
            unit->parts[i].is_entry ? yard_member(yard, function_find(unit->parts[i].id)) : NULL;
        if (member)
            member->index = i;
        const struct entry *entry = member ? entry_add(yard, member, 1) : NULL;
        if (entry && rehearse_part(yard, entry, i) < 0)
            return false;
    }
    double gain = unit->summary.gain;
    if (!options.trial)
        return true;
    bool wins = unit_try(yard, true);
    if (gain <= 0) {
        if (wins)
            cache_update_unit(unit);
        return wins;
    }
    /* A phase without calls to measure by says nothing against one that has won before. */
    bool loses = unit->summary.gain > 0 && unit->summary.gain < 1 / LEAST_PROGRESS;
    yard->unit->summary.gain = gain;
    return !loses;
}

enum life_event unit_do(const struct roots *roots, const path_list *paths, const struct order *order,
                        struct outcome *outcome)
{
    struct yard yard = {.unit = order->unit, .roots = roots, .tree.cautious = true, .why = &outcome->why};
    bool is_done = order->purpose == PURPOSE_AUDIT ? audit(&yard) : build(&yard, paths, &outcome->clone);
    outcome->held_ns = (uint64_t)yard.harm_ns;
    FOR_LIST (entry, yard.entries)
        outcome->cpu_ns += calls_cpu_ns(&(*entry)->calls);
    return is_done ? EVENT_DONE : EVENT_REFUSED;
}
