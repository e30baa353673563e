/* Where fast-math flags may have changed a result in a way that the IR does not show. Both functions return
   the compiler's flag that is at fault, or NULL. */
#pragma once
#include <llvm-c/Core.h>

const char *fast_math_effect(LLVMValueRef instruction);

/* Also through an operand, with which it may have been regrouped or fused. */
const char *fast_math_effect_on(LLVMValueRef instruction);
