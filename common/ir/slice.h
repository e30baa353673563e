/* What a value is computed from. */
#pragma once
#include "common/ir/emit.h"
#include "common/ir/value_map.h"

/* A value that comes from outside the function's own arithmetic: an integer argument or load, the distance
   between two pointers, a pointer's alignment, or whether a pointer or a float equals a constant. */
bool is_input(LLVMValueRef value);

/* The pointer whose low bits this value is, or NULL. */
LLVMValueRef aligned_pointer(LLVMValueRef value);

/* Whether it follows from constants, loop counters, `base` and steady inputs alone. */
bool follows_from(LLVMValueRef value, LLVMValueRef base, const struct value_map *steady);

/* Whether nothing but arguments, globals and loads lead to it, so that the entry may be able to check it. */
bool is_anchored(LLVMValueRef value);

/* The condition on which this block's branch leaves its loop, or NULL. */
LLVMValueRef exit_condition(struct flow *flow, LLVMBasicBlockRef block);
bool is_division(LLVMValueRef instruction);
bool is_pointer_test(LLVMValueRef value); /* against a constant */

/* How many operands flow into the result, if it is computed from nothing else; else -1. */
int source_count(LLVMValueRef value);

/* Adds the value and all that it is computed from, down to loads and arguments. It looks behind phis on
 * request. */
void slice_add(struct value_map *slice, LLVMValueRef value, bool through_phis);

/* A hash of how the value is reached from the arguments and globals, which holds in any copy of the function.
 */
uint64_t slice_identity(LLVMValueRef value);

LLVMValueRef branch_condition(LLVMBasicBlockRef block); /* or NULL */

/* Whether nothing but the back edge, which may have an empty block of its own, follows the block in its loop.
 */
bool ends_iteration(struct flow *flow, struct loop *loop, LLVMBasicBlockRef block);
