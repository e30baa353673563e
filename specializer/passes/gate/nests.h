/* Gives a loop nest a gate of its own, where the function's could not vouch for it: after a call that may
   write anywhere, or where its pointers are only known on the way. The gate also settles the range checks
   and the tests of callbacks within the nest, where it can tell that they always pass. */
#pragma once
#include "specializer/passes/gate/oracle.h"

/* A visit that fails a nest's gate counts an exit, and runs the nest as it was. Returns whether
   any nest got one. */
bool gate_nests(LLVMValueRef function, struct oracle *oracle);

/* Puts back what loop_outline() has cut out. */
void nest_inline(LLVMValueRef call);
