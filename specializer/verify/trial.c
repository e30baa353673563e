#include "specializer/verify/trial.h"

#include "specializer/driver/counters.h"

#include <stdlib.h>
#include <sys/param.h>
#include <x86intrin.h>

/* The clone must win BATCHES_TO_WIN more batches than it loses. A batch far from even counts double. */
enum {
    BATCHES_TO_WIN = 6,
    BATCHES_TO_LOSE = 4,
    MOST_BATCHES = 16,
    BATCH_NS = MS,
    LONG_CALL_NS = 2 * MS,
    CALLS_IN_BATCH = 4
};
enum { RUN_NS = 50 * US, TIMED_EVERY_NS = 4 * US, COUNTING_NS = 3 * MS };
static const double LEAST_GAIN = 1.03, CLEAR_GAIN = 1.4, STUB_NS = 1.0, HARNESS_NS = 3;

struct reading {
    double ticks[ARM_COUNT], timed[ARM_COUNT], calls;
};

static struct reading read_timings(const struct harness *harness)
{
    struct timing timings[SHARDS] = {0};
    struct reading sum = {0};
    app_read(HARNESS_FIELD(harness, timings), timings, sizeof timings);
    for (const struct timing *shard = timings; shard < timings + SHARDS; shard++) {
        sum.calls += (double)shard->calls;
        for (enum arm arm = 0; arm < ARM_COUNT; arm++) {
            sum.ticks[arm] += (double)shard->timed[arm].ticks;
            sum.timed[arm] += (double)shard->timed[arm].calls;
        }
    }
    return sum;
}

/* What reading the clock adds to each timed call. */
static double clock_ticks(void)
{
    enum { READINGS = 64 };
    uint64_t least = UINT64_MAX;
    for (unsigned round = 0; round < 4; round++) {
        uint64_t start = __rdtsc();
        for (unsigned i = 0; i < READINGS; i++) {
            _mm_lfence();
            (void)__rdtsc();
            _mm_lfence();
        }
        least = MIN(least, __rdtsc() - start);
    }
    return (double)least / READINGS;
}

static uint64_t shift_for(uint64_t span_ns, uint64_t call_ns)
{
    return 63 - __builtin_clzll(MAX(span_ns / call_ns, 1));
}

/* Counters see the whole process, so each arm gets every call for a moment. */
static void count_events(struct trial *trial, const struct calls *calls)
{
    const struct harness *harness = calls->harness;
    double before[MAX_COUNTERS], after[MAX_COUNTERS] = {0};
    counters_read(before);
    bool counting = before[0] >= 0 && calls->typical_ns < COUNTING_NS / 8;
    for (enum arm arm = 0; arm < ARM_COUNT; arm++) {
        double made = 0;
        if (counting) {
            for (enum arm slot = 0; slot < ARM_COUNT; slot++)
                app_write(HARNESS_FIELD(harness, trial.targets) + slot * sizeof(uint64_t),
                          &trial->targets[arm], sizeof(uint64_t));
            made = -read_timings(harness).calls;
            counters_read(before);
            sleep_ns(COUNTING_NS);
            made += read_timings(harness).calls;
            counters_read(after);
        }
        for (unsigned i = 0; i < MAX_COUNTERS; i++)
            trial->costs[arm].counters[i] = made > 0 && before[i] >= 0 && after[i] >= 0
                                                ? (after[i] - before[i]) / made / (double)calls->loop_budget
                                                : -1;
    }
}

static int by_size(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

enum trial_result trial_run(struct trial *trial, const struct calls *calls, struct site *site)
{
    const struct harness *harness = calls->harness;
    struct trial_setup setup = {{trial->targets[ARM_BEFORE], trial->targets[ARM_AFTER]},
                                shift_for(RUN_NS, calls->typical_ns),
                                shift_for(TIMED_EVERY_NS, calls->typical_ns),
                                calls->loop_budget,
                                0};
    setup.run_mask = ((uint64_t)1 << setup.run_shift) - 1;
    bool paced = trial->dominates && !harness->is_loop && calls->typical_ns < SHORT_CALL_NS / 2;
    static const struct timing unused[SHARDS];
    app_write(HARNESS_FIELD(harness, timings), unused, sizeof unused);
    double overhead = paced ? 0 : clock_ticks(), means[ARM_COUNT][MOST_BATCHES];
    struct reading last = read_timings(harness), first = last;
    uint64_t start = now_ns(), start_ticks = __rdtsc(), deadline = start + trial->patience_ns;
    if (app_write(HARNESS_FIELD(harness, trial), &setup, sizeof setup) < 0 ||
        site_divert(site, paced ? harness->pace : harness->time) < 0)
        return TRIAL_UNDECIDED;

    int lead = 0, batches = 0;
    double ns_per_tick = 0;
    while (lead < BATCHES_TO_WIN && lead > -BATCHES_TO_LOSE && batches < MOST_BATCHES &&
           now_ns() < deadline) {
        sleep_ns(BATCH_NS);
        struct reading now = read_timings(harness);
        ns_per_tick = (double)(now_ns() - start) / (double)(__rdtsc() - start_ticks);
        bool full = true;
        for (enum arm arm = 0; arm < ARM_COUNT; arm++) {
            double timed = now.timed[arm] - last.timed[arm], ticks = now.ticks[arm] - last.ticks[arm];
            full &= timed >= CALLS_IN_BATCH || (timed > 0 && ticks * ns_per_tick >= LONG_CALL_NS);
            means[arm][batches] = MAX(ticks / MAX(timed, 1) - overhead, 1) * ns_per_tick;
        }
        if (!full)
            continue;
        double gain = means[ARM_BEFORE][batches] / (means[ARM_AFTER][batches] + trial->adds_stub * STUB_NS);
        int weight =
            gain > CLEAR_GAIN || gain < 1 / CLEAR_GAIN ? (means[ARM_BEFORE][batches] > 10 * MS ? 3 : 2) : 1;
        lead += gain > LEAST_GAIN ? weight : -weight;
        batches++;
        last = now;
        deadline = now_ns() + trial->patience_ns;
    }

    /* The median is safe from a call that was preempted. */
    for (enum arm arm = 0; batches && arm < ARM_COUNT; arm++) {
        qsort(means[arm], batches, sizeof **means, by_size);
        trial->costs[arm].ns = means[arm][batches / 2] / (double)calls->loop_budget;
    }
    trial->calls = read_timings(harness).calls - first.calls;
    double slowdown_ns =
        (trial->costs[ARM_AFTER].ns - trial->costs[ARM_BEFORE].ns) * (double)calls->loop_budget;
    trial->lost_ns = trial->calls * MAX(slowdown_ns / 2 + HARNESS_NS, 0);
    count_events(trial, calls);
    if (batches && lead >= BATCHES_TO_WIN / 2 && trial->costs[ARM_AFTER].ns < trial->costs[ARM_BEFORE].ns)
        return TRIAL_WON;
    return batches > 1 ? TRIAL_LOST : TRIAL_UNDECIDED;
}
