/* Times a clone and its rival on the running program's own calls. Nothing here waits, and policy/verdict.h
 * decides. */
#pragma once
#include "specializer/replay/harness.h"

struct trial {
    /* The caller sets these. */
    const struct harness *harness;
    struct trial_setup setup; /* but for the shifts and the mask */
    double call_ns;           /* roughly, of one timed call */
    bool dominates;           /* the root takes much of the time */

    double calls; /* so far */

    unsigned dropped; /* batches in which a thread lost its core */
    bool is_paced;
    uint64_t start_ns, start_ticks;
    struct timed taken[CLASSES][ARM_COUNT]; /* by earlier batches */
    unsigned counted_arms;
    uint64_t counting_since_ns;
    double counts[MAX_COUNTERS], calls_before_counting;
    double calls_at_batch; /* when the last was taken */
};

/* Returns the code to divert the site to. */
uint64_t trial_arm(struct trial *trial);

/* If each arm has had enough calls of like sizes since the last batch, gives the mean time of a call in each.
 */
bool trial_take_batch(struct trial *trial, double ns[ARM_COUNT]);

/* Perf counters see the whole process, so after the verdict each arm gets every call for a moment. Call this
   until it returns true; it has then filled in the counters. */
bool trial_count_events(struct trial *trial, struct cost costs[ARM_COUNT]);
