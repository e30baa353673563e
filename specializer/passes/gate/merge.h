/* Checks many guards on one small array with a few wide comparisons. */
#pragma once
#include "specializer/passes/gate/gate.h"

struct load_guard {
    LLVMValueRef load, requirement;
    uint64_t expected;
};
typedef LIST(struct load_guard) load_guards;

/* The guards are in the gate, in their order there. */
void merge_guards(struct gate *gate, load_guards *guards);
