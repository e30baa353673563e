/* Computes 32-bit indexes in 64 bits, where the gate can check that they do not wrap. LLVM then sees which
   accesses lie side by side. */
#pragma once
#include "common/ir/value_map.h"
#include "specializer/passes/gate/gate.h"

/* Considers the values in `wanted`. Returns whether it added a check. */
bool widen_indexes(struct gate *gate, const struct value_map *wanted);

/* LLVM rewrites casts between 32 and 64 bits as masks and shifts, through which it can neither count a loop
   nor follow an index. This holds until instcombine runs again. */
void restore_casts(LLVMValueRef function);
