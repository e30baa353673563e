/* Puts loops over groups of lanes in front of a nest. The original stays, for whatever iterations they leave.
 */
#pragma once
#include "specializer/passes/lanes/group.h"
#include "specializer/passes/loops/reach.h"

struct widening {
    struct lane_form wide;   /* for whole groups; no parts if there are to be none */
    struct lane_form narrow; /* the same for the rest, under a mask unless that is known to be whole */
    bool is_narrow_whole;
    bool is_tile;
    bool is_minor; /* little would be lost if the original had to do all the work */ /* its loops are to get
                                                                                        lanes of their own */
};

/* Ends the use of the nest's flow, which the caller closes. Stack slots are left for LLVM to promote. */
void widen_nest(const struct nest *nest, struct widening how, struct reach *reach);
