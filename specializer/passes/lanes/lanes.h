/* Vectorizes across outer loops. Exact floating point forbids vectorizing a sum or a recurrence along itself,
   but the iterations of a loop around it can run side by side, each in its own order (nest.h).

   One mechanism gives all the forms. Vector lanes on a loop that walks a row, around one that walks a column,
   are an interchange. Scalar lanes are a jam. A jam around vector lanes is a tile, whose loads are shared in
   registers. */
#pragma once
#include "specializer/passes/loops/finishing.h"

/* Returns whether it changed anything; it may then have replaced the function. The floats must be unsealed.
 */
bool lanes_apply(LLVMValueRef *function, struct finishing *how);
