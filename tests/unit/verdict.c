#include "specializer/policy/verdict.h"
#include "specializer/model/tunables.h"
#include "tests/unit/chance.h"

enum { TRIALS = 4000 };

/* What a trial meets. Both arms of a batch have calls of one size, as verify/trial.c sees to. */
struct conditions {
    double least_ns, most_ns; /* of the original's calls */
    double noise;
    double preemptions; /* the chance that an arm of a batch loses some time slices */
    double drift;       /* of the calls' size, in each batch */
};

static const struct conditions all_conditions[] = {
    {2 * US, 2 * US, 0.01, 0, 0},       /* a quiet machine */
    {2 * US, 2 * US, 0.03, 0.03, 0},    /* a busy one */
    {100, 5 * MS, 0.03, 0.03, 0},       /* calls of very different sizes */
    {4 * MS, 4 * MS, 0.03, 0.03, 0},    /* calls as long as a time slice */
    {200 * MS, 200 * MS, 0.02, 0.5, 0}, /* long calls */
    {20 * US, 20 * US, 0.03, 0.03, 0.3}, {20 * US, 20 * US, 0.03, 0.03, -0.2}};

#define FOR_CONDITIONS(given)                                                                                \
    for (const struct conditions *given = all_conditions; given < all_conditions + COUNT_OF(all_conditions); \
         given++)

static double measure(const struct conditions *given, double call_ns)
{
    double calls = fmax(MS / call_ns, 1),
           lost_ns = chance_of(given->preemptions) ? chance_between(MS, 12 * MS) : 0;
    return call_ns * chance_noise(given->noise) + lost_ns / calls;
}

struct record {
    double wins, batches; /* for each trial */
};

static struct record hold_trials(const struct conditions *given, double speed)
{
    struct record record = {0};
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        struct score score = {0};
        enum trial_result result = TRIAL_UNDECIDED;
        while (!result) {
            assert_true(score.batches < MOST_BATCHES);
            double call_ns =
                chance_between(given->least_ns, given->most_ns) * pow(1 + given->drift, score.batches);
            double before_ns = measure(given, call_ns);
            result = verdict_add_batch(&score, before_ns, measure(given, call_ns / speed), STUB_NS);
        }
        record.wins += (double)(result == TRIAL_WON) / TRIALS;
        record.batches += (double)score.batches / TRIALS;
    }
    return record;
}

static void a_clone_that_is_no_faster_rarely_wins(void **state)
{
    (void)state;
    FOR_CONDITIONS(given)
    {
        assert_at_most(hold_trials(given, 1).wins, 0.03);
        assert_at_most(hold_trials(given, 0.95).wins, 0.003);
        assert_at_most(hold_trials(given, 0.7).wins, 0.001);
    }
}

static void a_clone_that_is_a_tenth_faster_wins(void **state)
{
    (void)state;
    FOR_CONDITIONS(given)
    {
        assert_at_least(hold_trials(given, 1.1).wins, 0.95);
        assert_at_least(hold_trials(given, 2).wins, 0.99);
    }
}

/* Half the calls go to the slower arm for as long as it lasts. */
static void a_clear_trial_is_short(void **state)
{
    (void)state;
    FOR_CONDITIONS(given)
    {
        assert_at_most(hold_trials(given, 3).batches, 5);
        assert_at_most(hold_trials(given, 0.3).batches, 4);
    }
}

static void a_tiny_call_has_to_pay_for_its_jump(void **state)
{
    (void)state;
    assert_at_most(hold_trials(&(struct conditions){3, 3, 0.01, 0, 0}, 1.1).wins, 0.001);
    assert_at_least(hold_trials(&(struct conditions){6, 6, 0.01, 0, 0}, 3).wins, 0.99);
}

static void a_preempted_batch_does_not_move_the_reported_time(void **state)
{
    (void)state;
    assert_at_most(verdict_median((double[]){101, 90000, 99, 100, 102}, 5), 102);
    assert_at_least(verdict_median((double[]){101, 1, 99, 100, 102}, 5), 99);
}

