/* Moves a case's guards to its gate, with the loads that they and its addresses depend on.

   A load moves only if it cannot fault where the original would not, and if nothing can change its value
   on the way: each store that might is checked at the gate to lie elsewhere. */
#pragma once
#include "specializer/passes/gate/oracle.h"

struct hoisting {
    bool may_check_overlap;
    bool may_prune;                  /* idle ways (idle.h) */
    struct oracle *oracle;           /* may be NULL */
    bool checks_overlap, has_pruned; /* results */
};

/* Replaces `*function` by a copy whose guards are requirements of the gate. If some guard cannot move,
   demotes its fact and returns false. */
bool hoist_guards(LLVMValueRef *function, struct plan_case *facts, struct hoisting *how);
