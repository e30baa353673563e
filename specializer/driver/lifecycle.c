#include "specializer/driver/lifecycle.h"

#include "common/base/options.h"
#include "specializer/cache/cache.h"
#include "specializer/driver/heat.h"
#include "specializer/driver/install.h"
#include "specializer/driver/judge.h"
#include "specializer/driver/placement.h"
#include "specializer/driver/pool.h"
#include "specializer/driver/unit_life.h"
#include "specializer/driver/watch.h"
#include "specializer/model/tunables.h"
#include "specializer/replay/ledger.h"

#include <stdlib.h>
#include <sys/param.h>

#define ANY_STEP STEP_COUNT

/* The first row that fits counts. */
static const struct {
    enum step from;
    enum life_event event;
    enum step to;
} transitions[] = {
    /* From a hot function to a live clone. */
    {STEP_VET, EVENT_DONE, STEP_WATCH},
    {STEP_WATCH, EVENT_DONE, STEP_PREPARE},
    {STEP_PREPARE, EVENT_DONE, STEP_CAPTURE},
    {STEP_CAPTURE, EVENT_DONE, STEP_PROFILE},
    {STEP_PROFILE, EVENT_DONE, STEP_COMPILE},
    {STEP_COMPILE, EVENT_DONE, STEP_TRY},
    {STEP_COMPILE, EVENT_NO_RIVAL, STEP_BASELINE},
    {STEP_BASELINE, EVENT_DONE, STEP_TRY},
    {STEP_TRY, EVENT_DONE, STEP_REST},
    /* Steps back within an attempt. */
    {STEP_PROFILE, EVENT_UNSURE, STEP_CAPTURE},
    {STEP_COMPILE, EVENT_DIFFERED, STEP_PROFILE},
    {ANY_STEP, EVENT_NOT_CALLED, STEP_WATCH},
    /* What wakes it again. */
    {STEP_REST, EVENT_TUNE, STEP_COMPILE},
    {STEP_REST, EVENT_RETRY, STEP_TRY},
    {STEP_REST, EVENT_RECAPTURE, STEP_PREPARE},
    {ANY_STEP, EVENT_CHANGED, STEP_PREPARE},
    {STEP_CAPTURE, EVENT_AUDIT, STEP_AUDIT},
    {STEP_AUDIT, EVENT_DONE, STEP_REST},
    {STEP_AUDIT, EVENT_DIFFERED, STEP_PREPARE},
    /* The ways out. */
    {ANY_STEP, EVENT_REFUSED, STEP_REST},
    {ANY_STEP, EVENT_SERVED, STEP_REST},
    {ANY_STEP, EVENT_JOINED, STEP_IN_UNIT},
    {ANY_STEP, EVENT_UNLOADED, STEP_GONE},
};

static enum step next_step(enum step from, enum life_event event)
{
    for (size_t i = 0; i < COUNT_OF(transitions); i++)
        if ((transitions[i].from == from || transitions[i].from == ANY_STEP) && transitions[i].event == event)
            return transitions[i].to;
    abort();
}

bool life_is_active(const struct root *root)
{
    const struct life *life = root->life;
    uint64_t armed_at_ns = root->step == STEP_TRY ? life->candidate.called_at_ns : life->since_ns;
    bool is_armed = root->step == STEP_CAPTURE || root->step == STEP_TRY || root->step == STEP_WATCH;
    double patience_ns =
        root->step == STEP_WATCH ? (double)SETTLING_NS : (double)LONG_WAIT_NS + 4 * root->known.call_ns;
    return life->purpose == PURPOSE_SPECIALIZE &&
           (step_is_job(root->step) || (is_armed && (double)(now_ns() - armed_at_ns) < patience_ns));
}

/* Entering a step */

static void stop_worker(struct root *root)
{
    struct life *life = root->life;
    if (!life->worker)
        return;
    if (root->footing.harness.data)
        app_release(HARNESS_FIELD(&root->footing.harness, hold));
    pool_stop(life->worker);
    cache_release(root);
    life->worker = NULL;
    life->has_profile = false;
}

