/* The gate is the start of a case's entry block, where checks run before anything has had an effect. A call
   that fails one can simply start again in other code. */
#pragma once
#include "specializer/passes/gate/extent.h"

struct gate {
    LLVMValueRef function, start, end; /* the last two are placeholders */
    struct range_builder ranges;
    struct flow *flow;
    LIST(struct access) accesses; /* every plain load, store and copy */
};

void gate_open(struct gate *gate, LLVMValueRef function);
void gate_close(struct gate *gate);

/* Whether the value is known at the gate's end. */
bool gate_knows(const struct gate *gate, LLVMValueRef value);
void gate_require(struct gate *gate, LLVMValueRef condition);
/* The same where the builder stands, which must be in the gate. Returns the requirement. */
LLVMValueRef gate_require_here(LLVMBuilderRef builder, LLVMValueRef condition);

/* Whether the bytes from `start` to before `end`, as offsets from `base`, lie in one page. */
LLVMValueRef emit_same_page(LLVMBuilderRef builder, LLVMValueRef base, int64_t start, int64_t end);

LLVMValueRef emit_tallies(LLVMBuilderRef builder); /* the clone's struct tallies */
/* Adds one to a field of the clone's struct tally. */
void emit_count(LLVMBuilderRef builder, size_t field);

/* The clone's own counters and words are out of the application's reach, so they are in no access's way. */
bool is_tally_access(LLVMValueRef instruction);

/* Whether different addresses are different memory. Every check of overlap, and all that reorders accesses,
 * needs it. */
LLVMValueRef emit_no_aliases(LLVMBuilderRef builder);
void gate_require_no_aliases(LLVMValueRef function);

/* Whether the thread is in the first quarter of its stack, and the next quarter holds this many bytes. */
LLVMValueRef emit_stack_has_room(LLVMBuilderRef builder, LLVMValueRef bytes);

/* Turns the function's requirements into branches to `miss`, and leaves the builder after the last. */
void gate_lower(LLVMBuilderRef builder, LLVMValueRef function, LLVMBasicBlockRef miss);

/* The address of the thread's variable whose offset is in this field of struct clone_words. */
LLVMValueRef emit_thread_variable(LLVMBuilderRef builder, size_t field);
