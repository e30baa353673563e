#include "specializer/policy/verdict.h"

#include "specializer/model/tunables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONG_CALL_NS = 10 * MS, PREEMPTED_NS = 30 * MS };

static int by_size(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

double verdict_median(const double *times, unsigned count)
{
    double sorted[MOST_BATCHES] = {0};
    qsort(memcpy(sorted, times, count * sizeof *times), count, sizeof *sorted, by_size);
    return sorted[count / 2];
}

enum trial_result verdict_add_batch(struct score *score, double before_ns, double after_ns,
                                    double entering_ns)
{
    double gain = before_ns / (after_ns + entering_ns), distance = fmax(gain, 1 / gain);
    /* A trial of long calls is dear, and chance moves them less. One batch never decides if a preemption
     * could explain it. */
    int weight = distance < CLEAR_GAIN                               ? 1
                 : before_ns < LONG_CALL_NS                          ? 2
                 : gain < 2 * CLEAR_GAIN || before_ns < PREEMPTED_NS ? 3
                                                                     : BATCHES_TO_WIN;
    score->lead += gain > LEAST_GAIN ? weight : -weight;
    score->before_ns[score->batches] = before_ns;
    score->gains[score->batches++] = before_ns / after_ns;
    if (score->lead < BATCHES_TO_WIN && score->lead > -BATCHES_TO_LOSE && score->batches < MOST_BATCHES)
        return TRIAL_UNDECIDED;
    bool is_faster = verdict_median(score->gains, score->batches) > 1;
    return score->lead >= BATCHES_TO_WIN / 2 && is_faster ? TRIAL_WON : TRIAL_LOST;
}

bool verdict_awaits_phase(double gain, double failing, double trial_ns, double age_ns)
{
    return gain <= LEAST_GAIN && failing >= OTHER_PHASE && trial_ns < fmin(PHASE_PATIENCE_NS, age_ns / 3);
}

bool verdict_deserves_trial(double speed, bool is_rough, bool is_variant)
{
    return speed == 0 || speed >= (is_variant && !is_rough ? REHEARSED_GAIN : HOPELESS_GAIN);
}

enum trial_result verdict_without_calls(double speed, bool is_rough, bool is_wanted)
{
    return (is_wanted ? is_rough || speed == 0 || speed > 1 / REHEARSED_GAIN : speed > REHEARSED_GAIN)
               ? TRIAL_WON
               : TRIAL_LOST;
}

enum guard_verdict verdict_on_guards(struct guard_window window, double least_heat)
{
    double failing_ns = window.missing_ns + window.exiting_ns;
    if (failing_ns < FAILING_NS)
        return GUARDS_TOO_EARLY;
    /* The window may have opened long before the values changed; the next one tells. */
    if (failing_ns < window.serving_ns / 2 || failing_ns < window.all_ns * least_heat)
        return GUARDS_HOLD;
    return window.serving_ns - window.exiting_ns <= failing_ns / 16 && window.missing_ns > 0
               ? GUARDS_FAIL_ALWAYS
               : GUARDS_FAIL_OFTEN;
}

bool verdict_is_outdated(enum reason reason, double failed_at_ns, double age_ns, double heat)
{
    bool may_pass =
        reason == REASON_NOTHING_STABLE || reason == REASON_GUARDS_FAIL || reason == REASON_NOT_FASTER;
    return may_pass && age_ns > RETRY_RATIO * failed_at_ns &&
           heat >= (reason == REASON_NOT_FASTER ? MUCH_HEAT : SOME_HEAT);
}

uint64_t verdict_next_audit_ns(uint64_t age_ns)
{
    return MAX((uint64_t)(AUDIT_RATIO * (double)age_ns), age_ns + FIRST_AUDIT_NS);
}

uint64_t verdict_loop_budget(double before_ns, double after_ns, uint64_t least)
{
    return MAX(1 + (uint64_t)(fmax(LOOP_RETURN_NS, LOOP_RETURN_RATIO * before_ns) / fmax(after_ns, 0.1)),
               8 * least);
}

bool verdict_on_launches(const struct case_progress *progress, unsigned count, double *before_ns,
                         double *after_ns)
{
    double each_ns[2][MAX_TRIAL_LAUNCHES], blocks = 0;
    for (unsigned arm = 0; arm < 2; arm++)
        for (unsigned i = 0; i < count; i++) {
            each_ns[arm][i] = progress->timed[arm][i].ns / progress->timed[arm][i].blocks;
            blocks += progress->timed[arm][i].blocks / (2 * count);
        }
    *before_ns = blocks * verdict_median(each_ns[0], count);
    *after_ns = blocks * verdict_median(each_ns[1], count);
    return *before_ns >= LEAST_KERNEL_GAIN * *after_ns;
}