/* The live clone that a new one takes the place of: in tuning, and behind a ledger. */
static struct clone *superseded(const struct root *root)
{
    struct clone *head = root_head(root);
    enum purpose purpose = root->life->purpose;
    return head && (purpose == PURPOSE_TUNE ||
                    (purpose == PURPOSE_SPECIALIZE && root->footing.ledger.entry && !head->cached))
               ? head
               : NULL;
}

enum seat lifecycle_seat(void)
{
    return !budget_idle_cores(&world.budget) ? SEAT_BUSY_CORE
           : placement_shares_core()         ? SEAT_SIBLING
                                             : SEAT_IDLE_CORE;
}

static void send_order(struct root *root)
{
    struct life *life = root->life;
    const struct clone *head = root_head(root), *old = superseded(root);
    bool is_tuning = life->purpose == PURPOSE_TUNE;
    /* A trial of a long call is dear, so one that is sure to be lost is not held. */
    bool is_long = options.trial && !options.eager && !root->function->loop && root->known.call_ns > MS;
    struct order order = {.step = root->step,
                          .purpose = life->purpose,
                          .footing = root->footing,
                          .known = root->known,
                          .listed = root->listed,
                          .has_report = world.report,
                          .has_cache = cache_is_open(),
                          .capture = choice_capture((struct capture_case){
                              life->purpose, &root->known, root->listed, options.eager, life->seeks_cycle,
                              world.has_queue, (double)program_age_ns()}),
                          .variant = life->candidate.variant,
                          .chain = root_chain(root),
                          .fallback = old    ? old->fallback
                                      : head ? head->entry
                                             : footing_generic(&root->footing),
                          .rival = is_tuning && head ? head->entry : 0,
                          .rival_hash = is_tuning && root->clones.count
                                            ? (head ? head : root->clones.items[root->clones.count - 1])->hash
                                            : 0,
                          .serial = root->clones.count + 1,
                          .compile_ns = CASES_NS + (uint64_t)root->cpu_ns,
                          .growth = root->listed ? TREE_LIMIT : budget_growth(&world.budget, root->cpu_ns),
                          .times_it = is_tuning || is_long || root->footing.ledger.entry,
                          .rounds_freely = head && head->rounds_freely};
    order.chain.count -= old != NULL;
    life->worker->seat = lifecycle_seat();
    pool_order(life->worker, &order);
}

static void enter_capture(struct root *root)
{
    struct footing *footing = &root->footing;
    uint64_t onward = footing->site.settled ? footing->site.settled : footing->site.original;
    app_write(HARNESS_FIELD(&footing->harness, onward), &onward, sizeof onward);
    site_divert(&footing->site, footing->harness.watch);
    send_order(root);
}

static void enter_rest(struct root *root, const struct refusal *why, bool has_won)
{
    struct life *life = root->life;
    install_conclude(root, why);
    if (life->purpose != PURPOSE_AUDIT && life->worker)
        cache_save(root, life->grounds);
    cache_release(root);
    life->failed_at_ns = program_age_ns();
    if (life->purpose == PURPOSE_SPECIALIZE)
        life->vain_at_ns = root_head(root) && !has_won ? life->failed_at_ns : 0;
    if (!root->known.is_tuning || !life->has_profile)
        stop_worker(root);
}

void lifecycle_fire(struct root *root, enum life_event event, const struct refusal *why)
{
    static const struct refusal none;
    struct life *life = root->life;
    enum step from = root->step, to = next_step(from, event);
    watch_stop(root);
    if (life->worker && life->worker->is_busy)
        stop_worker(root);
    if (from == STEP_CAPTURE)
        site_settle(&root->footing.site, root->footing.site.settled);
    /* A clone that leaves its trial in any other way has not earned its place. */
    if ((from == STEP_TRY || from == STEP_BASELINE) && event != EVENT_DONE)
        install_withdraw(life->candidate.clone);
    root->step = to;
    life->since_ns = now_ns();
    if (to == STEP_PREPARE && event != EVENT_RECAPTURE) {
        life->purpose = PURPOSE_SPECIALIZE;
        root->known.is_tuning = false;
    }
    if (to == STEP_PREPARE)
        life->has_profile = life->seeks_cycle = false;
    if (to == STEP_WATCH && from != STEP_VET)
        stop_worker(root);
    if (to == STEP_GONE || to == STEP_IN_UNIT) {
        stop_worker(root);
        root->footing.ledger.entry = 0;
        root->known.is_tuning = false;
        life->candidate.clone = NULL;
        install_withdraw_all(root);
    }
    if (to == STEP_CAPTURE)
        enter_capture(root);
    else if (to == STEP_TRY)
        judge_open(root);
    else if (to == STEP_REST)
        enter_rest(root, why ? why : &none, from == STEP_TRY && event == EVENT_DONE);
    else if (why)
        install_conclude(root, why);
}

