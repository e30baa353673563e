/* Finds the arrays that each iteration of a nest uses for itself. */
#pragma once
#include "specializer/passes/lanes/nest.h"

/* Fills in `scratches`, and each access's. */
bool scratch_find(struct nest *nest);

/* Once spreads are known: whether each can be given to the lanes. */
bool scratch_check(struct nest *nest);

/* The pointers that a base may be, through the nest's phis and selects, as where two rows swap places. Each
   is from outside the nest, or an alloca. 0 if there is anything else. */
enum { MAX_LEAVES = 4 };
size_t scratch_leaves(const struct nest *nest, LLVMValueRef base, LLVMValueRef leaves[MAX_LEAVES]);
