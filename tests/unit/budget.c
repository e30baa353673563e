#include "specializer/policy/budget.h"
#include "tests/unit/chance.h"

enum { TICK_NS = 4 * MS };

/* An invented machine and program. It keeps its own account of what jobs have cost the program. */
struct run {
    double cores, threads;
    double savings; /* the CPU time that clones save, for each unit that the program uses */
    struct budget budget;
    struct load_reading now;
    double lost_ns, spent_ns;
};

/* The kernel shares the cores fairly among the program's threads and the jobs. Returns what a job gets. */
static double tick(struct run *run, double jobs)
{
    double share = fmin(run->cores / fmax(run->threads + jobs, 0.01), 1),
           used_ns = run->threads * share * TICK_NS;
    run->lost_ns += run->threads > 0 ? TICK_NS - used_ns / fmin(run->threads, run->cores) : 0;
    run->now.age_ns += TICK_NS;
    run->now.app_cpu_ns += used_ns * chance_noise(0.03);
    run->now.saved_ns += used_ns * run->savings;
    run->now.own_cpu_ns += 5 * US;
    run->now.cores = run->cores;
    budget_observe(&run->budget, run->now);
    return share * TICK_NS;
}

static void pass_ms(struct run *run, int ms)
{
    for (int i = 0; i < ms / (TICK_NS / MS); i++)
        tick(run, 0);
}

static struct run begin(double cores, double threads)
{
    struct run run = {.cores = cores, .threads = threads};
    pass_ms(&run, 40);
    return run;
}

/* Does the job if the budget allows it. Its cost is near what such jobs have been measured to take. */
static bool try_job(struct run *run, struct bid bid)
{
    if (!budget_allows(&run->budget, &bid))
        return false;
    double cpu_ns =
        (4.0 * MS + (bid.step == STEP_COMPILE ? 100 : 20) * US * (double)bid.size) * chance_noise(0.2);
    enum seat seat = budget_idle_cores(&run->budget) ? SEAT_IDLE_CORE : SEAT_BUSY_CORE;
    double done_ns = 0;
    while (done_ns < cpu_ns)
        done_ns += tick(run, 1);
    budget_charge(&run->budget, done_ns, seat);
    run->spent_ns += done_ns;
    return true;
}

/* A root that has had its heat since the start. */
static struct bid bid_for(const struct run *run, enum step step, double heat, size_t size, double promise)
{
    return (struct bid){.step = step,
                        .is_hottest = true,
                        .is_new = true,
                        .is_under_way = step == STEP_COMPILE,
                        .heat = heat,
                        .cpu_ns = heat * run->now.app_cpu_ns,
                        .call_ns = 10 * US,
                        .size = size,
                        .prospect = {.size = size, .promise = promise, .coverage = 1, .has_loop = true}};
}

/* Profiles and compiles a root as soon as each is allowed. False if the run ends first. */
static bool attempt(struct run *run, double heat, size_t size, double promise, double end_ns)
{
    for (enum step step = STEP_PROFILE; step <= STEP_COMPILE; step++)
        while (!try_job(run, bid_for(run, step, heat, size, promise))) {
            if (run->now.age_ns >= end_ns)
                return false;
            tick(run, 0);
        }
    return run->now.age_ns < end_ns;
}

/* Cores, and threads. */
static const double busy_machines[][2] = {{1, 1}, {2, 2}, {16, 16}, {2, 8}, {0.5, 1}, {1.25, 1}};

static void counts_the_cores_that_are_really_idle(void **state)
{
    (void)state;
    static const double machines[][3] = {{1, 1, 0},    {2, 1, 1},    {2, 2, 0}, {8, 1, 7},
                                         {8, 6, 2},    {8, 8, 0},    {2, 8, 0}, {0.5, 1, 0},
                                         {1.25, 1, 0}, {2.25, 2, 0}, {3, 2, 1}};
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        struct run run = begin(machines[i][0], machines[i][1]);
        for (unsigned look = 0; look < 500; look++) {
            tick(&run, 0);
            assert_in_range(budget_idle_cores(&run.budget), fmax(machines[i][2] - (machines[i][1] > 4), 0),
                            machines[i][2]);
        }
    }
}

static void a_pause_between_bursts_is_no_idle_core(void **state)
{
    (void)state;
    struct run run = begin(2, 2);
    for (unsigned burst = 0; burst < 200; burst++) {
        run.threads = 1;
        pass_ms(&run, (int)chance_between(4, 24));
        assert_int_equal(budget_idle_cores(&run.budget), 0);
        run.threads = 2;
        pass_ms(&run, (int)chance_between(40, 200));
    }
}

static void our_own_job_makes_no_core_look_idle(void **state)
{
    (void)state;
    struct run run = begin(2, 2);
    while (run.now.age_ns < 200 * MS) {
        tick(&run, 1);
        assert_int_equal(budget_idle_cores(&run.budget), 0);
    }
}

