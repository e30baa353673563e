/* The transformations and analyses that LLVM-C lacks. Mechanism only: callers decide. */
#pragma once
#include "common/ir/values.h"

#include <llvm-c/Core.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Where LLVM or `new` finds no memory, the process ends with this status instead of aborting. */
void bridge_exit_without_memory(int status);

/* Each of these replaces the entries of `values` (NULL allowed) by their counterparts in the copy. */
LLVMValueRef bridge_copy_function(LLVMValueRef function, LLVMValueRef *values, size_t count);
/* Appends an unreachable copy of every block but the entry. */
void bridge_copy_blocks(LLVMValueRef function, LLVMValueRef *values, size_t count);

/* A copy of the module in which only these functions have bodies. */
LLVMModuleRef bridge_copy_module(LLVMValueRef *functions, size_t count);

bool bridge_inline(LLVMValueRef call);
/* Deletes a variable for an instruction that comes before its uses. False if an initializer names it. */
bool bridge_replace_global(LLVMValueRef global, LLVMValueRef instruction);
/* Puts a direct call beside an indirect one, chosen by comparing the pointer. NULL if the types differ. */
LLVMValueRef bridge_promote_call(LLVMValueRef call, LLVMValueRef callee);
/* An invoke becomes a call that does not unwind to a handler; a call stays as it is. */
LLVMValueRef bridge_plain_call(LLVMValueRef call);
/* Drops what was only known to hold at the old place. */
void bridge_hoist(LLVMValueRef instruction, LLVMValueRef before);
/* Leaves a store only the alignment and metadata that hold for the other too. */
void bridge_merge_access(LLVMValueRef kept, LLVMValueRef other);
void bridge_move_after(LLVMValueRef instruction, LLVMValueRef previous);
bool bridge_comes_before(LLVMValueRef first, LLVMValueRef second);
void bridge_strip_debug(LLVMValueRef function);
LLVMBasicBlockRef bridge_remark_block(LLVMDiagnosticInfoRef remark); /* what it is about, or NULL */
/* Appends `node` to the list in the instruction's metadata of that kind. */
void bridge_append_metadata(LLVMValueRef instruction, const char *kind, LLVMMetadataRef node);
LLVMMetadataRef bridge_new_alias_scope(LLVMContextRef context,
                                       LLVMMetadataRef domain); /* NULL makes a domain */

/* An instruction or expression on these constant operands, or NULL for its own; NULL if it does not fold. */
LLVMValueRef bridge_fold(LLVMModuleRef module, LLVMValueRef value, LLVMValueRef *operands);

void bridge_clear_fast_math(LLVMValueRef instruction, unsigned flags); /* LLVMSetFastMathFlags() only adds */

bool bridge_may_write(LLVMValueRef instruction);
bool bridge_always_continues(LLVMValueRef instruction);
bool bridge_is_speculatable(LLVMValueRef instruction);
bool bridge_is_dereferenceable(LLVMValueRef load);
/* The pointer that `pointer` is some offset from, through loops too; NULL if there are several. */
LLVMValueRef bridge_origin(LLVMValueRef pointer);

/* The source variable that holds exactly this value, or NULL. */
LLVMMetadataRef bridge_variable(LLVMValueRef value);
/* The one that lies at an offset from this pointer, or NULL. The offset becomes that within it. */
LLVMMetadataRef bridge_variable_at(LLVMValueRef pointer, uint64_t *offset);
/* Reads a variable's, member's or type's debug information. */
struct source_entity {
    const char *name; /* never NULL; not terminated */
    size_t name_length;
    LLVMMetadataRef type;  /* what it is of, points to or renames */
    uint64_t offset, size; /* in bytes */
    unsigned tag, member_count;
    bool is_fortran, is_descriptor; /* of a variable; of an array's type */
};
struct source_entity bridge_source_entity(LLVMMetadataRef node);
LLVMMetadataRef bridge_source_member(LLVMMetadataRef composite, unsigned index);

