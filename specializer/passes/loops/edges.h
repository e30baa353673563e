/* Takes the handling of an array's edges out of the middle of the loop over it. */
#pragma once
#include <llvm-c/Core.h>
#include <stdbool.h>

/* Where a rotated innermost loop tests, clamps or wraps its counter, its first and last iterations get loops
   of their own. Between them the outcome is known, and addresses advance evenly. */
bool split_edges(LLVMValueRef function);
