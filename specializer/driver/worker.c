/* The life of a root, top to bottom: lift, capture, probe, plan, compile, rehearse, try, and later tune. */
#include "specializer/driver/worker.h"

#include "common/base/options.h"
#include "specializer/cache/cache.h"
#include "specializer/codegen/compile.h"
#include "specializer/driver/admission.h"
#include "specializer/passes/optimize.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/replay/ledger.h"
#include "specializer/verify/rehearsal.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { MAX_GROWTH_ROUNDS = 6, TUNING_SLICE_NS = 500 * MS };
static const double HOPELESS = 0.7;

/* Rough prices: of a step, and of each IR instruction in it. */
enum { STEP_NS = 10 * MS, PROBING_NS = 20 * US, COMPILING_NS = 100 * US };
static const double GOOD_COVERAGE = 0.9;

/* With no idle core, a step that the budget cannot pay for waits. Good odds get credit for it. */
static bool can_afford(struct worker *worker, double price_ns, double credit_ns)
{
    struct root *root = worker->root;
    worker->spent_ns += MAX(price_ns - credit_ns, 0);
    root->price_ns = 0;
    if (!worker->job->thrifty || root->listed || worker->tuning ||
        worker->spent_ns <= MAX(worker->job->budget_ns, 0))
        return true;
    root->price_ns = worker->spent_ns;
    root->task = TASK_SPECIALIZE;
    root->probes--;
    return false;
}

/* A root that is not called at once is left for the supervisor to watch. */
static bool is_called(struct worker *worker)
{
    struct root *root = worker->root;
    root->task = TASK_NONE;
    if (!site_open_entry(&root->site, root->function->code, image_fd(root->function->image), &worker->why))
        return false;
    if (site_count(&root->site) < 0)
        return refuse(&worker->why, REASON_NO_PATCHING, "%s", "");
    uint64_t start = now_ns(), arrivals = 0, last_ns = start;
    double gap_ns = 0;
    /* The shortest gap between calls, since the application may have been off its core for the others. */
    for (unsigned looks = 0; looks < 2 && now_ns() - start < MS; looks += arrivals >= 2) {
        sleep_ns(20 * US);
        uint64_t more = site_arrivals(&root->site) - arrivals, now = now_ns();
        if (more) {
            gap_ns = MIN(gap_ns > 0 ? gap_ns : MS, (double)(now - last_ns) / (double)more);
            last_ns = now;
        }
        arrivals += more;
    }
    site_settle(&root->site, 0);
    root->task = arrivals < 2 ? TASK_WATCH : TASK_SPECIALIZE;
    root->call_ns = arrivals < 2 ? 0 : gap_ns * MAX(worker->job->heat, 0.01);
    /* Its caller is about to share its heat, and may leave it nothing to do. */
    bool waits = !root->listed && root->call_ns < TINY_CALL_NS && worker->job->has_new_caller;
    return root->task == TASK_SPECIALIZE && !waits;
}

static bool lift(struct worker *worker)
{
    struct root *root = worker->root;
    worker->tree = (struct tree){
        .closure = closure_open(root->function, &worker->why), .roots = worker->job->roots, .root = root};
    if (!worker->tree.closure) {
        root->task = TASK_NONE;
        return false;
    }
    if (root->task == TASK_VET && root->ledger.is_wanted) {
        root->task = TASK_NONE;
        compile_start(closure_module(worker->tree.closure));
        if (ledger_open(worker->tree.closure, root, &worker->why))
            cache_adopt(root);
        return false;
    }
    if (root->task == TASK_VET && !is_called(worker))
        return false;
    root->probes += root->task != TASK_TUNE;
    root->task = TASK_NONE;
    size_t size = ir_size(closure_root(worker->tree.closure));
    if (!can_afford(worker, STEP_NS + (double)size * PROBING_NS,
                    worker->job->heat >= MUCH_HEAT ? 2 * STEP_NS : 0))
        return false;
    compile_start(closure_module(worker->tree.closure));
    const struct clone *head = root_head(root);
    /* Behind a ledger, each clone has all the cases but the cached ones, so that one dispatch finds any. */
    uint64_t generic = root->ledger.entry ? root->ledger.entry : root->site.original;
    bool supersedes = worker->replaced || (head && root->ledger.entry && !head->cached);
    uint64_t fallback = !head ? generic : supersedes ? head->fallback : head->entry;
    worker->recipe = (struct recipe){root->variant, &worker->calls, worker->job->counts_hits, fallback};
    worker->calls =
        (struct calls){.harness = &worker->harness,
                       .code = root->function->code.start,
                       .original = root->function->loop ? root->original_loop : root->site.original};
    return (worker->calls.original || compile_original_loop(worker, EFFORT_QUICK)) &&
           harness_build(worker->tree.closure, generic, &worker->harness, &worker->why);
}

