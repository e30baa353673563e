#include "specializer/profile/planner.h"

#include "specializer/model/describe.h"
#include "specializer/model/tunables.h"
#include "specializer/profile/demand.h"
#include "specializer/replay/ledger.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

enum {
    UNCOVERED = -1,
    MAX_FACTS = 48,
    MOST_VISITED_OBJECTS = 16,
    SIGHTINGS_FOR_PROPERTY = 16,
    FEW_CASES = 4,
    LARGE_VALUE = 1024
};

/* The sightings that agree on every value chosen so far share a group. */
struct grouping {
    int *groups; /* by sighting; groups are numbered by falling work */
    unsigned count;
    double coverage;
};

struct planner {
    const struct profile *profile;
    struct plan_options options;
    unsigned moments;
};

static bool merge(struct observation *whole, const struct observation *part, bool tabled)
{
    struct observation merged = *whole;
    for (uint32_t i = 0; i < part->entry_count; i++)
        observe(&merged, part->entries[i].value, part->entries[i].offset);
    merged.ors |= part->ors;
    merged.ands &= part->ands;
    merged.not_table |= part->not_table;
    merged.not_power_of_two |= part->not_power_of_two;
    bool steady = is_constant(&merged) || (tabled && !merged.not_table);
    if (steady || !tabled)
        *whole = merged;
    return steady;
}

struct group {
    int parent, rank;
    unsigned moments; /* a bit each */
    double work;
    struct observation seen;
};

static bool joins(struct group *group, int parent, const struct observation *seen, bool tabled)
{
    if (group->parent != parent)
        return false;
    if (!seen)
        return true;
    if (!tabled && (!is_constant(seen) || (group->seen.count && group->seen.ors != seen->ors)))
        return false;
    return merge(&group->seen, seen, tabled);
}

/* A value that was seen at one moment only may be a counter that moves slowly. */
static bool recurs(const struct planner *planner, const struct group *group, double least)
{
    bool returns = (unsigned)__builtin_popcount(group->moments) >= MIN(planner->moments, 2);
    if (planner->options.at_once)
        return returns || !planner->options.doubts_tables || is_constant(&group->seen);
    return returns && group->work >= least * planner->profile->work;
}

/* Whether the calls go round a few sets of values, so that each is worth a case however small it is. */
static bool is_cycle(const struct planner *planner, const struct group *groups, size_t count)
{
    double work = 0;
    unsigned cases = 0;
    for (const struct group *group = groups; group < groups + count; group++)
        if (recurs(planner, group, 0)) {
            work += group->work;
            cases++;
        }
    return cases <= planner->options.max_cases && work >= GOOD_COVERAGE * planner->profile->work;
}

static struct grouping split(const struct planner *planner, const struct grouping *old, size_t point)
{
    const struct profile *profile = planner->profile;
    size_t count = profile->sightings.count, used = 0;
    bool tabled = profile->points.items[point].base;
    struct group *groups = reallocate(NULL, count, sizeof *groups);
    struct grouping new = {.groups = allocate(count, sizeof *new.groups)};
    for (size_t i = 0; i < count; i++) {
        const struct sighting *sighting = &profile->sightings.items[i];
        new.groups[i] = UNCOVERED;
        if (old->groups[i] == UNCOVERED)
            continue;
        size_t at = 0;
        while (at < used && !joins(&groups[at], old->groups[i], sighting->seen[point], tabled))
            at++;
        if (at == used) {
            groups[at] = (struct group){.parent = old->groups[i], .rank = UNCOVERED};
            if (!joins(&groups[at], old->groups[i], sighting->seen[point], tabled))
                continue;
            used++;
        }
        new.groups[i] = (int)at;
        groups[at].work += sighting->work;
        groups[at].moments |= 1U << sighting->call->moment % 32;
    }
    bool takes_all = planner->options.at_once || is_cycle(planner, groups, used);
    while (new.count < MIN(planner->options.max_cases, takes_all ? UINT_MAX : FEW_CASES)) {
        struct group *best = NULL;
        for (struct group *group = groups; group < groups + used; group++)
            if (group->rank == UNCOVERED && recurs(planner, group, takes_all ? MINOR_SCORE : LEAST_CASE) &&
                (!best || group->work > best->work))
                best = group;
        if (!best)
            break;
        best->rank = (int)new.count++;
        new.coverage += best->work / profile->work;
    }
    for (size_t i = 0; i < count; i++)
        if (new.groups[i] != UNCOVERED)
            new.groups[i] = groups[new.groups[i]].rank;
    free(groups);
    return new;
}

