/* Which values of a function would pay if they were constants, and how much. Only a value that reaches a
   branch, a loop bound, an address, a divisor or a call target is wanted at all. */
#pragma once
#include "common/ir/emit.h"
#include "common/ir/value_map.h"

enum role {
    ROLE_SHAPE, /* a short loop's bound, a divisor, a copy's size, a call target */
    ROLE_DIVISOR,
    ROLE_STRIDE,
    ROLE_BRANCH,
    ROLE_EXTENT, /* a long loop's bound */
    ROLE_OFFSET, /* merely added to an address */
    ROLE_COUNT
};

struct demand {
    struct value_map scores[ROLE_COUNT]; /* instructions saved, roughly */
};

/* `counts` says how often each block runs. A branch counts only if it would fold, given the values in
   `steady`; NULL takes every value for steady. */
void demand_find(struct demand *demand, struct flow *flow, const struct value_map *counts,
                 const struct value_map *steady);
void demand_clear(struct demand *demand);

/* The work that the `fixed` inputs would reshape: short loops, divisions and copies. */
double demand_promise(LLVMValueRef function, const struct value_map *counts, const struct value_map *fixed);

/* A value that comes from outside the function's own arithmetic: an integer argument or load, the distance
   between two pointers, a pointer's alignment, or whether a pointer equals a constant. */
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
