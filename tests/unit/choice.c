#include "specializer/policy/choice.h"
#include "tests/unit/chance.h"

enum { HISTORIES = 1000, SAMPLES = 256 };
static const double HOT = 0.02;

/* The share of histories in which a function with this much of the time counts as hot by so many samples. */
static double found_hot(double share, unsigned by_samples, bool has_idle_core)
{
    unsigned found = 0;
    for (unsigned history = 0; history < HISTORIES; history++) {
        bool is_hot = false;
        for (unsigned all = 1, own = 0; all <= by_samples && !is_hot; all++) {
            own += chance_of(share);
            is_hot = choice_heat(own, all, has_idle_core) >= HOT;
        }
        found += is_hot;
    }
    return (double)found / HISTORIES;
}

static void a_hot_function_is_found_in_few_samples(void **state)
{
    (void)state;
    assert_at_least(found_hot(0.9, 6, true), 0.99);
    assert_at_least(found_hot(0.9, 25, false), 0.99);
    assert_at_least(found_hot(0.1, SAMPLES, true), 0.99);
    assert_at_least(found_hot(0.1, SAMPLES, false), 0.95);
}

static void a_flat_profile_has_few_false_roots(void **state)
{
    (void)state;
    assert_at_most(found_hot(0.002, SAMPLES, true), 0.01);
    assert_at_most(found_hot(0.005, SAMPLES, false), 0.002);
}

static void callers_get_the_heat_of_short_calls_only(void **state)
{
    (void)state;
    assert_at_least(choice_heat_passed(5, false), 1);
    assert_at_most(choice_heat_passed(100 * US, false), 0);
    assert_at_most(choice_heat_passed(0, false), 0);
    for (int call_ns = 5; call_ns < 100 * US; call_ns *= 2) {
        assert_at_most(choice_heat_passed(2 * call_ns, false), choice_heat_passed(call_ns, false));
        assert_at_most(choice_heat_passed(call_ns, true), choice_heat_passed(call_ns, false));
    }
}

static struct bid any_attempt(void)
{
    return (struct bid){.step = chance_of(0.5) ? STEP_VET : STEP_PREPARE,
                        .heat = chance_between(HOT, 0.5),
                        .call_ns = chance_between(2, SECOND),
                        .code_bytes = (size_t)chance_between(30, 5000)};
}

static double urgency_of(struct bid bid)
{
    return choice_urgency(&bid, 60.0 * SECOND, HOT);
}

static void the_hotter_and_the_smaller_go_first(void **state)
{
    (void)state;
    for (unsigned i = 0; i < HISTORIES; i++) {
        struct bid bid = any_attempt(), hotter = bid, larger = bid, cold = bid;
        hotter.heat *= 2;
        larger.code_bytes *= 2;
        cold.heat = HOT / 10;
        assert_true(urgency_of(bid) > 0 && urgency_of(hotter) > urgency_of(bid));
        assert_at_most(urgency_of(larger), urgency_of(bid));
        assert_at_most(urgency_of(cold), 0);
    }
}

static void a_first_clone_goes_before_a_better_one(void **state)
{
    (void)state;
    for (unsigned i = 0; i < HISTORIES; i++) {
        struct bid first = any_attempt(), listed = any_attempt(), begun = any_attempt();
        struct bid variant = {
            .step = STEP_COMPILE, .purpose = PURPOSE_TUNE, .has_clone = true, .heat = chance_between(0.4, 1)};
        struct bid audit = {.step = STEP_PREPARE,
                            .purpose = PURPOSE_AUDIT,
                            .has_clone = true,
                            .heat = chance_between(HOT, 1)};
        listed.listed = begun.is_under_way = true;
        listed.heat = 0;
        assert_true(urgency_of(audit) > 0 && urgency_of(variant) > 0);
        assert_true(urgency_of(first) > fmax(urgency_of(variant), urgency_of(audit)));
        assert_true(fmin(urgency_of(listed), urgency_of(begun)) > urgency_of(first));
        /* After a lost first guess there is no clone yet. */
        variant.has_clone = false;
        first.heat = HOT;
        assert_true(urgency_of(variant) > urgency_of(first));
    }
}

static void a_huge_function_waits_until_it_could_repay(void **state)
{
    (void)state;
    struct bid huge = {.heat = 0.5, .code_bytes = 200000}, small = {.heat = 0.5, .code_bytes = 500};
    assert_true(choice_urgency(&small, 10 * MS, HOT) > 0);
    assert_at_most(choice_urgency(&huge, 50 * MS, HOT), 0);
    assert_true(choice_urgency(&huge, 60.0 * SECOND, HOT) > 0);
}