static struct observation seen_in(const struct profile *profile, const struct grouping *grouping, int group,
                                  size_t point)
{
    struct observation whole = {0};
    for (size_t i = 0; i < profile->sightings.count; i++)
        if (grouping->groups[i] == group && profile->sightings.items[i].seen[point])
            merge(&whole, profile->sightings.items[i].seen[point], false);
    return whole;
}

struct candidate {
    size_t point;
    double score;
    bool major, anchored, divides, bounds, selects, scales, chosen;
    const char *objection; /* to choosing it */
};

static int by_score(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score) : (int)(a->point - b->point);
}

/* A table folds only where the loops over it can be unrolled. */
static bool is_short_walk(const struct profile *profile, struct flow *flow, const struct point *point,
                          const struct value_map *steady)
{
    struct loop *loop = flow_loop_of(flow, LLVMGetInstructionParent(point->value));
    double trips = map_get(&profile->trips, loop_shape(loop).header);
    if (is_word_sized(point->base))
        return trips <= MOST_VISITED_OBJECTS;
    /* The remainder of a loop that was unrolled at build time stays at one place in the table. */
    bool moves = false;
    FOR_LIST (sighting, profile->sightings) {
        const struct observation *seen = sighting->seen[point - profile->points.items];
        moves |= seen && (seen->not_table || seen->entry_count > 1);
    }
    return (trips <= MAX_TABLE_ENTRIES || !moves) &&
           follows_from(LLVMGetOperand(point->value, 0), point->base, steady);
}

/* To give each of its inner loops a bound of its own would take more code than can be unrolled. */
static bool is_heavy_walk(const struct profile *profile, struct flow *flow, const struct point *point)
{
    struct loop *loop = flow_loop_of(flow, LLVMGetInstructionParent(point->value));
    return map_get(&profile->trips, loop_shape(loop).header) > MOST_VISITED_OBJECTS &&
           loop_work(loop, &profile->counts) >
               2 * TREE_LIMIT * map_get(&profile->counts, loop_shape(loop).preheader);
}

static struct candidate *rank_candidates(const struct planner *planner, const struct grouping *all,
                                         uint64_t *sizing)
{
    const struct profile *profile = planner->profile;
    struct value_map steady = {0};
    for (size_t i = 0; i < profile->points.count; i++) {
        struct grouping alone = split(planner, all, i);
        map_set(&steady, profile->points.items[i].value, alone.coverage >= LEAST_COVERAGE);
        free(alone.groups);
    }
    struct flow *flow = flow_open(profile->function);
    struct demand demand = {0};
    demand_find(&demand, flow, &profile->counts, &steady);
    struct candidate *candidates = allocate(profile->points.count, sizeof *candidates);
    const struct hot_rule *rule = planner->options.rule;
    for (size_t i = 0; i < profile->points.count; i++) {
        const struct point *point = &profile->points.items[i];
        double scores[ROLE_COUNT];
        for (enum role role = 0; role < ROLE_COUNT; role++)
            scores[role] = point->call ? 0 : map_get(&demand.scores[role], point->value) / profile->work;
        bool walks = point->base && is_short_walk(profile, flow, point, &steady);
        if (walks && is_heavy_walk(profile, flow, point))
            memset(scores, 0, sizeof scores);
        double shaping = scores[ROLE_SHAPE] + scores[ROLE_DIVISOR] + scores[ROLE_STRIDE];
        double score = shaping + scores[ROLE_BRANCH] + MIN(scores[ROLE_CHOICE], 1) / 2 +
                       (walks && !is_word_sized(point->base) ? scores[ROLE_OFFSET] : 0);
        /* The bound of a loop with a heavy body saves little itself, but may let the loop unroll. */
        double enabling = scores[ROLE_SHAPE] + scores[ROLE_EXTENT] > 0 ? MINOR_SCORE : 0;
        struct candidate *candidate = &candidates[i];
        *candidate = (struct candidate){i,
                                        score + scores[ROLE_EXTENT] + enabling,
                                        score >= MAJOR_SCORE,
                                        walks || is_anchored(point->value),
                                        scores[ROLE_DIVISOR] >= MAJOR_SCORE,
                                        scores[ROLE_SHAPE] >= MAJOR_SCORE,
                                        scores[ROLE_CHOICE] >= MAJOR_SCORE,
                                        scores[ROLE_STRIDE] + scores[ROLE_DIVISOR] >= MINOR_SCORE,
                                        false,
                                        "it shapes too little of the work"};
        if (!candidate->anchored && (shaping < MAJOR_SCORE || (point->base && !is_word_sized(point->base))))
            candidate->score = 0;
        if (LLVMIsAArgument(point->value) && argument_index(point->value) < 64 &&
            map_get(&demand.bounds, point->value) != 0)
            *sizing |= (uint64_t)1 << argument_index(point->value);
        /* Without a table, it must be one value throughout. */
        if (point->base && !walks)
            profile->points.items[i].base = NULL;
        if (rule && rule->arguments.count && !point->call && LLVMIsAArgument(point->value)) {
            candidate->major = rule_names(rule, point->value);
            candidate->score = candidate->major ? 1e9 : 0;
        }
    }
    qsort(candidates, profile->points.count, sizeof *candidates, by_score);
    demand_clear(&demand);
    flow_close(flow);
    map_clear(&steady);
    return candidates;
}

