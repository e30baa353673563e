/* Which values of a function would pay if they were constants, and how much. Only a value that reaches a
   branch, a loop bound, an address, a divisor or a call target is wanted at all. */
#pragma once
#include "common/ir/slice.h"
#include "common/ir/value_map.h"

enum role {
    ROLE_SHAPE, /* a short loop's bound, a divisor, a copy's size, a call target */
    ROLE_DIVISOR,
    ROLE_STRIDE,
    ROLE_BRANCH,
    ROLE_CHOICE, /* of one among several loops, each of which some calls run */
    ROLE_EXTENT, /* a long loop's bound */
    ROLE_OFFSET, /* merely added to an address */
    ROLE_COUNT
};

struct demand {
    struct value_map scores[ROLE_COUNT]; /* instructions saved, roughly */
    struct value_map bounds;             /* all on which the length of a loop that ran depends */
};

/* `counts` says how often each block runs. A branch counts only if it would fold, given the values in
   `steady`; NULL takes every value for steady. */
void demand_find(struct demand *demand, struct flow *flow, const struct value_map *counts,
                 const struct value_map *steady);
void demand_clear(struct demand *demand);

/* The instructions that have run in the loop, and in those inside it. */
double loop_work(struct loop *loop, const struct value_map *counts);

/* The work that the `fixed` inputs would reshape: short loops, divisions and copies. Loops that only vectors
 * could help count half. */
double demand_promise(LLVMValueRef function, const struct value_map *counts, const struct value_map *fixed);
