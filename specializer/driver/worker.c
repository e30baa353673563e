#include "specializer/driver/worker.h"

#include "common/base/options.h"
#include "patcher/profilers.h"
#include "specializer/codegen/clone.h"
#include "specializer/cuda/attempt.h"
#include "specializer/driver/heat.h"
#include "specializer/passes/cold.h"
#include "specializer/passes/loops/cut.h"
#include "specializer/passes/optimize.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/replay/ledger.h"
#include "specializer/replay/load.h"
#include "specializer/unit/job.h"
#include "specializer/verify/rehearsal.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { MOST_BUILDS = 6, NS_PER_INSTRUCTION_THIRDS = 3 };

/* What lasts from one job to the next. */
struct workshop {
    const struct function *function;
    const struct roots *roots;
    const struct order *order;
    struct outcome *outcome;
    struct closure *closure;
    struct harness harness;
    struct calls calls;
    struct tree tree;
    struct profile profile;
    struct plan plan;
    struct uses uses;
    uint64_t reference; /* what clones are compared with, where that is not the original */
    bool is_cut;
    struct reach reach;
};

/* A compile touches tens of megabytes, and a fault for each small page would be a tenth of its time. */
static void reserve_heap(void)
{
    enum { RESERVE = 24 << 20, HUGE_PAGE = 2 << 20 };
    mallopt(M_MMAP_THRESHOLD, RESERVE + HUGE_PAGE);
    mallopt(M_TRIM_THRESHOLD, 4 * RESERVE);
    char *reserve = reallocate(NULL, RESERVE, 1);
    size_t skipped = align_up((uintptr_t)reserve, HUGE_PAGE) - (uintptr_t)reserve;
    madvise(reserve + skipped, RESERVE - HUGE_PAGE, MADV_HUGEPAGE);
    free(reserve);
}

static bool lift(struct workshop *shop)
{
    if (shop->closure)
        return true;
    reserve_heap();
    if (!(shop->closure = closure_open(shop->function, &shop->outcome->why)))
        return false;
    machine_start(closure_module(shop->closure), shop->order->has_report);
    shop->outcome->known.size = ir_size(closure_root(shop->closure));
    return true;
}

static enum life_event vet(struct workshop *shop)
{
    struct outcome *outcome = shop->outcome;
    const struct function *function = shop->function;
    if (!lift(shop) ||
        !site_open_entry(&outcome->footing.site, function->code, image_fd(function->image), &outcome->why))
        return EVENT_REFUSED;
    if (has_attribute(closure_root(shop->closure), "optnone"))
        root_note(function, outcome->notes, "it was built without optimization; build with -O2 first");
    ledger_check_rule(function, &outcome->footing.ledger, closure_root(shop->closure), outcome->notes);
    if (!outcome->footing.ledger.is_wanted)
        return EVENT_DONE;
    return ledger_open(shop->closure, function, &outcome->footing, &outcome->why) ? EVENT_SERVED
                                                                                  : EVENT_REFUSED;
}

static uint64_t load_loop(struct workshop *shop, enum effort effort)
{
    if (!lift(shop))
        return 0;
    LLVMValueRef copy = bridge_copy_function(closure_root(shop->closure), NULL, 0);
    if (effort == EFFORT_QUICK)
        return load_function(shop->closure, copy, effort, NULL, NULL, &shop->outcome->why);
    struct linked linked;
    optimize_as_built(copy);
    ir_rename(copy, "autojit.original_loop");
    if (!load_functions(shop->closure, &copy, 1, effort, NULL, &linked, &shop->outcome->why))
        return 0;
    profilers_announce(&linked);
    uint64_t entry = linked_address(&linked, ir_name(copy));
    LLVMDeleteFunction(copy);
    return entry;
}

static enum life_event prepare(struct workshop *shop)
{
    struct footing *footing = &shop->outcome->footing;
    bool is_loop = shop->function->loop;
    if (!footing->harness.data &&
        !(lift(shop) && harness_build(shop->closure, closure_root(shop->closure), is_loop, &footing->harness,
                                      &shop->outcome->why)))
        return EVENT_REFUSED;
    if (is_loop && !footing->plain_loop && !(footing->plain_loop = load_loop(shop, EFFORT_QUICK)))
        return EVENT_REFUSED;
    calls_close(&shop->calls);
    shop->harness = footing->harness;
    shop->calls = (struct calls){.harness = &shop->harness,
                                 .code = shop->function->code.start,
                                 .original = !is_loop              ? footing->site.original
                                             : footing->built_loop ? footing->built_loop
                                                                   : footing->plain_loop};
    return EVENT_DONE;
}