/* One change may be a new phase. A second, or one in a value that matters little, is drift. */
static bool has_drifted(struct history *history, LLVMValueRef value, const struct observation *seen,
                        bool major)
{
    uint64_t key = slice_identity(value), hash = seen->ors * 31 + seen->ands;
    struct remembered *old = history->values;
    while (old < history->values + history->count && old->identity != key)
        old++;
    if (old == history->values + COUNT_OF(history->values))
        return false;
    if (old == history->values + history->count)
        history->values[history->count++] = (struct remembered){key, hash, history->round, 0};
    if (old->round != history->round) {
        old->changes += old->hash != hash;
        *old = (struct remembered){key, hash, history->round, old->changes};
    }
    return old->changes > (major ? 2 : 0);
}

static bool find_property(const struct planner *planner, const struct candidate *candidate, struct fact *fact)
{
    if (planner->profile->sightings.count < SIGHTINGS_FOR_PROPERTY || !candidate->anchored ||
        fact->point.base || planner->options.no_values || candidate->score == 0)
        return false;
    fact->kind = candidate->divides && !fact->seen.not_power_of_two ? FACT_POWER_OF_TWO : FACT_BITS;
    uint64_t ors = fact->seen.ors, multiple = ors & -ors;
    if (fact->kind == FACT_POWER_OF_TWO || !candidate->bounds || !ors)
        return fact->kind == FACT_POWER_OF_TWO;
    /* From here on, `ors` holds the bits that may be set. */
    fact->seen.ors = ors < 8 ? 7 : -MIN(multiple, 16);
    return ors < 8 || multiple >= 4;
}

static void fill_case(const struct planner *planner, const struct grouping *grouping, int group,
                      const struct candidate *candidates, struct plan *plan)
{
    const struct profile *profile = planner->profile;
    struct plan_case made = {0};
    for (size_t i = 0; i < profile->sightings.count; i++)
        if (grouping->groups[i] == group) {
            LIST_ADD(made.calls, profile->sightings.items[i].call);
            made.work += profile->sightings.items[i].work;
        }
    for (const struct candidate *next = candidates; next < candidates + profile->points.count; next++) {
        struct fact fact = {FACT_CONSTANT, AT_ENTRY, next->major && next->chosen,
                            profile->points.items[next->point],
                            seen_in(profile, grouping, group, next->point)};
        if (!is_constant(&fact.seen))
            fact.kind = FACT_TABLE;
        if (!fact.seen.count ||
            !(next->chosen || (fact.kind == FACT_TABLE && find_property(planner, next, &fact))))
            continue;
        if (!next->anchored)
            fact_demote(&fact);
        LIST_ADD(made.facts, fact);
        plan->has_major_fact |= next->major;
    }
    LIST_ADD(plan->cases, made);
}

