#include "specializer/unit/entries.h"

#include "common/base/options.h"
#include "specializer/replay/load.h"
#include "specializer/unit/live.h"
#include "specializer/verify/rehearsal.h"

enum { MOST_LOOPS = 16, MOST_PASSES = 8 };

/* What is known of a function on the samples' stacks. */
struct frame_facts {
    const struct function *function;
    double share;
    enum { UNWATCHED, WATCHED, SETTLED } stage;
    bool is_called; /* often enough, so a running call may be waited out */
    bool is_unfit;  /* to be an entry, or to lie within one that is not a loop of its own */
    size_t way_count;
    struct way {
        const struct function *function; /* itself first, then its loops */
        struct site site;
        bool is_armed, is_passed;
    } ways[1 + MOST_LOOPS];
};

struct survey {
    struct yard *yard;
    const path_list *paths;
    struct value_map by_function;
    LIST(struct frame_facts *) all;
    uint64_t deadline_ns;
    bool is_covered; /* by one entry. A small one then only seems needed, since a deep stack is cut short */
};

void entry_poke(const struct entry *entry, uint64_t address, uint64_t value)
{
    FOR_LIST (snapshot, entry->calls.snapshots)
        if (*snapshot)
            snapshot_poke(*snapshot, address, &value, sizeof value);
}

int entry_rehearse(struct yard *yard, const struct entry *entry, uint64_t target, entry_visitor *visit,
                   void *state)
{
    struct rehearsal rehearsal = {.calls = entry->calls,
                                  .entry = target,
                                  .chain = {yard->unit->data != 0, {UNIT_WORD(yard->unit, detours)}}};
    FOR_LIST (call, entry->calls.list) {
        enum verdict verdict = options.rehearse ? rehearse_call(&rehearsal, call) : VERDICT_IMPOSSIBLE;
        if (verdict == VERDICT_DIFFERED) {
            refuse(yard->why, REASON_DIFFERS, "the unit, entered at %.60s, %.100s",
                   entry->member->function->name, rehearsal.difference.detail);
            return -1;
        }
        if (verdict == VERDICT_MATCHED && visit)
            visit(call, state);
    }
    return (int)rehearsal.matches;
}

static bool prepare_entry(struct yard *yard, struct entry *entry)
{
    struct closure *closure = yard->tree.closure;
    const struct member *member = entry->member;
    bool is_loop = member->function->loop;
    struct refusal why;
    if (!yard_open_site(yard, member->function, &entry->site) ||
        !harness_build(closure, member->lifted, is_loop, &entry->harness, &why))
        return false;
    uint64_t original = is_loop ? load_function(closure, bridge_copy_function(member->lifted, NULL, 0),
                                                EFFORT_QUICK, NULL, NULL, &why)
                                : entry->site.original;
    entry->calls = (struct calls){
        .harness = &entry->harness, .code = member->function->code.start, .original = original};
    uint64_t onward = is_loop ? 0 : entry->site.settled ? entry->site.settled : original;
    return original && app_write(HARNESS_FIELD(&entry->harness, onward), &onward, sizeof onward) >= 0;
}

/* Keeps it only if the original runs it to its end. False if none came. */
static bool add_call(struct yard *yard, struct entry *entry)
{
    struct calls *calls = &entry->calls;
    struct capture how = {.moments = calls->moments + 1,
                          .patience_ns = ENTRY_WAIT_NS,
                          .is_impatient = true,
                          .may_glance = true};
    /* The site is diverted only while a call is awaited, as an interpreter crawls meanwhile. */
    yard_aim(yard, &entry->site, entry->harness.watch);
    if (yard->unit->data)
        unit_drive_out(yard->unit, entry->member->index);
    calls->outran = false;
    bool has_call = calls_capture(calls, how) && calls->moments == how.moments;
    if (yard->unit->data)
        unit_let_stay(yard->unit, entry->member->index, LOOP_RETURN_NS);
    yard_aim(yard, &entry->site, entry->site.settled);
    if (!has_call)
        return false;
    struct run_result run =
        call_run(calls, &calls->list.items[calls->list.count - 1], calls->original, ENTRY_CALL_NS, 0, 1);
    calls->typical_ns = calls->outran ? run.duration_ns : calls->typical_ns;
    if (run.end != RUN_RETURNED) {
        /* A call that chases pointers goes astray in memory that was copied after the program had gone on. */
        snapshot_trace(calls->snapshots.items[calls->snapshots.count - 1], true, &calls->foreseen);
        snapshot_close(calls->snapshots.items[--calls->snapshots.count]);
        calls->list.count--;
    }
    return true;
}

