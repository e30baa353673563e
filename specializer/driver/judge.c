#include "specializer/driver/judge.h"

#include "common/base/options.h"
#include "specializer/driver/heat.h"
#include "specializer/driver/install.h"
#include "specializer/model/tunables.h"

#include <sys/param.h>

enum { LEDGER_PATIENCE_NS = 100 * MS, HARNESS_NS = 10 };

static uint64_t loop_budget(const struct root *root)
{
    return root->function->loop ? root->known.hints.loop_budget : 1;
}

void judge_open(struct root *root)
{
    struct candidate *candidate = &root->life->candidate;
    struct footing *footing = &root->footing;
    candidate->score = (struct score){0};
    candidate->result = options.trial && !options.eager ? TRIAL_UNDECIDED : TRIAL_WON;
    candidate->called_at_ns = now_ns();
    for (unsigned i = 0; i < MAX_COUNTERS; i++)
        candidate->clone->before.counters[i] = candidate->clone->after.counters[i] = -1;
    if (candidate->result)
        return;
    candidate->failures = candidate->batch_failures = install_read_tally(candidate->clone);
    candidate->rival_failures = candidate->rival ? install_read_tally(candidate->rival) : (struct tally){0};
    uint64_t original = root->function->loop ? footing->built_loop : footing->site.original;
    candidate->trial = (struct trial){
        .harness = &footing->harness,
        .setup = {.targets = {candidate->rival ? candidate->rival->entry : original, candidate->clone->entry},
                  .loop_budget = loop_budget(root),
                  .sizing = root->known.hints.sizing},
        .call_ns = root->known.call_ns * (double)loop_budget(root),
        .dominates = heat_of_root(root) >= MUCH_HEAT};
    site_divert(&footing->site, trial_arm(&candidate->trial));
}

static bool is_other_phase(struct root *root, const double ns[ARM_COUNT], double calls)
{
    struct candidate *candidate = &root->life->candidate;
    struct tally earlier = candidate->batch_failures,
                 now = candidate->batch_failures = install_read_tally(candidate->clone);
    uint64_t failures = now.misses - earlier.misses + now.exits - earlier.exits + now.strays - earlier.strays;
    return !root->listed &&
           verdict_awaits_phase(ns[ARM_BEFORE] / ns[ARM_AFTER], 2 * (double)failures / MAX(calls, 1),
                                (double)(now_ns() - root->life->since_ns), (double)program_age_ns());
}

static enum trial_result take_batch(struct root *root)
{
    struct candidate *candidate = &root->life->candidate;
    double ns[ARM_COUNT], calls = candidate->trial.calls, calls_at_batch = candidate->trial.calls_at_batch;
    bool has_batch = trial_take_batch(&candidate->trial, ns);
    if (candidate->trial.calls > calls)
        candidate->called_at_ns = now_ns();
    if (has_batch && !is_other_phase(root, ns, candidate->trial.calls - calls_at_batch))
        return verdict_add_batch(&candidate->score, ns[ARM_BEFORE], ns[ARM_AFTER],
                                 root_chain(root).count > 1 ? 0
                                 : root->function->loop     ? OSR_ENTRY_NS
                                                            : STUB_NS);
    if (!candidate->trial.is_paced && candidate->trial.calls * HARNESS_NS > DEAREST_TRIAL_NS)
        return TRIAL_LOST;
    /* A ledger means that the author asked for the clone, and may be waiting for it. */
    bool is_wanted = root->footing.ledger.entry && root->life->purpose == PURPOSE_SPECIALIZE;
    if (!root->footing.ledger.entry ||
        !(world.app_waits || (is_wanted && now_ns() - candidate->called_at_ns > LEDGER_PATIENCE_NS)))
        return TRIAL_UNDECIDED;
    root_log(root->function, "no calls for a trial; %.2f times as fast in rehearsal", candidate->speed);
    return verdict_without_calls(candidate->speed, candidate->speed_is_rough, is_wanted);
}

static double count_failures(struct clone *clone, struct tally earlier)
{
    struct tally tally = install_read_tally(clone);
    return (double)(tally.misses - earlier.misses + tally.exits - earlier.exits);
}

static void note_costs(struct root *root)
{
    struct candidate *candidate = &root->life->candidate;
    struct clone *clone = candidate->clone, *rival = candidate->rival;
    double budget = (double)loop_budget(root);
    clone->before.ns = verdict_median(candidate->score.before_ns, candidate->score.batches) / budget;
    clone->after.ns = clone->before.ns / verdict_median(candidate->score.gains, candidate->score.batches);
    root_log(root->function, "trial %s: %.1f ns before, %.1f ns after",
             candidate->result == TRIAL_WON ? "won" : "lost", clone->before.ns, clone->after.ns);
    double lost_ns =
        candidate->trial.calls * MAX((clone->after.ns - clone->before.ns) * budget / 2 + HARNESS_NS, 0);
    /* The median may come from a few long calls, which say nothing of the others. */
    lost_ns = MIN(lost_ns, (double)(now_ns() - root->life->since_ns) * world.budget.load *
                               MAX(heat_of_root(root), SOME_HEAT) / 4);
    world.budget.harm_ns += lost_ns / MAX(world.budget.load, 1);
    /* The report compares each clone with the original, also where its rival served calls in the trial. Half
       of the calls went to the rival first. */
    if (clone_speedup(rival) > 0) {
        double missed =
            MIN(count_failures(rival, candidate->rival_failures) / MAX(candidate->trial.calls / 2, 1), 1);
        double before_ns = clone->before.ns / (missed + (1 - missed) / clone_speedup(rival));
        clone->before = missed < 0.5 ? rival->before : clone->before;
        clone->before.ns = before_ns;
    } else if (candidate->result == TRIAL_WON) {
        clone->before.ns *= heat_absorbed_gain(&world.roots, root, clone);
    }
    clone->is_paced = candidate->trial.is_paced;
}

enum life_event judge_review(struct root *root, struct refusal *why)
{
    struct candidate *candidate = &root->life->candidate;
    struct clone *clone = candidate->clone;
    if (!candidate->result && !(candidate->result = take_batch(root)))
        return EVENT_NONE;
    if (candidate->score.batches) {
        struct cost costs[ARM_COUNT] = {clone->before, clone->after};
        bool is_counted = trial_count_events(&candidate->trial, costs);
        clone->before = costs[ARM_BEFORE];
        clone->after = costs[ARM_AFTER];
        if (!is_counted)
            return EVENT_NONE;
        note_costs(root);
    }
    if (candidate->result == TRIAL_LOST) {
        bool is_outdated = count_failures(clone, candidate->failures) > candidate->trial.calls / 4;
        install_withdraw(clone);
        refuse(why, is_outdated ? REASON_GUARDS_FAIL : REASON_NOT_FASTER, "%s", "");
        return is_outdated && root->life->purpose == PURPOSE_SPECIALIZE &&
                       root->known.probes <= options.max_probes
                   ? EVENT_CHANGED
                   : EVENT_REFUSED;
    }
    clone->loop_budget = verdict_loop_budget(root->known.call_ns, clone->after.ns, loop_budget(root));
    install_settle(root, clone, root->life->purpose == PURPOSE_TUNE ? candidate->rival : NULL);
    return EVENT_DONE;
}