/* Outcomes */

/* An attempt ends for want of calls or of a worker. With a clone or a ledger in place, nothing needs
 * watching. */
static void give_up(struct root *root)
{
    bool rests = root_head(root) || root->footing.ledger.entry || root->life->purpose != PURPOSE_SPECIALIZE;
    struct refusal why = {root->clones.count           ? REASON_NONE
                          : root->step == STEP_CAPTURE ? REASON_NOT_CALLED
                                                       : root->why.reason,
                          ""};
    stop_worker(root);
    lifecycle_fire(root, rests ? EVENT_SERVED : EVENT_NOT_CALLED, root->footing.ledger.entry ? NULL : &why);
}

static bool choose_variant(struct root *root)
{
    struct knowledge *known = &root->known;
    root->life->candidate.variant = known->variant;
    return known->is_tuning =
               variant_next(&root->life->candidate.variant, known->traits, &known->next_variant);
}

static enum life_event take_profile(struct root *root, const struct outcome *outcome, struct refusal *why)
{
    struct life *life = root->life;
    life->prospect = outcome->prospect;
    life->has_profile = true;
    if (life->purpose == PURPOSE_TUNE)
        return choose_variant(root) ? EVENT_DONE : EVENT_SERVED;
    bool has_idle_core = budget_idle_cores(&world.budget);
    if (life->prospect.may_cycle && !life->seeks_cycle && !root->listed && heat_of_root(root) >= SOME_HEAT &&
        (has_idle_core || budget_left_ns(&world.budget) >= LOOK_CREDIT_NS) && root->known.call_ns < MS) {
        life->seeks_cycle = true;
        return EVENT_UNSURE;
    }
    root->known.history = outcome->known.history;
    memcpy(root->values, outcome->values, sizeof root->values);
    /* Without facts, its build has unrolled what was worth it. */
    life->candidate.variant = life->prospect.has_major_fact
                                  ? root->known.variant
                                  : (struct variant){.settings[KNOB_UNROLL] = UNROLL_LESS};
    /* If the values are those of the clone that has just failed, it was the gate's other checks that did. */
    const struct clone *last = root->clones.count ? root->clones.items[root->clones.count - 1] : NULL;
    bool repeats =
        last && last->withdrawn_at_ns && last->plan_hash == root->known.plan_hash && life->has_failed_trial;
    if (repeats && root_head(root))
        return EVENT_SERVED;
    if (repeats)
        life->candidate.variant.settings[KNOB_CHECKS] = CHECKS_NONE;
    why->reason =
        root->listed ? REASON_NONE : choice_compile(life->prospect, root->known.call_ns, has_idle_core);
    world.budget.poor_attempts += !why->reason ? 0 : life->prospect.interprets ? POOR_ATTEMPTS : 1;
    return why->reason ? EVENT_REFUSED : EVENT_DONE;
}

/* Without its callees. */
static double own_ns(const struct root *root)
{
    return root->cpu_ns + (root->function->loop ? heat_own_ns(function_at(root->function->code.start)) : 0);
}

/* Tuning goes on from a clone that has won, and from a first guess that has lost although it had promise. A
 * root whose heat is its callees' leaves the turn to them. */
