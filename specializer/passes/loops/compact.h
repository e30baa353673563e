/* An inner loop that reads one field of each record, or one column, cannot load whole vectors. Where the loop
   around it reads the same values again and again, they are copied side by side onto the stack once. */
#pragma once
#include "specializer/passes/loops/finishing.h"

void compact_strided_loads(LLVMValueRef function, const struct finishing *how);