/* Calls that older clones take are no business of the new one. */
static bool drop_handled_calls(struct worker *worker)
{
    size_t kept = 0;
    bool chained = worker->recipe.fallback != worker->root->site.original && !worker->root->ledger.entry;
    FOR_LIST (call, worker->calls.list)
        if (!chained || !is_handled(&worker->calls, call, worker->root, worker->recipe.fallback))
            worker->calls.list.items[kept++] = *call;
    worker->calls.list.count = kept;
    return kept > 0;
}

/* A few are needed to tell sets of values, or a property, from chance. */
static unsigned count_neighbours(const struct root *root)
{
    enum { LEAST = 9, USUAL = 24, SPAN_NS = 300 * US, LONG_CALL_NS = 100 * US };
    if (root->call_ns >= LONG_CALL_NS)
        return 0;
    bool is_thorough = root->listed && !options.eager;
    double most = is_thorough ? RING_RECORDS - 1 : USUAL, span_ns = is_thorough ? 4 * MS : SPAN_NS;
    return (unsigned)MAX(LEAST, MIN(span_ns / MAX(root->call_ns, 1), most));
}

static bool capture(struct worker *worker)
{
    struct root *root = worker->root;
    /* Values that have changed once may go round in a cycle, which a longer look can show. */
    bool is_wary = root->probes > 1 && !worker->tuning && !options.eager;
    struct capture how = {.moments = options.eager || root->call_ns > 20 * MS ? 2
                                     : is_wary                                ? 6
                                                                              : 3,
                          .neighbours = count_neighbours(root),
                          .spacing_ns = MIN(program_age_ns() / (is_wary ? 16 : 64), 8 * (uint64_t)MS),
                          .patience_ns = patience_ns(worker)};
    bool captured = root->ledger.entry ? ledger_capture(&worker->calls, root, how)
                                       : calls_capture(&worker->calls, &root->site, how);
    worker->job->roots->harm_ns += (double)worker->calls.held_ns;
    if (!captured && !root->ledger.entry && !worker->tuning && app_is_waiting()) {
        root->task = TASK_SPECIALIZE;
        root->probes--;
        return false;
    }
    if (!captured)
        return refuse(&worker->why, REASON_NOT_CALLED, "%s", "");
    root->call_ns = MAX(root->call_ns * !worker->calls.typical_is_exact,
                        (double)worker->calls.typical_ns / (double)worker->calls.loop_budget);
    worker->calls.typical_ns = MAX((uint64_t)root->call_ns, worker->calls.typical_ns);
    worker->tree.cautious = root->cautious || (options.rehearse && !worker->calls.can_run);
    return drop_handled_calls(worker);
}

