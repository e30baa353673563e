/* Checks at the gate that what a call writes overlaps nothing else that it touches, and tells LLVM so. Values
   then stay in registers, and loops vectorize without checks of their own. */
#pragma once
#include "specializer/passes/gate/gate.h"

/* Returns whether it added a check. */
bool separate_pointers(struct gate *gate);

/* Whether some gate has dealt with this access. */
bool is_separated(LLVMValueRef access);

/* Begins an instance of an alias scope. */
void emit_scope(LLVMBuilderRef builder, LLVMMetadataRef scope);
