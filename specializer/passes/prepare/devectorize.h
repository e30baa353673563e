/* Stock IR is already vectorized for the build's target. Each vector loop comes with a scalar one for the
   remainder, which can do all the work; sending it all there gives the loop back as it was written. */
#pragma once
#include <llvm-c/Core.h>

void devectorize(LLVMValueRef function);