static bool make_plan(struct worker *worker)
{
    struct root *root = worker->root;
    if (!tree_plant(&worker->tree, &worker->why))
        return false;
    uint64_t limit_ns =
        worker->root->listed ? 400 * MS : MIN(12 * (uint64_t)MS + program_age_ns() / 50, 200 * (uint64_t)MS);
    for (unsigned round = 1;; round++) {
        if (!probe(worker->tree.closure, worker->tree.function, &worker->calls, limit_ns, &worker->profile,
                   &worker->why))
            return false;
        bool grown = round < MAX_GROWTH_ROUNDS && tree_grow(&worker->tree, &worker->profile);
        if (!fusion_apply(&worker->tree, &worker->calls, grown) && !grown)
            break;
        profile_clear(&worker->profile);
    }
    profile_annotate(&worker->profile);
    worker->tree.cautious |= floats_are_watched(worker->tree.function);
    struct plan_options how = {.at_once = options.eager || worker->root->listed,
                               .doubts_tables = !options.eager && !root->ledger.entry,
                               .no_values = root->probes > options.max_probes,
                               .max_cases = worker->root->listed ? MAX_LISTED_CASES : options.max_cases,
                               .rule = ledger_rule(root)};
    root->history.round += !worker->tuning;
    struct history history = root->history;
    plan_make(&worker->plan, &worker->profile, how, worker->tuning ? &history : &root->history);
    if (!worker->plan.has_major_fact && !worker->tuning)
        worker->recipe.variant = variant_without_facts();
    root->ledger.is_full = worker->plan.cases.count == MAX_LISTED_CASES;
    return true;
}

static bool has_loop(LLVMValueRef function)
{
    size_t count;
    struct flow *flow = flow_open(function);
    flow_loops(flow, &count);
    flow_close(flow);
    return count > 0;
}

/* With no stable value, the host's instructions, the profile and inlining may still pay. */
static bool is_worth_compiling(struct worker *worker)
{
    bool has_scope = *worker->tree.inlined || has_loop(worker->tree.function);
    if (worker->root->listed || options.eager || worker->tuning || (has_scope && !worker->job->thrifty))
        return true;
    if (!worker->plan.has_major_fact)
        return refuse(&worker->why, REASON_NOTHING_STABLE, "%s", "");
    /* In a tiny call, branches that were predicted anyway do not pay for the jump to a clone. */
    return has_scope || worker->plan.promise > 0 || worker->calls.typical_ns > TINY_CALL_NS ||
           refuse(&worker->why, REASON_TOO_SHORT, "%s", "");
}

static bool can_afford_compiling(struct worker *worker)
{
    double heat = worker->job->heat;
    bool sheds_calls = *worker->tree.inlined && heat >= 2 * MUCH_HEAT && !worker->root->function->loop;
    bool good_odds =
        (worker->plan.promise * heat >= GOOD_ODDS || sheds_calls) && worker->plan.coverage >= GOOD_COVERAGE;
    return can_afford(worker, STEP_NS + (double)ir_size(worker->tree.function) * COMPILING_NS,
                      good_odds ? 9 * STEP_NS : 0);
}

/* Falls back on checks that cannot fail for no reason. */
static bool relax_guards(struct worker *worker, const struct built *built)
{
    worker->recipe.variant.settings[KNOB_CHECKS] = built->gates_nests ? CHECKS_AT_ENTRY : CHECKS_NONE;
    if (built->gates_nests || built->checks_overlap)
        return true;
    bool relaxed = false;
    FOR_LIST (facts, worker->plan.cases)
        FOR_LIST (fact, facts->facts)
            if (fact->placement != NOWHERE && !LLVMIsAArgument(fact->point.value)) {
                fact_demote(fact);
                relaxed = true;
            }
    return relaxed;
}

/* A clone comes out of here only if it matched the original, or if it is cautious and could not be checked.
 */
static bool build_trusted(struct worker *worker, struct built *built)
{
    /* A fusion rule is its author's promise; the fused code allocates otherwise than the original. */
    struct calls rehearsed = worker->calls;
    rehearsed.original = worker->tree.fusion.reference ? worker->tree.fusion.reference : rehearsed.original;
    for (;;) {
        if (!clone_build(&worker->tree, &worker->plan, worker->recipe, built, &worker->why))
            return false;
        enum verdict verdict = options.rehearse
                                   ? rehearse(&rehearsed, &worker->plan, &built->clone, &worker->why)
                                   : VERDICT_MATCHED;
        if (verdict == VERDICT_MATCHED || (verdict == VERDICT_IMPOSSIBLE && worker->tree.cautious))
            return true;
        arena_discard(&built->linked.block);
        if (verdict == VERDICT_MISSED) {
            root_log(worker->root, "the guards failed in rehearsal");
            if (relax_guards(worker, built))
                continue;
            return refuse(&worker->why, REASON_GUARDS_FAIL, "%s", "");
        }
        if (verdict == VERDICT_DIFFERED)
            root_note(worker->root, "discarded a %s clone that differed in rehearsal (%s)",
                      worker->tree.cautious ? "cautious" : built->clone.variant, worker->why.detail);
        if (!worker->tree.cautious && !worker->tuning) {
            worker->root->cautious = true;
            worker->root->task = TASK_SPECIALIZE;
            worker->root->probes--;
            worker->why = (struct refusal){0};
        }
        return false;
    }
}

