/* Lanes that each walk a row or a record of their own fill a vector by one load for each lane. Where the next
   such vector comes from the neighbouring elements, each lane loads several elements at once, and shuffles
   transpose them. Stores go the same way back. Loops along the rows are unrolled to bring that about. */
#pragma once
#include "common/ir/emit.h"

/* How many elements of this size a lane moves at once, at most. */
unsigned transpose_length(uint64_t element_size, unsigned lanes);

void transpose_accesses(LLVMValueRef function);
