#include "specializer/driver/admission.h"

#include "common/base/options.h"
#include "specializer/cache/cache.h"
#include "specializer/codegen/profilers.h"
#include "specializer/passes/optimize.h"
#include "specializer/replay/ledger.h"
#include "specializer/verify/rehearsal.h"
#include "specializer/verify/trial.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* Each time that a loop returns, the original runs one iteration. The clone then runs this long, and this
   many times as long. */
enum { LOOP_RETURN_NS = 2 * MS, LOOP_RETURN_RATIO = 200 };

uint64_t patience_ns(const struct worker *worker)
{
    uint64_t call = MAX((uint64_t)worker->root->call_ns, worker->calls.typical_ns);
    return options.eager ? 20 * MS
                         : MIN(100 * (uint64_t)MS + 4 * call + program_age_ns() / 20, 5 * (uint64_t)SECOND);
}

bool compile_original_loop(struct worker *worker, enum effort effort)
{
    LLVMValueRef copy = bridge_copy_function(closure_root(worker->tree.closure), NULL, 0);
    ir_rename(copy, "autojit.original");
    if (effort == EFFORT_FULL)
        optimize_as_built(copy);
    struct linked linked;
    bool built = compile_and_link(worker->tree.closure, &copy, 1, effort, NULL, &linked, &worker->why);
    worker->calls.original = built ? linked_address(&linked, ir_name(copy)) : 0;
    worker->root->original_loop = effort == EFFORT_FULL ? worker->calls.original : 0;
    LLVMDeleteFunction(copy);
    return built;
}

static void log_clone(const struct root *root, const struct clone *clone)
{
    char *guards = format("%s", clone->guards);
    for (char *end = guards; (end = strchr(end, '\n'));)
        *end = end[1] == '\n' ? '|' : end[1] ? ';' : '\0';
    root_log(root, "live (%s, compiled in %.0f ms): %s", clone->variant, (double)clone->compile_ns / MS,
             *guards ? guards : "no values");
    free(guards);
}

static void set_loop_budget(const struct clone *clone, uint64_t budget)
{
    app_write(clone->tallies + offsetof(struct tallies, loop_budget), &budget, sizeof budget);
}

/* Where no calls come for a trial, the captured ones decide. A short call's timing says little, and a ledger
   means that the author asked for the clone. */
static enum trial_result judge(struct worker *worker, struct trial *trial)
{
    bool is_wanted = worker->root->ledger.entry && !worker->replaced;
    enum trial_result result =
        app_is_waiting() ? TRIAL_UNDECIDED : trial_run(trial, &worker->calls, &worker->root->site);
    if (result == TRIAL_WON || !(app_is_waiting() || (is_wanted && result == TRIAL_UNDECIDED)))
        return result;
    double speed =
        rehearse_speed(&worker->calls, &worker->plan, trial->targets[ARM_BEFORE], trial->targets[ARM_AFTER]);
    root_log(worker->root, "no calls for a trial; %.2f times as fast in rehearsal", speed);
    bool is_unclear = speed == 0 || calls_are_short(&worker->calls);
    return (is_wanted ? is_unclear || speed > 1 / REHEARSED_GAIN : speed > REHEARSED_GAIN) ? TRIAL_WON
                                                                                           : TRIAL_LOST;
}

bool try_clone(struct worker *worker, struct built *built)
{
    struct root *root = worker->root;
    const struct clone *incumbent = root_head(root);
    profilers_announce(&built->linked, LLVMGetBufferStart(built->object), LLVMGetBufferSize(built->object));
    struct clone *clone = root_add_clone(root, &built->clone);
    if (!clone)
        return false;
    log_clone(root, clone);
    (void)!write(worker->job->news_fd, "", 1);

    if (worker->harness.is_loop && !root->original_loop) {
        /* A likely winner need not wait for its rival to be compiled. */
        set_loop_budget(clone, (worker->calls.typical_is_exact ? 256 : 4) * worker->calls.loop_budget);
        if (worker->plan.promise >= GOOD_ODDS || !options.trial || options.eager)
            site_divert(&root->site, clone->entry);
        if (!compile_original_loop(worker, EFFORT_FULL)) {
            clone_withdraw(clone);
            return false;
        }
        worker->calls.typical_ns = 0;
        calls_measure(&worker->calls);
        root->call_ns = (double)worker->calls.typical_ns / (double)worker->calls.loop_budget;
    }
    /* A loop that no clone takes is not timed, so a new phase is measured against the original. */
    bool against_clone = incumbent && (worker->replaced || !(worker->harness.is_loop || root->ledger.entry));
    struct trial trial = {
        .targets = {against_clone ? incumbent->entry : worker->calls.original, clone->entry},
        .adds_stub = !incumbent,
        .dominates = worker->job->heat >= MUCH_HEAT,
        .patience_ns = patience_ns(worker)};
    if (options.trial && !options.eager) {
        enum trial_result result = judge(worker, &trial);
        worker->job->roots->harm_ns += trial.lost_ns;
        clone->before = trial.costs[ARM_BEFORE];
        clone->after = trial.costs[ARM_AFTER];
        if (clone->after.ns > 0)
            root_log(root, "trial %s: %.1f ns before, %.1f ns after", result == TRIAL_WON ? "won" : "lost",
                     clone->before.ns, clone->after.ns);
        if (result != TRIAL_WON) {
            clone_withdraw(clone);
            struct tallies tallies = {0};
            app_read(clone->tallies, &tallies, sizeof tallies);
            struct tally tally = tallies_sum(&tallies);
            bool outdated = (double)(tally.misses + tally.exits) > trial.calls / 4;
            if (outdated && !worker->tuning && root->probes <= options.max_probes)
                root->task = TASK_SPECIALIZE;
            return refuse(&worker->why,
                          outdated               ? REASON_GUARDS_FAIL
                          : result == TRIAL_LOST ? REASON_NOT_FASTER
                                                 : REASON_NOT_CALLED,
                          "%s", "");
        }
    }
    if (worker->harness.is_loop)
        set_loop_budget(clone, 1 + (uint64_t)(MAX(LOOP_RETURN_NS, LOOP_RETURN_RATIO * root->call_ns) /
                                              MAX(clone->after.ns, 0.1)));
    const struct clone *predecessor = worker->replaced;
    if (worker->replaced) {
        /* The report compares a tuned clone with the original too. */
        double gain = clone->before.ns / clone->after.ns;
        clone->before = worker->replaced->before;
        clone->before.ns *= gain > 0 ? clone->after.ns * gain / worker->replaced->after.ns : 1;
        clone_withdraw(worker->replaced);
    }
    worker->replaced = worker->tuning ? clone : NULL;
    for (struct clone *older = root->clones; root->ledger.entry && older < clone; older++)
        if (!older->cached)
            clone_withdraw(older);
    cache_keep(clone, predecessor, built, worker->tree.closure);
    root->hash = built->hash;
    root->traits = built->traits;
    root->variant = worker->recipe.variant;
    site_settle(&root->site, clone->entry);
    return true;
}
