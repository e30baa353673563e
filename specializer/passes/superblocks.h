/* Copies small blocks where hot paths meet, so that each path runs straight on and keeps what it knows. In an
   interpreter, each frequent operation gets a tail of its own. Copying a block changes no result. */
#pragma once
#include "common/ir/emit.h"

/* A way in gets its copy if one call takes it `least` times for each instruction of the block. */
void superblocks_form(LLVMValueRef function, double least);
