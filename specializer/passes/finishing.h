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

/* Says for the report how the loop at a source line was transformed, or why not. */
void finishing_note(const struct finishing *how, unsigned line, bool is_transformed, const char *pattern, ...)
    PRINTF_LIKE(4);
