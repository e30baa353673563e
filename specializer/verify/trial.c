#include "specializer/verify/trial.h"

#include "patcher/app.h"
#include "specializer/model/tunables.h"
#include "specializer/verify/counters.h"

#include <math.h>
#include <sys/param.h>
#include <x86intrin.h>

enum { RUN_NS = 50 * US, TIMED_EVERY_NS = 4 * US, COUNTING_NS = 3 * MS };
enum { CALLS_IN_BATCH = 4, LONG_BATCH_NS = 2 * MS, LONGEST_BATCH_NS = 12 * MS, ERRORS_APART = 3 };
enum { PREEMPTION_NS = 500 * US, MOST_DROPPED = 24, MOST_CALLS_IN_BATCH = 60000 };

/* The share of a batch's time that must lie in classes which both arms have had. */
static const double LEAST_MATCHED = 0.7;
static const double OUTLIER_SHARE = 0.7;

static void read_timings(struct trial *trial, struct timed sums[CLASSES][ARM_COUNT])
{
    struct timing timings[SHARDS] = {0};
    app_read(HARNESS_FIELD(trial->harness, timings), timings, sizeof timings);
    trial->calls = 0;
    for (const struct timing *shard = timings; shard < timings + SHARDS; shard++) {
        trial->calls += (double)shard->calls;
        for (size_t class = 0; sums && class < CLASSES; class++)
            for (enum arm arm = 0; arm < ARM_COUNT; arm++) {
                sums[class][arm].ticks += shard->timed[class][arm].ticks;
                sums[class][arm].calls += shard->timed[class][arm].calls;
                sums[class][arm].squares += shard->timed[class][arm].squares;
            }
    }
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

uint64_t trial_arm(struct trial *trial)
{
    static const struct timing unused[SHARDS];
    const struct harness *harness = trial->harness;
    uint64_t call_ns = (uint64_t)MAX(trial->call_ns, 1);
    trial->setup.run_shift = shift_for(RUN_NS, call_ns);
    trial->setup.timed_shift = shift_for(TIMED_EVERY_NS, call_ns);
    trial->setup.run_mask = ((uint64_t)1 << trial->setup.run_shift) - 1;
    trial->is_paced = trial->dominates && !harness->is_loop && trial->call_ns < SHORT_CALL_NS / 2;
    trial->start_ns = now_ns();
    trial->start_ticks = __rdtsc();
    app_write(HARNESS_FIELD(harness, timings), unused, sizeof unused);
    app_write(HARNESS_FIELD(harness, trial), &trial->setup, sizeof trial->setup);
    return trial->is_paced ? harness->pace : harness->time;
}

bool trial_take_batch(struct trial *trial, double ns[ARM_COUNT])
{
    static double overhead;
    overhead = overhead > 0 ? overhead : clock_ticks();
    struct timed now[CLASSES][ARM_COUNT] = {0};
    read_timings(trial, now);
    double ns_per_tick = (double)(now_ns() - trial->start_ns) / (double)(__rdtsc() - trial->start_ticks);
    double totals[ARM_COUNT] = {0}, calls[ARM_COUNT] = {0}, all_ticks = 0, matched_ticks = 0, variance = 0;
    bool is_matched[CLASSES], was_preempted = false;
    for (size_t class = 0; class < CLASSES; class++) {
        double ticks[ARM_COUNT], count[ARM_COUNT];
        for (enum arm arm = 0; arm < ARM_COUNT; arm++) {
            ticks[arm] = (double)(now[class][arm].ticks - trial->taken[class][arm].ticks);
            count[arm] = (double)(now[class][arm].calls - trial->taken[class][arm].calls);
        }
        is_matched[class] = count[ARM_BEFORE] > 0 && count[ARM_AFTER] > 0;
        /* Each arm is charged for all the class's calls at its own mean. */
        for (enum arm arm = 0; arm < ARM_COUNT; arm++) {
            all_ticks += ticks[arm];
            if (!is_matched[class])
                continue;
            matched_ticks += ticks[arm];
            calls[arm] += count[arm];
            double timings = count[arm] / (double)(trial->is_paced ? trial->setup.run_mask + 1 : 1);
            double squares = (double)(now[class][arm].squares - trial->taken[class][arm].squares);
            /* One long timing among short ones has most of the sum. */
            was_preempted |= timings >= CALLS_IN_BATCH && squares > pow(OUTLIER_SHARE * ticks[arm], 2) &&
                             ticks[arm] * ns_per_tick > PREEMPTION_NS;
            variance += pow((count[ARM_BEFORE] + count[ARM_AFTER]) / count[arm], 2) *
                        fmax(squares - ticks[arm] * ticks[arm] / timings, 0) * timings / fmax(timings - 1, 1);
            totals[arm] += (count[ARM_BEFORE] + count[ARM_AFTER]) *
                           MAX(ticks[arm] / count[arm] - (trial->is_paced ? 0 : overhead), 1);
        }
    }
    if (was_preempted) {
        /* If that goes on, a few calls are long by nature, and the batch has to grow until it has several. */
        if (trial->dropped++ < MOST_DROPPED)
            memcpy(trial->taken, now, sizeof now);
        return false;
    }
    bool is_full = matched_ticks > 0 && matched_ticks >= LEAST_MATCHED * all_ticks;
    for (enum arm arm = 0; is_full && arm < ARM_COUNT; arm++)
        ns[arm] = totals[arm] / (calls[ARM_BEFORE] + calls[ARM_AFTER]) * ns_per_tick;
    if (!is_full || (MIN(calls[ARM_BEFORE], calls[ARM_AFTER]) < CALLS_IN_BATCH &&
                     matched_ticks * ns_per_tick < LONG_BATCH_NS))
        return false;
    /* Where sizes lie in memory, the calls of one class may differ widely. */
    double margin = fmax(fabs(totals[ARM_BEFORE] - totals[ARM_AFTER]) / ERRORS_APART,
                         totals[ARM_BEFORE] * (LEAST_GAIN - 1));
    /* Few of many tiny calls are timed, but each of them pays for the harness. */
    bool is_dear = !trial->is_paced && trial->calls - trial->calls_at_batch > MOST_CALLS_IN_BATCH;
    if (variance > margin * margin && matched_ticks * ns_per_tick < LONGEST_BATCH_NS && !is_dear)
        return false;
    trial->calls_at_batch = trial->calls;
    for (size_t class = 0; class < CLASSES; class++)
        if (is_matched[class])
            memcpy(trial->taken[class], now[class], sizeof now[class]);
    return true;
}

bool trial_count_events(struct trial *trial, struct cost costs[ARM_COUNT])
{
    if (trial->counting_since_ns && now_ns() - trial->counting_since_ns < COUNTING_NS)
        return false;
    double counts[MAX_COUNTERS];
    counters_read(counts);
    read_timings(trial, NULL);
    double made = (trial->calls - trial->calls_before_counting) * (double)MAX(trial->setup.loop_budget, 1);
    for (unsigned i = 0; trial->counted_arms && i < MAX_COUNTERS; i++)
        costs[trial->counted_arms - 1].counters[i] =
            made > 0 && counts[i] >= 0 && trial->counts[i] >= 0 ? (counts[i] - trial->counts[i]) / made : -1;
    if (trial->counted_arms == ARM_COUNT || counts[0] < 0 || trial->call_ns >= COUNTING_NS / 8.0)
        return true;
    for (enum arm slot = 0; slot < ARM_COUNT; slot++)
        app_write(HARNESS_FIELD(trial->harness, trial.targets) + slot * sizeof(uint64_t),
                  &trial->setup.targets[trial->counted_arms], sizeof(uint64_t));
    trial->counted_arms++;
    trial->counting_since_ns = now_ns();
    read_timings(trial, NULL);
    trial->calls_before_counting = trial->calls;
    counters_read(trial->counts);
    return false;
}
