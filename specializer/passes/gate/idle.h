/* An idle way is a side of a branch that no captured call took, and that spoils a loop: it leaves early, or
   it makes a call after which nothing in memory is known. Such are range checks, and the test of whether a
   callback is the one that was inlined. So is one that only leads to much code. Where a gate can tell that it
   will not be taken, it is pruned. */
#pragma once
#include "common/ir/emit.h"
#include "common/ir/value_map.h"

struct idle_ways {
    LIST(LLVMValueRef) branches;
    struct value_map kept; /* the blocks that remain without them */
};

struct idle_ways idle_find(struct flow *flow, LLVMValueRef function);
void idle_free(struct idle_ways *idle);

/* A copy with a guard (guards.h) in place of each branch that is not NULL. They are numbered from `first`. */
LLVMValueRef idle_prune(LLVMValueRef function, const struct idle_ways *idle, size_t first);

/* Whether it may write where no gate can know. */
bool idle_is_opaque(LLVMValueRef instruction);
