/* What the unit does with an interpreter's dispatch. */
#pragma once
#include "specializer/unit/yard.h"

/* Drops the operations that no unit has seen. The dispatch leaves those to the original, on a detour. */
void interpreter_prune(const struct yard *yard, struct member *member);

/* Makes the member's compiled code jump by tables of labels: each computed goto, and a dispatch that has a
 * site. */
void interpreter_thread(struct member *member);

/* In the member's entry: returns to the original if that has to run the operation which is due. Gives the
   block that is reached instead once there have been too many detours, for the caller to end, or NULL. */
LLVMBasicBlockRef interpreter_emit_admission(LLVMBuilderRef builder, const struct yard *yard,
                                             const struct member *member, LLVMValueRef *arguments);

/* In the entry too: makes the dispatch stay until it is driven out again. */
void interpreter_emit_stay(LLVMBuilderRef builder, LLVMValueRef slot, LLVMValueRef budget);
