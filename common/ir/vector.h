/* What widening a loop needs of LLVM, and LLVM-C lacks. */
#pragma once
#include "common/ir/bridge.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whether an intrinsic has a form that works lane by lane, and whether that still takes this argument as a
 * scalar. */
bool vector_has_intrinsic(LLVMValueRef call);
bool vector_keeps_scalar(LLVMValueRef call, unsigned argument);
LLVMValueRef vector_emit_intrinsic(LLVMBuilderRef builder, LLVMValueRef call, LLVMTypeRef result,
                                   LLVMValueRef *arguments);

/* Lanes that are off read as zero. */
LLVMValueRef vector_emit_masked_load(LLVMBuilderRef builder, LLVMTypeRef type, LLVMValueRef pointer,
                                     LLVMValueRef mask);
LLVMValueRef vector_emit_masked_store(LLVMBuilderRef builder, LLVMValueRef value, LLVMValueRef pointer,
                                      LLVMValueRef mask);

/* Whether two accesses, through these pointers, may touch the same memory in any two iterations of the loop.
 */
bool vector_may_meet(struct flow *flow, struct loop *loop, LLVMValueRef first, LLVMValueRef first_pointer,
                     LLVMValueRef second, LLVMValueRef second_pointer);

/* A copy in no block, without the flags and metadata that hold only where the original runs. */
LLVMValueRef vector_copy_loosely(LLVMValueRef instruction);

#ifdef __cplusplus
}
#endif
