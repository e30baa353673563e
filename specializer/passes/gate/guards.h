/* Writes a case's facts into a copy of the function. */
#pragma once
#include "specializer/model/fact.h"

/* `EXPECT(i64 actual, i64 expected, i64 fact)` stands for a guard that has no way out yet. It may not return,
   as far as LLVM knows, so passes keep it in order; hoist.h then moves it to the entry. */
#define EXPECT "autojit.expect"
void guards_emit_expect(LLVMBuilderRef builder, LLVMValueRef actual, LLVMValueRef expected, size_t index);

/* A copy in which each fact is taken for granted. A fact placed IN_PLACE gets its guard at once: on a
   mismatch it counts an exit and goes on in a generic copy of the code. */
LLVMValueRef guards_apply(LLVMValueRef function, const struct plan_case *facts);

/* Keeps the loops of the blocks from `first` on from being unrolled or vectorized. */
void mark_cold(LLVMValueRef function, LLVMBasicBlockRef first);
