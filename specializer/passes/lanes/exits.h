/* Ways out of a nest that no count foretells. At such a bail the group gives up, and the original runs its
   iterations again. So the group must have had no effect yet, and its later lanes, whose iterations may never
   come, must not have faulted. */
#pragma once
#include "specializer/passes/lanes/nest.h"

/* Whether a group can know beforehand that the loop lasts for all its lanes. */
bool exits_can_end(struct nest *nest);

/* Sets each access's `is_premature`. */
bool exits_check(struct nest *nest);

/* Asks the kernel, once for the whole loop, whether all that is read prematurely can be read. */
void exits_require_readable(LLVMBuilderRef builder, const struct nest *nest, LLVMBasicBlockRef give_up);
