/* An `int` that runs on through an inner loop, as in `a[k++]`, is widened there and cut back after it. LLVM
   then sees no counter in the outer loop, and so no address that follows from it can be bounded.

   Where only the low half of such a value is used, the cut need not be part of its step. */
#pragma once
#include "common/ir/emit.h"

/* Needs the inner loops' last values worked out, which `indvars` does. Returns whether it has changed any. */
bool counters_uncut(LLVMValueRef function);