static void specialize(struct worker *worker)
{
    struct root *root = worker->root;
    struct built built;
    if (!build_trusted(worker, &built))
        return;
    /* A trial of a long call is dear, so one that is sure to be lost is not held. */
    bool hopeless = false;
    if (options.trial && !options.eager && worker->calls.typical_ns > MS &&
        worker->calls.typical_ns < 20 * MS && !worker->harness.is_loop) {
        double speed =
            rehearse_speed(&worker->calls, &worker->plan, worker->calls.original, built.clone.entry);
        hopeless = speed > 0 && speed < HOPELESS && !refuse(&worker->why, REASON_NOT_FASTER, "in rehearsal");
    }
    bool won = !hopeless && try_clone(worker, &built);
    /* Another variant may win where the first guess lost. */
    bool has_hope = worker->why.reason == REASON_NOT_FASTER && !root_head(root) &&
                    worker->plan.has_major_fact && worker->job->heat >= MUCH_HEAT;
    if ((won || has_hope) && options.tune && !options.eager && !worker->tree.cautious) {
        root->traits = built.traits;
        root->task = TASK_TUNE;
        root->next_variant = 0;
    }
}

/* Tries one knob after another, keeping each change that helps. */
static void tune(struct worker *worker)
{
    struct root *root = worker->root;
    uint64_t deadline = now_ns() + TUNING_SLICE_NS;
    while (variant_change(root->variant, root->next_variant, &worker->recipe.variant)) {
        if (now_ns() > deadline || worker->job->roots->has_queue) {
            root->task = TASK_TUNE;
            return;
        }
        struct built built;
        if (!variant_may_matter(root->next_variant++, root->variant, root->traits) ||
            !build_trusted(worker, &built))
            continue;
        double speed = built.hash == root->hash ? 1
                                                : rehearse_speed(&worker->calls, &worker->plan,
                                                                 worker->replaced ? worker->replaced->entry
                                                                                  : worker->calls.original,
                                                                 built.clone.entry);
        root_log(root, "variant %s: %.2f times as fast in rehearsal", built.clone.variant, speed);
        /* The processor learns the branches of a call that is repeated, so only a trial can tell. */
        bool unclear =
            worker->recipe.variant.settings[KNOB_BRANCHLESS] > root->variant.settings[KNOB_BRANCHLESS] &&
            built.hash != root->hash && worker->calls.typical_ns < 100 * US;
        if (speed < (unclear ? HOPELESS : REHEARSED_GAIN)) {
            arena_discard(&built.linked.block);
        } else if (try_clone(worker, &built)) {
            cache_save(root, TASK_TUNE, NULL);
        } else {
            site_settle(&root->site, root->site.settled);
        }
    }
}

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

void work(const struct job *job)
{
    struct root *root = job->root;
    reserve_heap();
    cache_claim(root);
    if (cache_adopt(root))
        return;
    struct worker worker = {.job = job,
                            .root = root,
                            .tuning = root->task == TASK_TUNE,
                            .replaced = root->task == TASK_TUNE ? root_head(root) : NULL};
    if (lift(&worker) && capture(&worker) && make_plan(&worker) && is_worth_compiling(&worker) &&
        can_afford_compiling(&worker))
        (worker.tuning ? tune : specialize)(&worker);
    root_conclude(root, &worker.why);
    cache_save(root, root->task, worker.tree.closure);
}
