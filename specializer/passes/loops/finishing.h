/* What the last passes of a case are told, and what they tell. */
#pragma once
#include "specializer/model/variant.h"
#include "specializer/passes/loops/reach.h"

struct finishing {
    struct variant variant;
    bool cautious; /* no vectorizers, where LLVM has been seen to go wrong on constants */
    bool is_loop_root;
    struct reach *reach;
    char *loops; /* gets the lines of a clone's field */

    /* Results. */
    unsigned traits;
    unsigned least_budget; /* the iterations that a loop root needs to reach all its lanes */
};

/* Says for the report how the loop was transformed, or why not. */
void finishing_note(const struct finishing *how, struct loop *loop, bool is_transformed, const char *pattern,
                    ...) PRINTF_LIKE(4);

/* Runs the loop vectorizer, or returns false if the clone may not have it. With a report, each hot innermost
   loop gets a note. */
bool finishing_vectorize(LLVMValueRef function, const struct finishing *how);