static void follows_serial_and_parallel_phases(void **state)
{
    (void)state;
    struct run run = begin(4, 1);
    for (unsigned phase = 0; phase < 5; phase++) {
        run.threads = 4;
        pass_ms(&run, 60);
        assert_int_equal(budget_idle_cores(&run.budget), 0);
        pass_ms(&run, (int)chance_between(10, 10000));
        run.threads = 1;
        pass_ms(&run, 2000);
        assert_int_equal(budget_idle_cores(&run.budget), 3);
    }
}

/* Attempts come without end and none gains: on a flat profile, or as one hot root's values drift. */
static void a_program_with_nothing_to_gain_keeps_its_speed(void **state)
{
    (void)state;
    static const double heats[] = {0.025, 0.9}, seconds[] = {5, 20, 120};
    for (size_t machine = 0; machine < COUNT_OF(busy_machines); machine++)
        for (size_t i = 0; i < COUNT_OF(heats) * COUNT_OF(seconds); i++) {
            struct run run = begin(busy_machines[machine][0], busy_machines[machine][1]);
            while (attempt(&run, heats[i % 2], (size_t)chance_between(30, 2000), 0, seconds[i / 2] * SECOND))
                run.budget.poor_attempts++;
            assert_at_most(run.lost_ns / run.now.age_ns, 0.02);
        }
}

static void a_promising_hot_root_is_compiled_soon_without_an_idle_core(void **state)
{
    (void)state;
    for (size_t machine = 0; machine < COUNT_OF(busy_machines); machine++) {
        struct run run = begin(busy_machines[machine][0], busy_machines[machine][1]);
        assert_true(attempt(&run, 0.9, 500, 0.8, 0.6 * SECOND));
        /* A larger one waits until it has run for long enough. */
        run = begin(busy_machines[machine][0], busy_machines[machine][1]);
        assert_true(attempt(&run, 0.9, 4000, 0.8, 30.0 * SECOND));
    }
}

static void set_up_code_does_not_starve_the_kernel(void **state)
{
    (void)state;
    for (size_t machine = 0; machine < COUNT_OF(busy_machines); machine++) {
        struct run run = begin(busy_machines[machine][0], busy_machines[machine][1]);
        while (attempt(&run, chance_between(0.03, 0.2), (size_t)chance_between(30, 500), 0, 0.3 * SECOND))
            continue;
        assert_true(attempt(&run, 0.9, 500, 0.8, 1.2 * SECOND));
    }
}

static void a_lesser_root_leaves_a_small_budget_to_the_hottest(void **state)
{
    (void)state;
    struct run run = begin(1, 1);
    struct bid bid = bid_for(&run, STEP_PREPARE, 0.4, 100, 0);
    assert_true(budget_allows(&run.budget, &bid));
    bid.is_hottest = false;
    assert_false(budget_allows(&run.budget, &bid));
    pass_ms(&run, 60000);
    assert_true(budget_allows(&run.budget, &bid));
}

static unsigned count_variants(double savings, double seconds)
{
    struct run run = begin(1, 1);
    run.savings = savings;
    unsigned variants = 0;
    for (; run.now.age_ns < seconds * SECOND; tick(&run, 0)) {
        struct bid bid = bid_for(&run, STEP_COMPILE, 0.9, 500, 0.8);
        bid.purpose = PURPOSE_TUNE;
        bid.is_under_way = false;
        variants += try_job(&run, bid);
    }
    assert_at_most(run.lost_ns, 0.02 * run.now.age_ns + 0.3 * run.now.saved_ns);
    return variants;
}

static void tuning_on_a_busy_core_is_paid_from_savings(void **state)
{
    (void)state;
    assert_int_equal(count_variants(0, 2), 0);
    assert_at_least(count_variants(2, 10), 5);
    assert_at_least(count_variants(2, 60), 2 * count_variants(0, 60));
}

static void an_idle_core_is_used_at_once_but_not_for_ever(void **state)
{
    (void)state;
    struct run run = begin(2, 1);
    for (unsigned root = 0; root < 40; root++)
        assert_true(attempt(&run, 0.025, 200, 0.8, 3.0 * SECOND));
    while (attempt(&run, 0.025, (size_t)chance_between(30, 4000), 0, 120.0 * SECOND))
        continue;
    assert_at_most(run.spent_ns / run.now.age_ns, 0.8);
}

static void an_overdraft_stops_all_but_what_was_asked_for(void **state)
{
    (void)state;
    for (int cores = 1; cores <= 2; cores++) {
        struct run run = begin(cores, 1);
        budget_charge(&run.budget, 60.0 * SECOND, SEAT_BUSY_CORE);
        assert_true(budget_left_ns(&run.budget) < 0);
        struct bid bid = bid_for(&run, STEP_PREPARE, 0.9, 100, 0.8);
        assert_false(budget_allows(&run.budget, &bid));
        bid.listed = true;
        assert_true(budget_allows(&run.budget, &bid));
        /* On an idle core, finishing an attempt costs the program nothing. */
        bid = bid_for(&run, STEP_COMPILE, 0.9, 100, 0.8);
        assert_int_equal(budget_allows(&run.budget, &bid), cores == 2);
    }
}

