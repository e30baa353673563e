/* Whether a clone has earned its place, and still does. Pure. */
#pragma once
#include "common/protocol/kernels.h"
#include "specializer/model/job.h"

enum { MOST_BATCHES = 16 };
enum trial_result { TRIAL_UNDECIDED, TRIAL_WON, TRIAL_LOST };

/* Of a trial. Start from {0}. */
struct score {
    int lead;
    unsigned batches;
    double before_ns[MOST_BATCHES], gains[MOST_BATCHES];
};

/* Adds a batch's mean times. `entering_ns` is what only the clone would pay once the trial is over. */
enum trial_result verdict_add_batch(struct score *score, double before_ns, double after_ns,
                                    double entering_ns);

/* Whether a batch is passed over, because the clone was made for another phase, which may soon come round
   again. `failing` is the share of its calls that left its fast code. */
bool verdict_awaits_phase(double gain, double failing, double trial_ns, double age_ns);

/* Of its batches, so that a call which was preempted does not count. */
double verdict_median(const double *times, unsigned count);

/* Whether a GPU kernel's clone has won, by `count` launches of each arm. Their grids may differ, so they are
   compared by the block. Gives the times of a typical launch. */
bool verdict_on_launches(const struct case_progress *progress, unsigned count, double *before_ns,
                         double *after_ns);

/* Whether a timing in the snapshots leaves a clone any hope in a trial. A variant has to show a gain. */
bool verdict_deserves_trial(double speed, bool is_rough, bool is_variant);

/* Where no call comes for a trial, that timing decides. */
enum trial_result verdict_without_calls(double speed, bool is_rough, bool is_wanted);

/* What has happened since a root's guards were last weighed. */
struct guard_window {
    double missing_ns; /* in calls that no clone took */
    double exiting_ns; /* in calls that went on in generic or unprofiled code */
    double serving_ns; /* sampled in its clones */
    double all_ns;     /* sampled anywhere */
};

enum guard_verdict { GUARDS_TOO_EARLY, GUARDS_HOLD, GUARDS_FAIL_OFTEN, GUARDS_FAIL_ALWAYS };
enum guard_verdict verdict_on_guards(struct guard_window window, double least_heat);

/* What was true of a root long ago may have been true of one phase of the program only. */
bool verdict_is_outdated(enum reason reason, double failed_at_ns, double age_ns, double heat);

uint64_t verdict_next_audit_ns(uint64_t age_ns);

/* How many iterations a loop's clone runs before it lets the original run one. */
uint64_t verdict_loop_budget(double before_ns, double after_ns, uint64_t least);