static long long signed_value(const struct fact *fact, uint64_t value)
{
    unsigned bits = LLVMGetIntTypeWidth(LLVMTypeOf(fact->point.value));
    return bits < 32 ? (long long)value : (long long)(value << (64 - bits)) >> (64 - bits);
}

/* Such a length or position would be a mere operand, and the next block of input tends to bring another. */
static bool is_large_in_vain(const struct candidate *candidate, const struct profile *profile,
                             const struct observation *seen)
{
    struct fact fact = {.point = profile->points.items[candidate->point]};
    return !candidate->major && !candidate->scales && is_word_sized(fact.point.value) && is_constant(seen) &&
           signed_value(&fact, seen->ors) > LARGE_VALUE && seen->ors <= UINT32_MAX; /* more is an address */
}

static bool is_fixed_in_each_call(const struct profile *profile, size_t point)
{
    bool is_fixed = ir_opcode(profile->points.items[point].value) == LLVMLoad || !profile->has_neighbours;
    FOR_LIST (sighting, profile->sightings)
        is_fixed &= !sighting->seen[point] || is_constant(sighting->seen[point]);
    return is_fixed;
}

static void explain(const struct profile *profile, const struct candidate *candidate,
                    struct plan_options options)
{
    enum { MOST_SHOWN = 4 };
    struct fact fact = {.point = profile->points.items[candidate->point]};
    if (fact.point.call || (candidate->score < MINOR_SCORE && !LLVMIsAArgument(fact.point.value)))
        return;
    char seen[NOTE_TEXT_SIZE] = "";
    unsigned shown = 0;
    FOR_LIST (sighting, profile->sightings) {
        const struct observation *values = sighting->seen[candidate->point];
        for (uint32_t i = 0; values && i < values->entry_count; i++) {
            char *number = format(" %lld,", signed_value(&fact, values->entries[i].value));
            if (!strstr(seen, number) && shown++ < MOST_SHOWN)
                (void)snprintf(seen + strlen(seen), sizeof seen - strlen(seen), "%s", number);
            free(number);
        }
        shown += values && values->not_table ? MOST_SHOWN + 1 : 0;
    }
    if (!*seen)
        return;
    char *name = describe(fact.point.value);
    LLVMValueRef place = LLVMIsAInstruction(fact.point.value) ? fact.point.value : profile->function;
    char *file = describe_file(place);
    char *line = format("%u %d\t%.200s\t%.*s%s\t%s\t%s", LLVMGetDebugLocLine(place), candidate->chosen, name,
                        (int)strlen(seen) - 2, seen + 1, shown > MOST_SHOWN ? ", ..." : "",
                        candidate->chosen   ? ""
                        : options.no_values ? "its function's values have changed too often"
                                            : candidate->objection,
                        file);
    add_line(options.values, VALUE_TEXT_SIZE, line);
    free(file);
    free(line);
    free(name);
}