static void snapshots_rule_out_only_what_they_can_show(void **state)
{
    (void)state;
    assert_true(verdict_deserves_trial(0, false, false) && verdict_deserves_trial(0, false, true));
    assert_true(verdict_deserves_trial(0.97, false, false) && verdict_deserves_trial(0.97, true, true));
    assert_false(verdict_deserves_trial(0.97, false, true) || verdict_deserves_trial(0.3, false, false));
    assert_true(verdict_deserves_trial(1.2, false, true));

    assert_int_equal(verdict_without_calls(0, false, true), TRIAL_WON);
    assert_int_equal(verdict_without_calls(0.5, false, true), TRIAL_LOST);
    assert_int_equal(verdict_without_calls(1, false, false), TRIAL_LOST);
    assert_int_equal(verdict_without_calls(1.5, false, false), TRIAL_WON);
}

/* A root takes `heat` of the time, and its clone is `gain` times as fast. It runs for `burst_ms` of each
   second. From `change_ms` on, a share of its calls miss, which grows over `drift_ms` to `misses`. */
struct life {
    double heat, gain, burst_ms, change_ms, drift_ms, misses;
};

struct alarm {
    enum guard_verdict verdict;
    double at_ms;
};

/* The first alarm of a minute, with windows as driver/lifecycle.c keeps them. */
static struct alarm watch_guards(struct life life)
{
    enum { STEP_MS = 10 };
    struct guard_window window = {0};
    for (int ms = 0; ms < 60000; ms += STEP_MS) {
        double misses = life.misses * fmin(fmax((ms - life.change_ms) / (life.drift_ms + 1), 0), 1);
        double own_ns = ms % 1000 < life.burst_ms ? life.heat * STEP_MS * MS : 0;
        double missing = misses / (misses + (1 - misses) / life.gain);
        window.missing_ns += own_ns * missing * chance_noise(0.1);
        window.serving_ns += own_ns * (1 - missing) * chance_noise(0.3);
        window.all_ns += STEP_MS * MS;
        enum guard_verdict verdict = verdict_on_guards(window, 0.02);
        if (verdict > GUARDS_HOLD)
            return (struct alarm){verdict, ms};
        window = verdict == GUARDS_HOLD ? (struct guard_window){0} : window;
    }
    return (struct alarm){GUARDS_HOLD, INFINITY};
}

static void a_clone_that_mostly_hits_is_left_alone(void **state)
{
    (void)state;
    assert_int_equal(watch_guards((struct life){1, 3, 1000, 0, 0, 0}).verdict, GUARDS_HOLD);
    assert_int_equal(watch_guards((struct life){1, 3, 1000, 0, 0, 0.03}).verdict, GUARDS_HOLD);
    assert_int_equal(watch_guards((struct life){1, 3, 100, 0, 0, 0.03}).verdict, GUARDS_HOLD);
    /* So is one whose root no longer matters. */
    assert_int_equal(watch_guards((struct life){0.005, 3, 1000, 0, 0, 1}).verdict, GUARDS_HOLD);
}

static void a_new_phase_is_noticed_soon_however_long_the_old_one_was(void **state)
{
    (void)state;
    for (int change_ms = 1000; change_ms < 60000; change_ms *= 7) {
        assert_at_most(watch_guards((struct life){0.5, 3, 1000, change_ms, 0, 1}).at_ms, change_ms + 250);
        assert_at_most(watch_guards((struct life){1, 3, 100, change_ms, 0, 1}).at_ms, change_ms + 1100);
    }
    assert_int_equal(watch_guards((struct life){1, 3, 1000, 5000, 0, 1}).verdict, GUARDS_FAIL_ALWAYS);
}

/* The verdict that they always fail would withdraw it. */
static void drift_is_noticed_while_the_clone_still_serves(void **state)
{
    (void)state;
    struct alarm alarm = watch_guards((struct life){1, 3, 1000, 0, 20000, 1});
    assert_int_equal(alarm.verdict, GUARDS_FAIL_OFTEN);
    assert_at_most(alarm.at_ms, 10000);
}

static unsigned count_retries(enum reason reason, double heat, double run_ns)
{
    unsigned retries = 0;
    double failed_at_ns = 100 * MS;
    for (uint64_t age_ns = 100 * MS; (double)age_ns < run_ns; age_ns += age_ns / 50)
        if (verdict_is_outdated(reason, failed_at_ns, (double)age_ns, heat)) {
            failed_at_ns = (double)age_ns;
            retries++;
        }
    return retries;
}