/* The analyses of one function. They hold until its blocks change. */
struct flow;
struct loop;
struct flow *flow_open(LLVMValueRef function);
void flow_close(struct flow *flow);
void flow_forget_values(struct flow *flow); /* after instructions have moved */

/* The reachable blocks, each after its predecessors but for back edges. */
LLVMBasicBlockRef *flow_blocks(struct flow *flow, size_t *count);
void flow_frequencies(struct flow *flow, double *frequencies); /* of those, for each call */
LLVMBasicBlockRef flow_dominator(struct flow *flow, LLVMBasicBlockRef block);
bool flow_dominates(struct flow *flow, LLVMBasicBlockRef first, LLVMBasicBlockRef second);
bool flow_post_dominates(struct flow *flow, LLVMBasicBlockRef later, LLVMBasicBlockRef earlier);
bool flow_reaches(struct flow *flow, LLVMValueRef from, LLVMValueRef to);
/* Whether `middle` can run after `first`, and `last` after it with no second `first` in between. */
bool flow_lies_between(struct flow *flow, LLVMValueRef first, LLVMValueRef middle, LLVMValueRef last);
bool flow_may_clobber(struct flow *flow, LLVMValueRef writer, LLVMValueRef access);
/* An alloca, fresh allocation or restrict argument whose address cannot have escaped on arrival at `block`.
 */
bool flow_is_unshared(struct flow *flow, LLVMValueRef pointer, LLVMBasicBlockRef block);

/* Outer loops come before the loops in them. */
struct loop **flow_loops(struct flow *flow, size_t *count);
struct loop *flow_loop_of(struct flow *flow, LLVMBasicBlockRef block);

struct loop_shape {
    struct loop *parent;
    LLVMBasicBlockRef header, preheader, latch; /* the last two may be NULL */
    LLVMBasicBlockRef *blocks;
    size_t block_count;
    unsigned depth;
    bool innermost;
};
struct loop_shape loop_shape(struct loop *loop);
bool loop_holds(struct loop *loop, LLVMBasicBlockRef block);
bool loop_is_simplified(struct loop *loop);  /* it has a preheader, one latch, and exits of its own */
bool loop_must_vectorize(struct loop *loop); /* by a pragma */
unsigned loop_line(struct loop *loop);       /* 0 if unknown */
unsigned loop_trips(struct flow *flow, struct loop *loop);      /* 0 unless constant */
unsigned loop_most_trips(struct flow *flow, struct loop *loop); /* 0 unless bounded */
unsigned loop_hint(struct loop *loop, const char *name);        /* 0 if absent */
void loop_set_hint(struct loop *loop, const char *name, unsigned value);
void loop_clear_hints(struct loop *loop);
/* These keep `flow` valid, except for its lists and post-dominators. */
bool loop_unroll(struct flow *flow, struct loop *loop, unsigned count);
bool loop_unroll_with_remainder(struct flow *flow, struct loop *loop,
                                unsigned count); /* so no copy tests for the end */
bool loop_peel(struct flow *flow, struct loop *loop, unsigned count);
/* Runs the first `trips` iterations, a word that leaves one at least, in a copy ahead of a loop that ends
   only at its latch. `values` become the copy's. Of `flow`, only this loop stays valid. */
void loop_split(struct loop *loop, LLVMValueRef trips, LLVMValueRef *values, size_t count);

/* Runs a copy in place of a simplified loop in LCSSA form, where the condition holds. `values` become the
   copy's. That ends `flow`'s use. */
void loop_version(struct loop *loop, LLVMValueRef condition, LLVMValueRef *values, size_t count);
/* Moves the loop into a new function, and returns the call to it, or NULL. That ends `flow`'s use. */
LLVMValueRef loop_outline(struct flow *flow, struct loop *loop);
/* The same for blocks that are entered only through the first. */
LLVMValueRef bridge_outline(LLVMBasicBlockRef *blocks, size_t count);

#ifdef __cplusplus
}
#endif
