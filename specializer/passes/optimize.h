/* The pipeline that a case goes through, and the knobs on it. */
#pragma once
#include "specializer/passes/loops/finishing.h"

#include <llvm-c/Core.h>

/* Spreads constants and unrolls, in turns, until nothing more gives way. */
void optimize_fold(LLVMValueRef function, struct variant variant);

/* Gives long loops a middle that is free of the tests for their edges, and that a gate can vouch for. */
void optimize_edges(LLVMValueRef function);

/* The rest, once the guards are branches. */
LLVMValueRef optimize_finish(LLVMValueRef function,
                             struct finishing *how); /* returns it, or what replaces it */

/* For a function of the unit, once its callees are inlined. No loop is vectorized. See superblocks_form() for
 * the frequency. */
void optimize_part(LLVMValueRef function, double least_frequency);

/* What Clang still does to IR after the plugin has taken it. */
void optimize_as_built(LLVMValueRef function);
