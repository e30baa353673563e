/* Functions that stand in for a root, and calls that pass its arguments on. LLVM handles the convention. */
#pragma once
#include "common/ir/emit.h"

/* The first two arguments of a loop root (lifter/binary/packed.h). */
enum { LOOP_BUDGET, LOOP_RESULTS, LOOP_FIXED_ARGUMENTS };

/* A function that is called exactly as `model` is, on the same target, with the builder in its entry. */
LLVMValueRef add_function_like(LLVMBuilderRef builder, LLVMValueRef model, const char *name);

/* Calls `callee` as `model` is called. `arguments` may be NULL for the current function's own. */
LLVMValueRef emit_call_like(LLVMBuilderRef builder, LLVMValueRef model, LLVMValueRef callee,
                            LLVMValueRef *arguments);
void emit_return(LLVMBuilderRef builder, LLVMValueRef call);

/* Hands the current call over to `callee`, leaving no frame where the convention allows. */
void emit_jump(LLVMBuilderRef builder, LLVMValueRef callee, LLVMValueRef *arguments);

LLVMValueRef *arguments_of(LLVMValueRef function); /* the caller frees it */
void copy_target(LLVMValueRef from, LLVMValueRef to);