/* Control passes the entry, an outer and an inner loop at these intervals, but not before `start_ns`. Returns
   the first way that is chosen within a minute. */
static int way_for(double entry_ns, double outer_ns, double inner_ns, double start_ns)
{
    double intervals[] = {entry_ns, outer_ns, inner_ns}, phase = drand48();
    int way = -1;
    for (uint64_t watched_ns = 20 * US; way < 0 && watched_ns < 60 * (uint64_t)SECOND; watched_ns += MS / 2) {
        struct way_in ways[COUNT_OF(intervals)] = {0};
        for (size_t i = 0; i < COUNT_OF(ways) && (double)watched_ns > start_ns; i++)
            ways[i].arrivals = (uint64_t)(((double)watched_ns - start_ns) / intervals[i] + phase);
        way = choice_way_in(ways, COUNT_OF(ways), watched_ns, false);
    }
    return way;
}

static void takes_the_outermost_way_that_comes_often(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 100; i++) {
        assert_int_equal(way_for(chance_between(100, MS), 50, 5, 0), 0);
        assert_int_equal(way_for(INFINITY, chance_between(100, MS), 5, 0), 1);
        assert_int_equal(way_for(INFINITY, INFINITY, chance_between(5, SECOND), 0), 2);
    }
    assert_int_equal(way_for(INFINITY, INFINITY, INFINITY, 0), -1);
}

static void a_function_that_runs_in_bursts_is_entered_in_the_next(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 100; i++)
        assert_int_not_equal(
            way_for(chance_between(US, 20 * MS), 500, 5, chance_between(10 * MS, 20.0 * SECOND)), -1);
}

static void a_capture_sees_enough_and_ends_soon(void **state)
{
    (void)state;
    for (unsigned i = 0; i < HISTORIES; i++) {
        struct knowledge known = {.call_ns = chance_between(1, 60.0 * SECOND)};
        struct capture_case given = {.known = &known,
                                     .listed = chance_of(0.5),
                                     .has_queue = chance_of(0.5),
                                     .age_ns = chance_between(MS, 86400.0 * SECOND)};
        struct capture first = choice_capture(given);
        /* One moment cannot tell a constant from a counter. */
        assert_true(first.moments >= 2 && (double)first.patience_ns > known.call_ns);
        assert_at_most(first.moments * (first.neighbours * known.call_ns + (double)first.spacing_ns),
                       100 * MS);
        if (known.call_ns < US)
            assert_at_least(first.neighbours, 32); /* the longest cycle that gets a case for each shape */
        known.probes = 1;
        assert_at_least(choice_capture(given).moments, first.moments);
        given.purpose = PURPOSE_AUDIT;
        assert_in_range(choice_capture(given).moments, 1, first.moments);
    }
}

static void compiles_only_what_may_gain(void **state)
{
    (void)state;
    struct prospect shaped = {.promise = 0.5, .has_major_fact = true, .has_loop = true},
                    plain = {.has_loop = true};
    for (int has_idle_core = 0; has_idle_core < 2; has_idle_core++) {
        assert_int_equal(choice_compile(shaped, 10 * US, has_idle_core), REASON_NONE);
        assert_int_equal(choice_compile((struct prospect){0}, 10 * US, has_idle_core), REASON_NOTHING_STABLE);
        assert_int_equal(choice_compile((struct prospect){.has_major_fact = true}, 3, has_idle_core),
                         REASON_TOO_SHORT);
    }
    /* The host's instructions alone are a bet for an idle core. */
    assert_int_equal(choice_compile(plain, 10 * US, true), REASON_NONE);
    assert_int_equal(choice_compile(plain, 10 * US, false), REASON_NOTHING_STABLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SEEDED(a_hot_function_is_found_in_few_samples),
        SEEDED(a_flat_profile_has_few_false_roots),
        SEEDED(callers_get_the_heat_of_short_calls_only),
        SEEDED(the_hotter_and_the_smaller_go_first),
        SEEDED(a_first_clone_goes_before_a_better_one),
        SEEDED(a_huge_function_waits_until_it_could_repay),
        SEEDED(takes_the_outermost_way_that_comes_often),
        SEEDED(a_function_that_runs_in_bursts_is_entered_in_the_next),
        SEEDED(a_capture_sees_enough_and_ends_soon),
        SEEDED(compiles_only_what_may_gain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