static void note_call_time(struct workshop *shop)
{
    struct calls *calls = &shop->calls;
    double *call_ns = &shop->outcome->known.call_ns;
    *call_ns =
        MAX(*call_ns * !calls->typical_is_exact, (double)calls->typical_ns / (double)calls->loop_budget);
    calls->typical_ns = MAX((uint64_t)*call_ns, calls->typical_ns);
}

static enum life_event capture(struct workshop *shop)
{
    struct ledger *ledger = &shop->outcome->footing.ledger;
    shop->calls.held_ns = 0;
    bool captured = ledger->entry && shop->order->purpose != PURPOSE_AUDIT
                        ? ledger_capture(&shop->calls, ledger, shop->order->capture)
                        : calls_capture(&shop->calls, shop->order->capture);
    shop->outcome->held_ns = shop->calls.held_ns;
    if (!captured)
        return EVENT_NOT_CALLED;
    note_call_time(shop);
    return EVENT_DONE;
}

/* Calls that older clones take are no business of the new one. */
static bool drop_handled_calls(struct workshop *shop)
{
    const struct order *order = shop->order;
    size_t kept = 0;
    if (!order->chain.count || order->footing.ledger.entry)
        return shop->calls.list.count;
    double kept_ns = 0, all_ns = 0;
    FOR_LIST (call, shop->calls.list) {
        uint64_t ns = 0;
        if (!rehearse_is_handled(&shop->calls, call, &order->chain, order->fallback, &ns)) {
            shop->calls.list.items[kept++] = *call;
            kept_ns += (double)ns;
        }
        all_ns += (double)ns;
    }
    shop->calls.list.count = kept;
    bool are_slight = kept_ns < SLIGHT_MISSES * all_ns;
    shop->outcome->known.missed_ns =
        kept && are_slight ? kept_ns / (double)(kept * shop->calls.loop_budget) : 0;
    return kept && !are_slight;
}

static bool has_aliases(void)
{
    struct clone_words words = {0};
    app_read(app_facts()->clone_words, &words, sizeof words);
    return words.has_aliases;
}

/* Probes, inlines what is hot, and probes again. */
static bool grow_tree(struct workshop *shop, bool is_strict)
{
    struct tree *tree = &shop->tree;
    struct refusal *why = &shop->outcome->why;
    map_clear(&tree->prepared);
    *tree = (struct tree){.closure = shop->closure,
                          .root = shop->function,
                          .roots = shop->roots,
                          .notes = shop->outcome->notes,
                          .cautious = shop->order->known.cautious ||
                                      (options.rehearse && !shop->calls.can_run) || has_aliases(),
                          .is_strict = is_strict,
                          .limit = MIN(shop->order->known.size + shop->order->growth, TREE_LIMIT)};
    if (!tree_plant(tree, why))
        return false;
    uint64_t limit_ns =
        shop->order->listed ? 400 * MS : MIN(12 * (uint64_t)MS + program_age_ns() / 50, 200 * (uint64_t)MS);
    for (unsigned round = 1;; round++) {
        profile_clear(&shop->profile);
        if (!probe_run(shop->closure, tree->function, &shop->calls, limit_ns, &shop->profile, why))
            return false;
        bool grown = round < GROWTH_ROUNDS && tree_grow(tree, &shop->profile);
        if (!fusion_apply(tree, &shop->calls, grown) && !grown)
            return is_strict || !tree_needs_strictness(tree) || grow_tree(shop, true);
    }
}

/* Fortran's `stop` prints them. */
static bool shows_float_flags(void)
{
    return program_imports("fetestexcept", ANY_IMPORTER);
}

