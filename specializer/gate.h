/* The gate is the start of a case's entry block, where checks run before anything has had an effect. A call
   that fails one can simply start again in other code. */
#pragma once
#include "specializer/extent.h"

struct gate {
    LLVMValueRef function, start, end; /* the last two are placeholders */
    struct surveyor surveyor;
    struct flow *flow;
    LIST(struct access) accesses; /* every plain load, store and copy */
};

void gate_open(struct gate *gate, LLVMValueRef function);
void gate_close(struct gate *gate);

/* Whether the value is known at the gate's end. */
bool gate_knows(const struct gate *gate, LLVMValueRef value);
void gate_require(struct gate *gate, LLVMValueRef condition);

/* Turns the function's requirements into branches to `miss`, and leaves the builder after the last. */
void gate_lower(LLVMValueRef function, LLVMBasicBlockRef miss);