static void end_trial(struct root *root, bool won)
{
    struct life *life = root->life;
    struct knowledge *known = &root->known;
    bool has_hope =
        !root_head(root) && (life->prospect.has_major_fact || life->prospect.promise >= GOOD_ODDS) &&
        heat_of_root(root) >= MUCH_HEAT && own_ns(root) >= 2 * MUCH_HEAT * heat_all_ns() * heat_of_root(root);
    bool is_first = life->purpose == PURPOSE_SPECIALIZE;
    if (!won && !(is_first && has_hope))
        return;
    known->variant = life->candidate.variant;
    known->traits = life->candidate.traits;
    if (is_first && known->traits & HAS_LANES && !(won && clone_speedup(life->candidate.clone) >= GREAT_GAIN))
        known->traits |= WEAK_LANES;
    known->next_variant = is_first ? 0 : known->next_variant;
    known->is_tuning = options.tune && !options.eager && !known->cautious;
}

static enum life_event take_clone(struct root *root, const struct outcome *outcome, struct refusal *why)
{
    struct life *life = root->life;
    struct candidate *candidate = &life->candidate;
    bool is_variant = life->purpose == PURPOSE_TUNE, is_loop = root->function->loop;
    *candidate = (struct candidate){.variant = outcome->known.variant,
                                    .traits = outcome->traits * !outcome->clone.cautious,
                                    .speed = outcome->speed,
                                    .speed_is_rough = outcome->speed_is_rough};
    if (is_variant)
        root_log(root->function, "variant %s: %.2f times as fast in rehearsal", outcome->clone.variant,
                 outcome->speed);
    if ((is_variant || !root->footing.ledger.entry) &&
        !verdict_deserves_trial(outcome->speed, outcome->speed_is_rough, is_variant)) {
        arena_discard(&outcome->block);
        end_trial(root, false);
        refuse(why, REASON_NOT_FASTER, "in rehearsal");
        return EVENT_REFUSED;
    }
    /* A loop that no clone takes is not timed, so a new phase is measured against the original. */
    candidate->rival = is_variant || !(is_loop || root->footing.ledger.entry) ? root_head(root) : NULL;
    candidate->clone = install_add(root, &outcome->clone);
    if (!is_loop || root->footing.built_loop || !options.trial || options.eager)
        return EVENT_DONE;
    /* A likely winner need not wait for its rival to be compiled. */
    install_set_loop_budget(candidate->clone, (root->known.call_ns < HEAVY_ITERATION_NS ? 256 : 4) *
                                                  root->known.hints.loop_budget);
    if (life->prospect.promise >= GOOD_ODDS)
        site_divert(&root->footing.site, candidate->clone->entry);
    return EVENT_NO_RIVAL;
}

static enum life_event take_difference(struct root *root)
{
    if (root->life->purpose == PURPOSE_TUNE)
        return EVENT_SERVED;
    bool was_cautious = root->known.cautious;
    root->known.cautious = true;
    if (root->step == STEP_COMPILE)
        return EVENT_DIFFERED;
    install_withdraw_all(root);
    cache_forget(root);
    return was_cautious ? EVENT_REFUSED : EVENT_DIFFERED;
}

static void adopt(struct root *root, const struct outcome *outcome)
{
    struct life *life = root->life;
    struct knowledge known = outcome->known;
    /* These two count only once the plan and the clone do. */
    known.history = root->known.history;
    known.variant = root->known.variant;
    root->known = known;
    root->footing = outcome->footing;
    char *notes = format("%s", outcome->notes), *rest = notes;
    for (const char *line; (line = strsep(&rest, "\n")) && *line; world.has_news = true)
        add_line(root->notes, sizeof root->notes, line);
    free(notes);
    if (outcome->clone.bindings.size) {
        size_t size = outcome->clone.bindings.size;
        life->grounds = (struct bytes){
            memcpy(reallocate((void *)life->grounds.data, size, 1), outcome->clone.bindings.data, size),
            size};
    }
    world.budget.harm_ns += (double)outcome->held_ns;
}