static enum life_event profile(struct workshop *shop)
{
    const struct order *order = shop->order;
    struct outcome *outcome = shop->outcome;
    if (!drop_handled_calls(shop))
        return EVENT_SERVED;
    if (!lift(shop) ||
        !grow_tree(shop, shop->calls.traps_floats || program_imports(FLOAT_TESTERS, NOT_FLANG_RUNTIME)))
        return EVENT_REFUSED;
    profile_annotate(&shop->profile, &shop->calls, NULL);
    if (shows_float_flags())
        set_text_attribute(shop->tree.function, FLOATS_MIND_FLAGS, "true");
    size_t size = cold_effective_size(shop->tree.function);
    unsigned affordable =
        (unsigned)MIN((double)order->compile_ns / ((double)size * COMPILING_NS + CASE_NS), UINT16_MAX);
    struct plan_options how = {.at_once = options.eager || order->listed,
                               .doubts_tables = !options.eager && !order->footing.ledger.entry,
                               .no_values = order->known.probes > options.max_probes,
                               .max_cases = options.eager   ? MIN(options.max_cases, 4)
                                            : order->listed ? MAX_LISTED_CASES
                                                            : MIN(options.max_cases, MAX(affordable, 4)),
                               .values = order->has_report ? outcome->values : NULL,
                               .rule = ledger_rule(shop->function, &order->footing.ledger)};
    struct plan *plan = &shop->plan;
    plan_clear(plan);
    outcome->known.history.round += order->purpose == PURPOSE_SPECIALIZE;
    plan_make(plan, &shop->profile, how, &outcome->known.history);
    outcome->known.plan_hash = plan_hash(plan);
    outcome->known.ends_chain = shop->tree.fusion.is_done && !shop->tree.fusion.count;
    outcome->known.is_ordered = !shop->function->loop && tree_is_ordered(&shop->tree, &shop->profile);
    outcome->known.hints = (struct trial_hints){shop->calls.loop_budget, plan->sizing};
    outcome->footing.ledger.is_full = plan->cases.count == MAX_LISTED_CASES;
    outcome->prospect = (struct prospect){
        size * plan->cases.count, plan->promise,        plan->coverage,
        shop->tree.calling,       plan->has_major_fact, has_loop(shop->tree.function),
        *shop->tree.inlined,      plan->may_cycle,      tree_interprets(&shop->tree, &shop->profile)};
    /* A fusion rule is its author's promise; the fused code allocates otherwise than the original. */
    shop->reference = shop->tree.fusion.reference;
    shop->is_cut = false;
    shop->uses = (struct uses){0};
    shop->reach.barred.count = 0;
    return EVENT_DONE;
}

/* From here on the tree's long loops can be cut short, and so can those of its reference. */
static void cut_tree(struct workshop *shop)
{
    cut_long_loops(shop->tree.function, shop->function->loop, NULL);
    shop->reference = tree_load_plainly(&shop->tree, bridge_copy_function(shop->tree.function, NULL, 0));
    shop->is_cut = true;
    shop->uses = (struct uses){0};
}

static bool is_heavy(const struct workshop *shop)
{
    if (shop->calls.typical_is_exact || !shop->calls.can_run)
        return false;
    return shop->order->known.call_ns >= (shop->function->loop ? HEAVY_ITERATION_NS : HEAVY_CALL_NS);
}

/* Falls back on checks that cannot fail for no reason. */
static bool relax_guards(struct workshop *shop, struct variant *variant, const struct built *built)
{
    variant->settings[KNOB_CHECKS] = built->gates_nests ? CHECKS_AT_ENTRY : CHECKS_NONE;
    if (built->gates_nests || built->checks_overlap)
        return true;
    bool relaxed = false;
    FOR_LIST (facts, shop->plan.cases)
        FOR_LIST (fact, facts->facts)
            if (fact->placement != NOWHERE && !LLVMIsAArgument(fact->point.value)) {
                fact_demote(fact);
                relaxed = true;
            }
    return relaxed;
}

/* Bars the vector code that the rehearsal did not reach. Returns whether that takes another compile. */
static bool bar_unreached(struct workshop *shop, const struct rehearsal *rehearsal, struct clone *clone)
{
    bool recompiles = false;
    for (size_t i = 0; i < shop->reach.checkpoints.count; i++) {
        struct vector_code code = shop->reach.checkpoints.items[i];
        if (i < MAX_CHECKPOINTS && rehearsal->reached[i])
            continue;
        LIST_ADD(shop->reach.barred, code);
        clone->barred[MIN(i, MAX_CHECKPOINTS - 1)] = true;
        recompiles |= !code.has_switch;
    }
    if (!recompiles)
        clone_write_limits(clone);
    return recompiles;
}

