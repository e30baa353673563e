/* Measures a clone against what it would replace, on the running program's own calls. */
#pragma once
#include "specializer/replay/calls.h"

enum trial_result { TRIAL_WON, TRIAL_LOST, TRIAL_UNDECIDED };

struct trial {
    uint64_t targets[ARM_COUNT];
    bool adds_stub;               /* the code before it ran unpatched */
    bool dominates;               /* the root takes much of the time */
    uint64_t patience_ns;         /* how long calls may take to come */
    struct cost costs[ARM_COUNT]; /* results, like the next */
    double calls;
    double lost_ns; /* by running the clone, where it was slower, and by timing */
};

/* Leaves the site diverted; the caller settles it. */
enum trial_result trial_run(struct trial *trial, const struct calls *calls, struct site *site);
