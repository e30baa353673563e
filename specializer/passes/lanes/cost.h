/* A first guess at what a nest takes, as it is and in lanes. Only tuning and the trial know. */
#pragma once
#include "specializer/passes/lanes/group.h"

/* All in cycles, for one run of the loop. */

struct estimate {
    struct lane_form form;
    double cycles;
};

double cost_as_it_is(struct flow *flow, struct loop *loop);

/* The best form of vectors of up to this size; for 0, of scalars. */
struct estimate cost_in_lanes(const struct nest *nest, unsigned vector_bits);

/* The form for what whole groups leave. */
struct lane_form cost_narrow_form(struct lane_form wide);

/* By how many iterations of the loop around it the nest is best jammed, so that they share its vector loads;
 * 0 if not. */
unsigned cost_tile_height(const struct nest *nest);

/* Whether a store may meet another access, and one of the two jumps about. LLVM's vectorizer cannot check
 * that. */
bool cost_has_unbounded_overlap(struct flow *flow, struct loop *loop);