static void take_outcome(struct root *root, const struct outcome *outcome)
{
    struct life *life = root->life;
    struct refusal why = outcome->why;
    enum life_event event = outcome->event;
    adopt(root, outcome);
    if (event == EVENT_NOT_CALLED) {
        give_up(root);
        return;
    }
    if (event == EVENT_DIFFERED)
        event = take_difference(root);
    else if (event == EVENT_DONE && root->step == STEP_CAPTURE && life->purpose == PURPOSE_AUDIT)
        event = EVENT_AUDIT;
    else if (event == EVENT_DONE && root->step == STEP_CAPTURE)
        root->known.probes += life->purpose == PURPOSE_SPECIALIZE && !life->seeks_cycle;
    else if (event == EVENT_DONE && root->step == STEP_PROFILE)
        event = take_profile(root, outcome, &why);
    else if (event == EVENT_DONE && root->step == STEP_COMPILE)
        event = take_clone(root, outcome, &why);
    else if (event == EVENT_DONE && root->step == STEP_AUDIT)
        root_head(root)->audits++;
    if (!life->worker->pid ||
        (life->purpose == PURPOSE_TUNE && root->step != STEP_COMPILE && event != EVENT_DONE))
        root->known.is_tuning = life->has_profile = false;
    lifecycle_fire(root, event, event == EVENT_REFUSED || root->step == STEP_AUDIT ? &why : NULL);
}

static void review_worker(struct root *root)
{
    struct worker *worker = root->life->worker;
    uint64_t cpu_ns, waited_ns = now_ns() - worker->since_ns;
    bool was_busy = worker->is_busy;
    const struct outcome *outcome = pool_collect(worker, &cpu_ns);
    if (outcome)
        budget_charge(&world.budget, (double)cpu_ns, worker->seat);
    if (outcome && was_busy) {
        if (root->step == STEP_PROFILE)
            root->life->look_ns = (double)cpu_ns;
        take_outcome(root, outcome);
        return;
    }
    if (root->step == STEP_CAPTURE && root->footing.ledger.entry && world.app_waits)
        app_release(HARNESS_FIELD(&root->footing.harness, hold));
    /* A program that is ten times as old may have steps that are ten times as long. */
    uint64_t idle_ns = IDLE_WORKER_NS + (uint64_t)(4 * root->known.call_ns) +
                       (root->step == STEP_CAPTURE ? program_age_ns() / 4 : 0) +
                       (root->step == STEP_COMPILE ? WAITING_PLAN_NS : 0);
    bool computes = was_busy && root->step != STEP_CAPTURE;
    if (computes && waited_ns > 3 * (uint64_t)options.max_compile_seconds * SECOND)
        lifecycle_fire(root, EVENT_REFUSED, &(struct refusal){REASON_OUT_OF_TIME, "it did not answer"});
    else if (!computes && (outcome || waited_ns > (root->step == STEP_WATCH ? 2 * LONG_WAIT_NS : idle_ns)))
        lifecycle_evict(root);
}

void lifecycle_evict(struct root *root)
{
    enum step step = root->step;
    if (step == STEP_CAPTURE ||
        (step_is_job(step) && step != STEP_VET && step != STEP_PREPARE && step != STEP_BASELINE))
        give_up(root);
    else
        stop_worker(root);
}

/* Living with a clone, or without */

static struct guard_window read_window(struct root *root, struct tally *failures)
{
    const struct life *life = root->life;
    bool is_oldest = true;
    FOR_LIST (clone, root->clones) {
        struct tally tally = (*clone)->withdrawn_at_ns ? (struct tally){0} : install_read_tally(*clone);
        failures->exits += tally.exits + tally.strays;
        failures->misses += is_oldest ? tally.misses : 0;
        is_oldest &= (*clone)->withdrawn_at_ns != 0;
    }
    /* A call that outlasted its hold has left only a guess at its length, and the trial has timed many. */
    double timed_ns = root_head(root)->before.ns, each_ns = root->known.missed_ns > 0 ? root->known.missed_ns
                                                            : timed_ns > 0
                                                                ? MIN(timed_ns, root->known.call_ns)
                                                                : root->known.call_ns;
    /* One call may stray many times. */
    double all_ns = heat_all_ns() - life->all_ns;
    return (struct guard_window){
        ((double)failures->misses - (double)life->failures.misses) * each_ns,
        MIN(((double)failures->exits - (double)life->failures.exits) * each_ns, all_ns),
        root->cpu_ns - heat_own_ns(root->function) - life->clone_ns, all_ns};
}

