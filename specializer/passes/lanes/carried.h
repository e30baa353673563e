/* Values that one iteration hands to the next. The tail of a nest begins where the first is used (nest.h). */
#pragma once
#include "specializer/passes/lanes/nest.h"

bool carried_counts(struct flow *flow, LLVMValueRef phi); /* it is an induction of its loop */

/* Makes those uses as late as they can be, in each loop. */
void carried_postpone(LLVMValueRef function);

/* Whether only plain arithmetic follows its first use. A tail then serves it better than a chain, which would
   compute the other operands one by one too. */
bool carried_is_used_last(const struct nest *nest, LLVMValueRef phi);

/* Whether the tail may begin in a block that not every iteration passes. An iteration that goes round it must
   have nothing left to do, and must hand on what it was handed. */
bool carried_passes_by(const struct nest *nest, LLVMBasicBlockRef block);

/* Whether the tail only picks between each carried value and a new one, as in a search for a maximum. If no
   lane would change the values that its group began with, the tail need not run. */
bool carried_are_picked(const struct nest *nest);
