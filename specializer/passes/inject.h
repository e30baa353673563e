/* Spoils a clone as options.inject asks, so that tests can see rehearsals and trials do their work. */
#pragma once
#include <llvm-c/Core.h>
#include <stdbool.h>

/* `hang` lasts while the working directory has a file `NAME.hang`. */
void inject_fault(LLVMValueRef function, const char *name, bool cautious);
