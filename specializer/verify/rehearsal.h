/* Runs a clone and the original on the same captured calls, and compares results and memory. */
#pragma once
#include "specializer/profile/planner.h"

enum verdict {
    VERDICT_MATCHED,
    VERDICT_DIFFERED,
    VERDICT_MISSED,     /* its guards fail on the very calls that it was made for */
    VERDICT_IMPOSSIBLE, /* the original could not be run */
};

/* Counts the matching calls in `clone`; `detail` says where it differed. */
enum verdict rehearse(const struct calls *calls, const struct plan *plan, struct clone *clone,
                      struct refusal *detail);

/* Whether the live clones from `entry` down see this call through. */
bool is_handled(const struct calls *calls, const struct call *call, const struct root *root, uint64_t entry);

/* How many times as fast `after` is as `before` on the plan's calls; 0 if that cannot be measured. */
double rehearse_speed(const struct calls *calls, const struct plan *plan, uint64_t before, uint64_t after);
