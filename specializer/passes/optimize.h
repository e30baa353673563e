/* The pipeline that a case goes through, and the knobs on it. */
#pragma once
#include "specializer/model/variant.h"
#include "specializer/passes/loops/reach.h"

#include <llvm-c/Core.h>

/* Spreads constants and unrolls, in turns, until nothing more gives way. */
void optimize_fold(LLVMValueRef function, struct variant variant);

/* Gives long loops a middle that is free of the tests for their edges, and that a gate can vouch for. */
void optimize_edges(LLVMValueRef function);

struct finishing {
    struct variant variant;
    bool cautious; /* no vectorizers, where LLVM has been seen to go wrong on constants */
    bool is_loop_root;
    struct reach *reach;
    char *loops; /* gets the lines of a clone's field; may be NULL */

    /* Results. */
    unsigned traits;
    unsigned least_budget; /* the iterations that a loop root needs to reach all its lanes */
};

/* The rest, once the guards are branches. */
void optimize_finish(LLVMValueRef function, struct finishing *how);

/* What Clang still does to IR after the plugin has taken it. */
void optimize_as_built(LLVMValueRef function);

unsigned variant_vector_bits(struct variant variant);