struct entry *entry_add(struct yard *yard, struct member *member, unsigned moments)
{
    struct entry *entry = allocate(1, sizeof *entry);
    struct calls *calls = &entry->calls;
    entry->member = member;
    bool going = yard->entries.count < MAX_ENTRIES && prepare_entry(yard, entry);
    for (unsigned tries = 0; going && calls->list.count < moments && tries < 3 + 2 * calls->list.count;
         tries++) {
        sleep_ns(tries ? ENTRY_SPACING_NS : 0);
        /* Each long call holds the program for long, and runs much of the code by itself. */
        going = add_call(yard, entry) && !(calls->list.count && calls->outran);
    }
    yard->harm_ns += (double)calls->held_ns;
    if (!calls->list.count) {
        calls_close(calls);
        free(entry);
        return NULL;
    }
    LIST_ADD(yard->entries, entry);
    return member->entry = entry;
}

static struct frame_facts *facts_of(struct survey *survey, const struct function *frame)
{
    const struct function *function = frame && frame->loop ? function_at(frame->code.start) : frame;
    if (!function)
        return NULL;
    struct frame_facts *facts = map_get_pointer(&survey->by_function, function);
    if (!facts) {
        facts = allocate(1, sizeof *facts);
        facts->function = function;
        if (!unit_may_hold(survey->yard->roots, function))
            facts->is_unfit = true, facts->stage = SETTLED;
        map_set_pointer(&survey->by_function, function, facts);
        LIST_ADD(survey->all, facts);
    }
    return facts;
}

static void weigh_frames(struct survey *survey)
{
    FOR_LIST (path, *survey->paths)
        for (int i = 0; i < path->depth; i++) {
            struct frame_facts *facts = facts_of(survey, path->frames[i]);
            for (int inner = 0; inner < i; inner++)
                facts = facts_of(survey, path->frames[inner]) == facts ? NULL : facts;
            if (facts)
                facts->share += 1.0 / (double)survey->paths->count;
        }
}

static bool has_passed_loop(const struct frame_facts *facts)
{
    for (size_t i = 1; i < facts->way_count; i++)
        if (facts->ways[i].is_passed)
            return true;
    return false;
}

/* By what is known so far, as indexes of a sample's frames, or -1. */
struct choice {
    int entry; /* the outermost that is called often enough, as are all within it */
    int host;  /* the next one out from those, if its loops can be entered */
};

/* A sample does not show whether it is in one of the host's loops, unless that is a dispatch. */
static struct choice choose_frames(struct survey *survey, const struct path *path)
{
    int entry = -1;
    for (int i = 0; i < path->depth; i++) {
        const struct frame_facts *facts = facts_of(survey, path->frames[i]);
        if (!facts)
            break;
        if (facts->is_unfit || (facts->stage != UNWATCHED && !facts->is_called))
            return !has_passed_loop(facts)
                       ? (struct choice){entry, -1}
                       : (struct choice){function_dispatch(facts->function) ? -1 : entry, i};
        entry =
            facts->share >= ENTRY_SHARE && (facts->stage == UNWATCHED || facts->ways->is_passed) ? i : entry;
    }
    return (struct choice){entry, -1};
}

/* Nothing is patched until the IR shows that it may be. */
static void arm(struct yard *yard, struct frame_facts *facts)
{
    const struct function *dispatch = function_dispatch(facts->function), *loops[MOST_LOOPS];
    size_t count = dispatch ? 0 : function_loops(facts->function, loops, MOST_LOOPS);
    facts->stage = WATCHED;
    facts->is_unfit = !yard_member(yard, facts->function);
    facts->ways[facts->way_count++].function = facts->function;
    for (size_t i = 0; i < count; i++)
        facts->ways[facts->way_count++].function = loops[i];
    if (dispatch)
        facts->ways[facts->way_count++] = (struct way){.function = dispatch, .is_passed = true};
    for (struct way *way = facts->ways + facts->is_unfit; !dispatch && way < facts->ways + facts->way_count;
         way++)
        way->is_armed = yard_open_site(yard, way->function, &way->site) && site_count(&way->site) >= 0;
    /* A function without a site is small, so its calls are short. */
    facts->is_called =
        !facts->is_unfit && !facts->ways->is_armed && !has_loop(yard_member(yard, facts->function)->body);
}

