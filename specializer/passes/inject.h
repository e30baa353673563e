/* Spoils a clone as options.inject asks, so that tests can see rehearsals and trials do their work. */
#pragma once
#include <llvm-c/Core.h>
#include <stdbool.h>

void inject_fault(LLVMValueRef function, bool cautious);
