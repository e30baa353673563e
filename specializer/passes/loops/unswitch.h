/* A branch in a loop may go one way for a whole visit, and yet another way in the next, as where an
   interpolation picks its cell before it walks the channels. No guard can fix that. A copy of the loop for
   each way has no such branch, and can be unrolled into straight code or vectorized. */
#pragma once
#include "common/ir/bridge.h"

/* Does so to small innermost loops in which the profile has seen such a branch go both ways. Their conditions
   must have been hoisted. Returns whether there was one. */
bool unswitch_choices(LLVMValueRef function);