/* Returns whether any site is still waiting. */
static bool review_sites(struct survey *survey, uint64_t waited_ns)
{
    bool waits = false;
    FOR_LIST (facts, survey->all)
        for (struct way *way = (*facts)->ways; way < (*facts)->ways + (*facts)->way_count; way++) {
            if (!way->is_armed)
                continue;
            /* A function that takes most of the time cannot be in another phase for long. */
            bool is_last =
                (double)waited_ns > MIN((double)ENTRY_WAIT_NS, 2 * ENTRY_CALL_NS / (*facts)->share);
            way->is_passed = site_arrivals(&way->site) >= 2;
            (*facts)->is_called |= way == (*facts)->ways && way->is_passed;
            way->is_armed = !way->is_passed && !is_last && !(way > (*facts)->ways && (*facts)->is_called);
            waits |= way->is_armed;
            if (!way->is_armed)
                yard_aim(survey->yard, &way->site, way->site.settled);
            /* Should its calls turn out too long, a loop that was not waited for may still serve. */
            way->is_passed |= way > (*facts)->ways && (*facts)->is_called;
        }
    return waits;
}

/* Watches the frames that would be chosen, and all that are on many stacks. False if there were none. */
static bool watch_frames(struct survey *survey)
{

    bool any = false;
    FOR_LIST (path, *survey->paths)
        for (int i = choose_frames(survey, path).entry, outermost = i; i >= 0; i--) {
            struct frame_facts *facts = facts_of(survey, path->frames[i]);
            if (facts->stage == UNWATCHED &&
                ((i == outermost && !survey->is_covered) || facts->share >= MUCH_HEAT)) {
                arm(survey->yard, facts);
                any = true;
            }
        }
    for (uint64_t start = now_ns(); any && review_sites(survey, now_ns() - start);)
        sleep_ns(MS);
    return any;
}

static bool has_entry(struct survey *survey, struct member *member, double share, unsigned moments)
{
    if (!member->entry && (share >= SOME_HEAT || now_ns() < survey->deadline_ns))
        entry_add(survey->yard, member, moments);
    survey->is_covered |=
        member->entry && share >= GOOD_COVERAGE && (!member->function->loop || member->function->is_dispatch);
    return member->entry;
}

/* Makes an entry of the function, or else of its outermost loops that run. False if it has learned that it
 * cannot. */
static bool enter_frame(struct survey *survey, struct frame_facts *facts)
{
    struct yard *yard = survey->yard;
    unsigned moments = function_dispatch(facts->function) ? WARY_MOMENTS
                       : facts->share >= MUCH_HEAT        ? MOMENTS
                                                          : 1,
             depth = 0;
    if (!facts->is_unfit && facts->is_called) {
        struct member *member = yard_member(yard, facts->function);
        facts->is_unfit = !has_entry(survey, member, facts->share, moments);
        return !facts->is_unfit;
    }
    for (struct way *way = facts->ways + 1; way < facts->ways + facts->way_count; way++) {
        struct member *member = way->is_passed && (!depth || way->function->depth == depth)
                                    ? yard_member(yard, way->function)
                                    : NULL;
        way->is_passed = member && has_entry(survey, member, facts->share, moments);
        if (way->is_passed) {
            member->share = facts->share;
            depth = way->function->depth;
        }
    }
    return depth;
}

static bool enter_frames(struct survey *survey, double least_share)
{
    bool is_done = true;
    FOR_LIST (path, *survey->paths) {
        struct choice choice = choose_frames(survey, path);
        for (const int *index = (int[]){choice.entry, choice.host}, *end = index + 2; index < end; index++) {
            struct frame_facts *facts = *index < 0 ? NULL : facts_of(survey, path->frames[*index]);
            is_done &= !facts || facts->share < (survey->is_covered ? MUCH_HEAT : least_share) ||
                       (facts->stage != UNWATCHED && enter_frame(survey, facts));
        }
    }
    return is_done;
}

static double add_members(struct survey *survey)
{
    double coverage = 0;
    FOR_LIST (path, *survey->paths) {
        struct choice choice = choose_frames(survey, path);
        coverage += choice.entry < 0 && choice.host < 0 ? 0 : 1.0 / (double)survey->paths->count;
        for (int i = 0; i <= MAX(choice.entry, choice.host - 1); i++) {
            const struct frame_facts *facts = facts_of(survey, path->frames[i]);
            struct member *member = yard_member(survey->yard, facts->function);
            if (member)
                member->share = facts->share;
        }
    }
    return coverage;
}

double entries_find(struct yard *yard, const path_list *paths)
{
    struct survey survey = {.yard = yard, .paths = paths, .deadline_ns = now_ns() + SURVEY_NS};
    weigh_frames(&survey);
    for (unsigned pass = 0;
         pass < MOST_PASSES &&
         (watch_frames(&survey) || !enter_frames(&survey, MUCH_HEAT) || !enter_frames(&survey, 0));
         pass++)
        continue;
    double coverage = add_members(&survey);
    FOR_LIST (facts, survey.all)
        free(*facts);
    free((void *)survey.all.items);
    map_clear(&survey.by_function);
    return coverage;
}