static enum verdict rehearse_built(struct workshop *shop, struct built *built, struct rehearsal *rehearsal)
{
    if (!shop->uses.entry && shop->calls.can_run)
        shop->uses = uses_load(&shop->tree, &shop->plan, shop->function->loop);
    *rehearsal = (struct rehearsal){.calls = shop->calls,
                                    .entry = built->clone.entry,
                                    .code = built->clone.code,
                                    .chain = {1, {built->clone.tallies}},
                                    .uses = shop->uses,
                                    .is_cut = shop->is_cut,
                                    .rounds_freely = built->clone.rounds_freely,
                                    .minds_flags = shows_float_flags(),
                                    .checkpoint_count = shop->reach.checkpoints.count};
    rehearsal->calls.original = shop->reference ? shop->reference : shop->calls.original;
    rehearsal->calls.loop_budget = MAX(shop->calls.loop_budget, built->least_budget);
    rehearsal->calls.typical_ns *= rehearsal->calls.loop_budget / shop->calls.loop_budget;
    enum verdict verdict = rehearse_plan(rehearsal, &shop->plan);
    built->clone.rehearsals = rehearsal->matches;
    return verdict;
}

static bool may_enable_traps(const struct workshop *shop)
{
    enum { LONG_ENOUGH_NS = 300 }; /* for the check to cost nothing */

    return !shop->tree.is_strict && floats_are_used(shop->tree.function) &&
           (shop->calls.typical_ns >= LONG_ENOUGH_NS ||
            program_imports("feenableexcept|fesetenv|feupdateenv|fesetmode", ANY_IMPORTER));
}

/* A clone comes out of here only if it matched the original and all its vector loops ran, or if it is
   cautious and could not be checked. */
static enum life_event build_trusted(struct workshop *shop, struct built *built)
{
    const struct order *order = shop->order;
    struct outcome *outcome = shop->outcome;
    struct recipe recipe = {order->variant,    &shop->profile,         &shop->calls,    &shop->reach,
                            order->has_report, may_enable_traps(shop), order->fallback, order->serial};
    if (has_aliases())
        recipe.variant.settings[KNOB_CHECKS] = CHECKS_NONE;
    if (options.rehearse && !shop->is_cut && is_heavy(shop))
        cut_tree(shop);
    struct rehearsal rehearsal = {0};
    for (unsigned builds = 0; builds < MOST_BUILDS; builds++) {
        if (!clone_build(&shop->tree, &shop->plan, recipe, built, &outcome->why))
            return EVENT_REFUSED;
        outcome->known.variant = recipe.variant;
        if (!options.rehearse)
            return EVENT_DONE;
        enum verdict verdict = rehearse_built(shop, built, &rehearsal);
        if ((verdict == VERDICT_MATCHED && !bar_unreached(shop, &rehearsal, &built->clone)) ||
            (verdict == VERDICT_IMPOSSIBLE && shop->tree.cautious))
            return EVENT_DONE;
        arena_discard(&built->linked.block);
        if (verdict == VERDICT_MATCHED) {
            root_log(shop->function, "some vector code was not reached in rehearsal");
        } else if (verdict == VERDICT_MISSED) {
            root_log(shop->function, "the guards failed in rehearsal");
            if (!relax_guards(shop, &recipe.variant, built)) {
                outcome->why.reason = REASON_GUARDS_FAIL;
                return EVENT_REFUSED;
            }
        } else if (verdict == VERDICT_IMPOSSIBLE && !shop->is_cut) {
            cut_tree(shop);
        } else {
            if (verdict == VERDICT_DIFFERED)
                root_note(
                    shop->function, outcome->notes, "discarded a %s clone that differed in rehearsal (%s)",
                    shop->tree.cautious ? "cautious" : built->clone.variant, rehearsal.difference.detail);
            break;
        }
    }
    refuse(&outcome->why, REASON_DIFFERS, "%s", rehearsal.difference.detail);
    return shop->tree.cautious ? EVENT_REFUSED : EVENT_DIFFERED;
}