static void a_failure_is_tried_again_ever_more_seldom(void **state)
{
    (void)state;
    static const enum reason passing[] = {REASON_NOTHING_STABLE, REASON_GUARDS_FAIL, REASON_NOT_FASTER};
    for (size_t i = 0; i < COUNT_OF(passing); i++) {
        assert_at_least(count_retries(passing[i], 0.9, 3.0 * SECOND), 1);
        assert_at_most(count_retries(passing[i], 0.9, 3600.0 * SECOND), 16);
        assert_int_equal(count_retries(passing[i], 0.005, 3600.0 * SECOND), 0);
    }
    assert_int_equal(count_retries(REASON_DIFFERS, 1, 3600.0 * SECOND), 0);
    assert_int_equal(count_retries(REASON_NEVER, 1, 3600.0 * SECOND), 0);
}

static void audits_thin_out_but_never_end(void **state)
{
    (void)state;
    unsigned audits = 0;
    for (uint64_t age_ns = 0, next_ns; age_ns < 86400 * (uint64_t)SECOND; age_ns = next_ns) {
        next_ns = verdict_next_audit_ns(age_ns);
        assert_true(next_ns >= age_ns + 50 * MS && next_ns <= 16 * age_ns + 2 * (uint64_t)SECOND);
        assert_at_most(++audits, 25);
    }
}

static void a_loop_loses_little_by_returning(void **state)
{
    (void)state;
    for (unsigned i = 0; i < TRIALS; i++) {
        double before_ns = chance_between(1, 100 * MS), after_ns = before_ns / chance_between(1, 50);
        double stay_ns = (double)verdict_loop_budget(before_ns, after_ns, 1) * after_ns;
        assert_at_most(before_ns / stay_ns, 0.02);
        assert_at_most(stay_ns, fmax(100 * MS, 2000 * before_ns));
    }
    assert_true(verdict_loop_budget(1, 0, 1) > 0);
}

/* The two arms get grids of any size, and one launch of each is held up by other work. */
static void a_kernel_is_judged_by_the_block(void **state)
{
    (void)state;
    for (unsigned i = 0; i < TRIALS; i++) {
        struct case_progress progress = {0};
        double gain = chance_of(0.5) ? 1 : chance_between(1.2, 8), before_ns, after_ns;
        for (unsigned arm = 0; arm < 2; arm++)
            for (unsigned launch = 0; launch < MAX_TRIAL_LAUNCHES; launch++) {
                double blocks = chance_between(1000, 100000);
                progress.timed[arm][launch] =
                    (struct timed_launch){blocks * (arm ? 1 : gain) * chance_between(1, 1.02) +
                                              (launch == i % MAX_TRIAL_LAUNCHES) * (double)SECOND,
                                          blocks};
            }
        assert_int_equal(verdict_on_launches(&progress, MAX_TRIAL_LAUNCHES, &before_ns, &after_ns), gain > 1);
        assert_at_most(fabs(before_ns / after_ns / gain - 1), 0.021);
    }
}

static void a_trial_waits_a_while_for_the_phase_of_its_clone(void **state)
{
    (void)state;
    assert_true(verdict_awaits_phase(1, 1, 50.0 * MS, 1.0 * SECOND));
    /* A win counts, and so does a loss with the guards holding. */
    assert_false(verdict_awaits_phase(1.3, 1, 50.0 * MS, 1.0 * SECOND));
    assert_false(verdict_awaits_phase(0.9, 0.2, 50.0 * MS, 1.0 * SECOND));
    assert_false(verdict_awaits_phase(1, 1, 50.0 * MS, 100.0 * MS));
    assert_false(verdict_awaits_phase(1, 1, 2.0 * SECOND, 100.0 * SECOND));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SEEDED(a_trial_waits_a_while_for_the_phase_of_its_clone),
        SEEDED(a_clone_that_is_no_faster_rarely_wins),
        SEEDED(a_clone_that_is_a_tenth_faster_wins),
        SEEDED(a_clear_trial_is_short),
        SEEDED(a_tiny_call_has_to_pay_for_its_jump),
        SEEDED(a_preempted_batch_does_not_move_the_reported_time),
        SEEDED(snapshots_rule_out_only_what_they_can_show),
        SEEDED(a_clone_that_mostly_hits_is_left_alone),
        SEEDED(a_new_phase_is_noticed_soon_however_long_the_old_one_was),
        SEEDED(drift_is_noticed_while_the_clone_still_serves),
        SEEDED(a_failure_is_tried_again_ever_more_seldom),
        SEEDED(audits_thin_out_but_never_end),
        SEEDED(a_loop_loses_little_by_returning),
        SEEDED(a_kernel_is_judged_by_the_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
