/* Runs a clone and the original on the same captured calls, and compares results, memory and system calls. */
#pragma once
#include "specializer/profile/uses.h"

enum verdict {
    VERDICT_MATCHED,
    VERDICT_DIFFERED,
    VERDICT_MISSED,     /* its guards fail on the very calls that it was made for */
    VERDICT_IMPOSSIBLE, /* the original could not be run */
};

struct rehearsal {
    struct calls calls; /* `original` is what the clone has to equal */
    uint64_t entry;
    struct range code;
    struct clone_chain chain; /* the clone's tallies, after those of any clones behind it */
    struct uses uses;
    bool is_cut, rounds_freely;
    bool minds_flags; /* of invalid operations, divisions by zero and overflows */
    size_t checkpoint_count;

    /* Results. */
    unsigned matches;
    uint8_t reached[MAX_CHECKPOINTS];
    struct refusal difference;
};

/* For each case: some of its calls as they were, and one with scrambled data and shorter loops. */
enum verdict rehearse_plan(struct rehearsal *rehearsal, const struct plan *plan);

/* One call, as it was. */
enum verdict rehearse_call(struct rehearsal *rehearsal, const struct call *call);

/* Whether the chain of clones from `entry` down sees this call through. */
bool rehearse_is_handled(const struct calls *calls, const struct call *call, const struct clone_chain *chain,
                         uint64_t entry, uint64_t *ns);

/* How many times as fast `after` is as `before` on the plan's calls; 0 if that cannot be measured. */
double rehearse_speed(const struct calls *calls, const struct plan *plan, uint64_t before, uint64_t after);