static enum life_event compile(struct workshop *shop)
{
    const struct order *order = shop->order;
    struct outcome *outcome = shop->outcome;
    struct built built;
    enum life_event event = build_trusted(shop, &built);
    if (event != EVENT_DONE)
        return event;
    outcome->known.hints.loop_budget = MAX(shop->calls.loop_budget, built.least_budget);
    outcome->clone = built.clone;
    outcome->clone.plan_hash = order->known.plan_hash;
    outcome->block = built.linked.block;
    outcome->traits = built.traits;
    if (built.clone.hash == order->rival_hash) {
        outcome->speed = 1;
    } else if (order->times_it && (order->rival || !shop->is_cut)) {
        struct calls timed = shop->calls;
        timed.cut = shop->is_cut ? CUT_OUTER : CUT_NONE;
        timed.loop_budget = outcome->known.hints.loop_budget;
        outcome->speed = rehearse_speed(&timed, &shop->plan, order->rival ? order->rival : timed.original,
                                        built.clone.entry);
        /* The processor learns the branches of a call that is repeated, so only a trial can tell. */
        bool unbranches =
            order->variant.settings[KNOB_BRANCHLESS] > order->known.variant.settings[KNOB_BRANCHLESS] &&
            timed.typical_ns < 100 * US;
        outcome->speed_is_rough =
            shop->is_cut || unbranches || (order->purpose == PURPOSE_SPECIALIZE && calls_are_short(&timed));
    }
    profilers_announce(&built.linked);
    return EVENT_DONE;
}

static enum life_event baseline(struct workshop *shop)
{
    if (!(shop->calls.original = shop->outcome->footing.built_loop = load_loop(shop, EFFORT_FULL)))
        return EVENT_REFUSED;
    if (!shop->calls.outran) {
        calls_measure(&shop->calls);
        note_call_time(shop);
    }
    struct trial_hints *hints = &shop->outcome->known.hints;
    hints->loop_budget = MAX(hints->loop_budget, shop->calls.loop_budget);
    return EVENT_DONE;
}

static enum life_event audit(struct workshop *shop)
{
    const struct order *order = shop->order;
    struct rehearsal rehearsal = {.calls = shop->calls,
                                  .entry = order->fallback,
                                  .chain = order->chain,
                                  .rounds_freely = order->rounds_freely};
    rehearsal.calls.loop_budget = MAX(shop->calls.loop_budget, order->known.hints.loop_budget);
    enum verdict verdict = rehearse_call(&rehearsal, shop->calls.list.items);
    if (verdict == VERDICT_DIFFERED)
        root_note(shop->function, shop->outcome->notes, "withdrew a clone that differed in an audit (%s)",
                  rehearsal.difference.detail);
    shop->outcome->why = rehearsal.difference;
    return verdict == VERDICT_DIFFERED  ? EVENT_DIFFERED
           : verdict == VERDICT_MATCHED ? EVENT_DONE
                                        : EVENT_SERVED;
}

void worker_do(const struct function *function, const struct roots *roots, const struct order *order,
               struct outcome *outcome)
{
    static enum life_event (*const jobs[STEP_COUNT])(struct workshop *) = {
        [STEP_VET] = vet,         [STEP_PREPARE] = prepare, [STEP_CAPTURE] = capture,
        [STEP_PROFILE] = profile, [STEP_COMPILE] = compile, [STEP_BASELINE] = baseline,
        [STEP_AUDIT] = audit};
    static struct workshop shop;
    shop.function = function;
    shop.roots = roots;
    shop.order = order;
    shop.outcome = outcome;
    *outcome = (struct outcome){.footing = order->footing, .known = order->known};
    if (order->step == STEP_KERNEL) {
        outcome->event = kernel_attempt(function, order, outcome);
        outcome->cpu_ns = process_cpu_ns(0);
        return;
    }
    if (order->step == STEP_UNIT) {
        path_list paths = heat_paths(roots, true);
        reserve_heap();
        outcome->event = unit_do(roots, &paths, order, outcome);
        outcome->cpu_ns += process_cpu_ns(0);
        free(paths.items);
        return;
    }
    outcome->event = jobs[order->step](&shop);
    if (order->has_cache && shop.closure && (order->step == STEP_PROFILE || order->step == STEP_COMPILE))
        outcome->clone.bindings.data =
            bindings_save(closure_bindings(shop.closure), &outcome->clone.bindings.size);
    else
        outcome->clone.object.size = 0;
    outcome->cpu_ns = process_cpu_ns(0) + calls_cpu_ns(&shop.calls);
}
