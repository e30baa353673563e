/* Whether a copy of a function, compiled again and placed elsewhere, would do just what the original does. */
#pragma once
#include "common/base/reasons.h"
#include "lifter/closure/closure.h"

#include <llvm-c/Core.h>

bool body_is_cloneable(LLVMValueRef body, struct refusal *why);

/* False for a cloneable body that calls setjmp. It can be copied as it is, but not inlined or given guards.
 */
bool body_returns_once(LLVMValueRef body, struct refusal *why);