void plan_make(struct plan *plan, const struct profile *profile, struct plan_options options,
               struct history *history)
{
    struct planner planner = {profile, options, 0};
    uint32_t moments = 0;
    FOR_LIST (sighting, profile->sightings)
        moments |= 1U << sighting->call->moment % 32;
    planner.moments = __builtin_popcount(moments);
    struct grouping grouping = {allocate(profile->sightings.count, sizeof *grouping.groups), 1, 1};
    *plan = (struct plan){.doubts_branches = options.no_values};
    struct candidate *candidates = rank_candidates(&planner, &grouping, &plan->sizing);
    unsigned chosen = 0;
    for (struct candidate *next = candidates; next < candidates + profile->points.count; next++) {
        if (options.no_values || next->score < MINOR_SCORE || chosen == MAX_FACTS)
            break;
        struct grouping finer = split(&planner, &grouping, next->point);
        struct observation seen = seen_in(profile, &finer, 0, next->point);
        bool leading = next->major && next->score >= candidates->score / 4;
        double loss = !chosen && leading ? LEAST_COVERAGE : leading ? MAJOR_LOSS : MINOR_LOSS;
        bool is_stable = finer.count && finer.coverage >= MAX(loss * grouping.coverage, LEAST_COVERAGE);
        bool is_whole = finer.coverage >= GOOD_COVERAGE * grouping.coverage;
        bool refines_cycle = next->major ? is_whole && grouping.count > 1
                                         : finer.coverage >= MINOR_LOSS && grouping.count > 1 &&
                                               finer.count <= 2 * grouping.count;
        /* Neighbours share their memory, so two of three moments may agree by chance. */
        bool is_doubtful = !is_whole && !options.at_once && planner.moments < WARY_MOMENTS &&
                           !LLVMIsAArgument(profile->points.items[next->point].value);
        next->objection = !is_stable || is_doubtful                ? "it takes too many values"
                          : is_large_in_vain(next, profile, &seen) ? "it is too large to unroll anything"
                          : !leading && !refines_cycle && finer.count != grouping.count
                              ? "it matters too little to get cases of its own"
                          : has_drifted(history, profile->points.items[next->point].value, &seen, leading)
                              ? "it has kept changing"
                              : NULL;
        next->chosen = !next->objection;
        plan->may_cycle |= leading && finer.coverage < GOOD_COVERAGE &&
                           (next->selects || is_fixed_in_each_call(profile, next->point));
        free(next->chosen ? grouping.groups : finer.groups);
        grouping = next->chosen ? finer : grouping;
        chosen += next->chosen;
    }
    plan->coverage = grouping.coverage;
    for (size_t i = 0; options.values && i < profile->points.count; i++)
        explain(profile, &candidates[i], options);
    for (unsigned group = 0; group < grouping.count; group++)
        fill_case(&planner, &grouping, (int)group, candidates, plan);
    struct value_map fixed = {0};
    for (const struct candidate *next = candidates; next < candidates + profile->points.count; next++)
        if (next->chosen)
            map_set(&fixed, profile->points.items[next->point].value, 1);
    /* The guessed counts of deep loops that were never reached can dwarf the real ones. */
    struct value_map counts = {0};
    FOR_BLOCKS (block, profile->function)
        if (map_get(&profile->reached, block) != 0)
            map_set(&counts, block, map_get(&profile->counts, block));
    plan->promise = demand_promise(profile->function, &counts, &fixed) / profile->work;
    map_clear(&counts);
    map_clear(&fixed);
    free(grouping.groups);
    free(candidates);
}

char *fact_text(const struct fact *fact)
{
    char *name = describe(fact->point.value), *text = NULL;
    LLVMValueRef value = fact->point.value;
    if (LLVMIsACmpInst(value) && fact->kind == FACT_CONSTANT) {
        bool is_equal = ir_opcode(value) == LLVMICmp ? LLVMGetICmpPredicate(value) == LLVMIntEQ
                                                     : LLVMGetFCmpPredicate(value) == LLVMRealOEQ;
        if (is_equal != (fact->seen.ors != 0))
            strstr(name, " == ")[1] = '!';
        return name;
    }
    switch (fact->kind) {
    case FACT_CONSTANT:
        text = format("%s == %lld", name, signed_value(fact, fact->seen.ors));
        break;
    case FACT_POWER_OF_TWO:
        text = format("%s is a power of two", name);
        break;
    case FACT_BITS:
        text = fact->seen.ors & 1 ? format("%s <= %llu", name, (unsigned long long)fact->seen.ors)
                                  : format("%s %% %llu == 0", name, (unsigned long long)-fact->seen.ors);
        break;
    case FACT_TABLE:
        text = format(ir_opcode(value) == LLVMICmp ? "(%s) == {" : "%s == {", name);
        for (uint32_t i = 0; i < fact->seen.entry_count; i++) {
            char *longer = format("%s%lld%s", text, signed_value(fact, fact->seen.entries[i].value),
                                  i + 1 < fact->seen.entry_count ? ", " : "}");
            free(text);
            text = longer;
        }
    }
    free(name);
    return text;
}

uint64_t plan_hash(const struct plan *plan)
{
    uint64_t sum = 0;
    FOR_LIST (facts, plan->cases) {
        uint64_t in_case = 0;
        FOR_LIST (fact, facts->facts) {
            char *text = fact_text(fact);
            in_case += XXH3_64bits(text, strlen(text));
            free(text);
        }
        sum += XXH3_64bits(&in_case, sizeof in_case);
    }
    return sum | 1;
}