static void review_guards(struct root *root)
{
    struct life *life = root->life;
    struct tally failures = {0};
    struct guard_window window = read_window(root, &failures);
    enum guard_verdict verdict =
        life->reviewed_at_ns ? verdict_on_guards(window, options.hot_percent / 100.0) : GUARDS_HOLD;
    life->reviewed_at_ns = now_ns();
    if (verdict == GUARDS_TOO_EARLY)
        return;
    life->failures = failures;
    life->clone_ns += window.serving_ns;
    life->all_ns += window.all_ns;
    if (verdict == GUARDS_HOLD ||
        (verdict == GUARDS_FAIL_OFTEN && (double)program_age_ns() < VAIN_RATIO * (double)life->vain_at_ns))
        return;
    if (root->known.probes < options.max_probes && root_chain(root).count < MAX_CHAIN) {
        root_log(
            root->function,
            "the values have changed: %.0f ms in calls that missed, %.0f ms in calls that left the fast code",
            window.missing_ns / MS, window.exiting_ns / MS);
        lifecycle_fire(root, EVENT_CHANGED, NULL);
    } else if (verdict == GUARDS_FAIL_ALWAYS) {
        /* The last attempt is one without values. */
        install_withdraw_all(root);
        root->known.is_tuning = false;
        lifecycle_fire(root, root->known.probes == options.max_probes ? EVENT_CHANGED : EVENT_REFUSED,
                       &(struct refusal){REASON_GUARDS_FAIL, ""});
    }
}

static void review_failure(struct root *root)
{
    struct life *life = root->life;
    if (!verdict_is_outdated(root->why.reason, (double)life->failed_at_ns, (double)program_age_ns(),
                             heat_of_root(root)))
        return;
    /* A clone that has lost is still in the arena, so trying it again costs no compile. */
    if (root->why.reason == REASON_NOT_FASTER && life->candidate.clone && !root->footing.ledger.is_wanted) {
        if (!budget_idle_cores(&world.budget) && budget_left_ns(&world.budget) < 0)
            return;
        life->purpose = PURPOSE_SPECIALIZE;
        life->prospect = (struct prospect){0};
        life->candidate.rival = NULL;
        life->candidate.clone = install_add(root, life->candidate.clone);
        lifecycle_fire(root, EVENT_RETRY, NULL);
    } else if (root->why.reason != REASON_NOT_FASTER && root->known.probes < options.max_probes &&
               root->footing.site.key) {
        lifecycle_fire(root, EVENT_CHANGED, NULL);
    }
}

static void review_trial(struct root *root)
{
    struct refusal why = {0};
    enum life_event event = judge_review(root, &why);
    if (event)
        root->life->has_failed_trial = event == EVENT_CHANGED;
    if (event && root->life->purpose == PURPOSE_SPECIALIZE)
        world.budget.poor_attempts =
            clone_speedup(root->life->candidate.clone) >= CLEAR_GAIN ? 0 : world.budget.poor_attempts + 1;
    if (event == EVENT_DONE || why.reason == REASON_NOT_FASTER)
        end_trial(root, event == EVENT_DONE);
    if (event)
        lifecycle_fire(root, event, &why);
}

