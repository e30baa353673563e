/* Keeps vector code out of a clone unless a rehearsal runs it. Loops and blocks that the captured calls did
   not reach stay scalar. Each vector loop gets a checkpoint, and one that no rehearsal passes is barred: by a
   switch in front of it, or else by another compile. */
#pragma once
#include "common/ir/emit.h"
#include "common/ir/value_map.h"
#include "specializer/model/clone.h"

/* The vector code that may be made from one loop. */
enum form { FORM_INNER, FORM_WIDE, FORM_NARROW, FORM_TILE };

struct vector_code {
    unsigned in_case, loop_id;
    enum form form;
    bool has_switch;
};

struct reach {
    LIST(struct vector_code) checkpoints; /* by number */
    LIST(struct vector_code) barred;
    unsigned in_case; /* that is being built */
};

bool reach_allows(const struct reach *reach, struct loop *loop, enum form form);
void reach_emit_checkpoint(LLVMBuilderRef builder, struct reach *reach, struct vector_code code);

/* Whether the code of the next checkpoint has been switched off. */
LLVMValueRef reach_emit_switch(LLVMBuilderRef builder, const struct reach *reach);

/* Why an innermost loop may not be vectorized, or NULL. */
const char *reach_objection(const struct reach *reach, struct flow *flow, struct loop *loop);

/* LLVM's loop vectorizer, on the loops that may have it. */
void reach_vectorize_loops(LLVMValueRef function, struct reach *reach);

/* The blocks that the captured calls may have come to, by the weights of the branches. The caller clears it.
 */
struct value_map reach_seen_blocks(struct flow *flow, LLVMValueRef function);

/* Its vectorizer of straight code, on the blocks that may have it. */
void reach_pack(LLVMValueRef function);

/* A call that enters a loop which stayed scalar for want of a profile, or finds a new callback, is counted,
 * and many such bring about another. */
void reach_count_unseen(LLVMValueRef function);