static void a_job_costs_more_the_closer_it_sits_to_the_program(void **state)
{
    (void)state;
    double harm_ns = 0;
    for (enum seat seat = SEAT_IDLE_CORE; seat <= SEAT_BUSY_CORE; seat++) {
        struct run run = begin(2, 1);
        budget_charge(&run.budget, 100 * MS, seat);
        assert_true(run.budget.harm_ns > harm_ns);
        harm_ns = run.budget.harm_ns;
    }
}

static void the_unit_waits_for_a_run_that_can_repay_it(void **state)
{
    (void)state;
    struct unit_bid flat = {.samples = 200, .share = 0.9, .code_bytes = 50000}, narrow = flat, slight = flat;
    narrow.is_narrow = true;
    slight.share = 0.1;
    struct run idle = begin(2, 1), busy = begin(1, 1);
    assert_false(budget_allows_unit(&idle.budget, flat));
    pass_ms(&idle, 1000);
    assert_true(budget_allows_unit(&idle.budget, flat));
    assert_false(budget_allows_unit(&idle.budget, narrow));
    pass_ms(&idle, 9000);
    assert_true(budget_allows_unit(&idle.budget, narrow));
    assert_false(budget_allows_unit(&idle.budget, slight));

    pass_ms(&busy, 10000);
    assert_false(budget_may_allow_unit(&busy.budget) || budget_allows_unit(&busy.budget, flat));
    pass_ms(&busy, 300000);
    assert_true(budget_may_allow_unit(&busy.budget) && budget_allows_unit(&busy.budget, flat));
}

static void a_hot_root_may_overdraw_until_attempts_keep_failing(void **state)
{
    (void)state;
    struct run run = begin(2, 1);
    pass_ms(&run, 500);
    run.budget.harm_ns = 15.0 * MS;
    struct bid hot = bid_for(&run, STEP_PREPARE, 0.1, 100, 0),
               lukewarm = bid_for(&run, STEP_PREPARE, 0.02, 100, 0);
    assert_true(budget_allows(&run.budget, &hot));
    assert_false(budget_allows(&run.budget, &lukewarm));
    run.budget.poor_attempts = 3;
    assert_false(budget_allows(&run.budget, &hot));
}

static void a_busy_core_is_spent_on_whole_attempts(void **state)
{
    (void)state;
    struct run run = begin(1, 1);
    struct bid tiny = bid_for(&run, STEP_PREPARE, 0.5, 400, 0), caller = tiny;
    tiny.call_ns = 10;
    assert_false(budget_allows(&run.budget, &tiny));
    assert_true(try_job(&run, caller) && try_job(&run, caller));
    budget_charge(&run.budget, 30 * MS, SEAT_BUSY_CORE);
    struct bid captured = bid_for(&run, STEP_PROFILE, 0.5, 400, 0);
    captured.is_under_way = true;
    assert_true(budget_allows(&run.budget, &captured));
    assert_true(try_job(&run, bid_for(&run, STEP_COMPILE, 0.3, 400, 0.4)));
    struct run idle = begin(2, 1);
    assert_true(budget_growth(&run.budget, 0) < budget_growth(&idle.budget, 0) / 2);
}

static void a_dear_profile_or_a_small_promise_delays_the_compile(void **state)
{
    (void)state;
    struct run run = begin(1, 1);
    pass_ms(&run, 3000);
    struct bid bid = bid_for(&run, STEP_COMPILE, 0.5, 1000, 0.25);
    assert_true(budget_allows(&run.budget, &bid));
    bid.look_ns = 170.0 * MS;
    assert_false(budget_allows(&run.budget, &bid));
    bid.prospect.promise = 0.5;
    assert_true(budget_allows(&run.budget, &bid));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SEEDED(a_busy_core_is_spent_on_whole_attempts),
        SEEDED(a_dear_profile_or_a_small_promise_delays_the_compile),
        SEEDED(counts_the_cores_that_are_really_idle),
        SEEDED(the_unit_waits_for_a_run_that_can_repay_it),
        SEEDED(a_pause_between_bursts_is_no_idle_core),
        SEEDED(our_own_job_makes_no_core_look_idle),
        SEEDED(follows_serial_and_parallel_phases),
        SEEDED(a_program_with_nothing_to_gain_keeps_its_speed),
        SEEDED(a_promising_hot_root_is_compiled_soon_without_an_idle_core),
        SEEDED(set_up_code_does_not_starve_the_kernel),
        SEEDED(a_lesser_root_leaves_a_small_budget_to_the_hottest),
        SEEDED(tuning_on_a_busy_core_is_paid_from_savings),
        SEEDED(an_idle_core_is_used_at_once_but_not_for_ever),
        SEEDED(an_overdraft_stops_all_but_what_was_asked_for),
        SEEDED(a_job_costs_more_the_closer_it_sits_to_the_program),
        SEEDED(a_hot_root_may_overdraw_until_attempts_keep_failing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
