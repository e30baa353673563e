/* In `y[i] += a[k] * x[k][i]`, with the loop over k outside, each element of y is loaded and stored for every
   term. Several iterations of an outer loop of constant length are jammed into the inner one, so that the
   element stays in a register for them all.

   Each element still gets its terms in their order, if the nest has one store, which comes to each element
   once in an outer iteration, and if no load reads any of them but the one that is about to be stored. */
#pragma once
#include "specializer/passes/loops/finishing.h"

void updates_jam(LLVMValueRef function, const struct finishing *how);