void lifecycle_review(struct root *root)
{
    struct life *life = root->life;
    if (life->worker)
        review_worker(root);
    if (root->step == STEP_TRY)
        review_trial(root);
    if (root->step == STEP_IN_UNIT ||
        ((unit_life_is_busy() || world.unit_is_next) && !root_head(root) && !root->listed))
        return;
    if (root->step == STEP_WATCH || (root->step == STEP_REST && !root->function->loop && !root_head(root))) {
        struct root *reached = watch_review(root);
        if (reached && reached->step == STEP_WATCH)
            lifecycle_fire(reached, EVENT_DONE, NULL);
    }
    if (root->step == STEP_GONE || (root->step != STEP_REST && life->purpose == PURPOSE_SPECIALIZE))
        return;
    if (ledger_has_news(&root->footing.ledger)) {
        /* New values are what the author announced, and no drift. */
        root->known.probes = 0;
        root->known.history = (struct history){0};
        lifecycle_fire(root, EVENT_CHANGED, &(struct refusal){0});
    } else if (root->footing.ledger.entry && world.app_waits) {
        /* Trials of variants would fall into the measurement that the program is waiting to begin. */
        root->known.is_tuning = false;
        if (root->step != STEP_REST)
            lifecycle_fire(root, EVENT_SERVED, NULL);
    } else if (root_head(root) && root->step != STEP_TRY && now_ns() - life->reviewed_at_ns >= REVIEW_NS) {
        review_guards(root);
    } else if (!root_head(root) && root->step == STEP_REST) {
        review_failure(root);
    }
}

/* Jobs */

/* With the callees whose heat it has, for as long as it has been a root. */
static double hot_ns(const struct root *root)
{
    return MAX(own_ns(root), heat_of_root(root) * (heat_all_ns() - root->life->born_at_ns));
}

static bool may_audit(const struct root *root)
{
    /* A breakpoint in a clone would look like a difference. */
    bool may = options.rehearse && !options.debug && root_head(root) &&
               program_age_ns() >= root->life->audit_at_ns &&
               root->known.call_ns * (double)root->known.hints.loop_budget <= LONGEST_AUDIT_NS;
    FOR_LIST (clone, root->clones)
        may &= (*clone)->withdrawn_at_ns || !(*clone)->fusions;
    return may;
}

static bool may_tune(const struct root *root)
{
    struct knowledge known = root->known;
    const struct clone *head = root_head(root);
    return known.is_tuning && !(head && head->cached && program_age_ns() < WARM_SPELL_NS) &&
           variant_next(&known.variant, known.traits, &known.next_variant);
}

bool lifecycle_bid(const struct root *root, struct bid *bid)
{
    const struct life *life = root->life;
    const struct function *function = root->function;
    bool rests = root->step == STEP_REST, tunes = rests && may_tune(root) && heat_of_root(root) >= SOME_HEAT;
    if ((life->worker && life->worker->is_busy) ||
        !(rests ? tunes || may_audit(root) : step_is_job(root->step)))
        return false;
    *bid =
        (struct bid){.step = !rests                       ? root->step
                             : tunes && life->has_profile ? STEP_COMPILE
                                                          : STEP_PREPARE,
                     .purpose = !rests  ? life->purpose
                                : tunes ? PURPOSE_TUNE
                                        : PURPOSE_AUDIT,
                     .listed = root->listed,
                     .is_loop = function->loop,
                     .is_under_way = !rests && root->step > STEP_CAPTURE,
                     .has_clone = root_head(root),
                     .is_borrowed = 2 * heat_own_share(function) < heat_of_root(root),
                     .is_new = !root->known.probes,
                     .heat = heat_of_root(root),
                     .cpu_ns = hot_ns(root),
                     .call_ns = root->known.call_ns,
                     .look_ns = root->life->look_ns,
                     .code_bytes = function_is_main(function) ? 0 : function->code.end - function->code.start,
                     .size = root->known.size,
                     .prospect = life->prospect};
    return true;
}

void lifecycle_start_job(struct root *root, const struct bid *bid)
{
    struct life *life = root->life;
    if (!life->worker && !(life->worker = pool_start(root, &world.roots)))
        return;
    if (root->step == STEP_REST) {
        life->purpose = bid->purpose;
        if (bid->purpose == PURPOSE_AUDIT)
            life->audit_at_ns = verdict_next_audit_ns(program_age_ns());
        lifecycle_fire(root, bid->step == STEP_COMPILE && choose_variant(root) ? EVENT_TUNE : EVENT_RECAPTURE,
                       NULL);
    }
    if (root->why.reason == REASON_NO_BUDGET)
        root->why.reason = REASON_PENDING;
    send_order(root);
}
