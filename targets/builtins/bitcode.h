/* The builtins of each level, as the compiler process carries them. Workers only. */
#pragma once
#include "targets/x86_64/levels.h"

#include <llvm-c/Core.h>

/* The builtin for the C library's `name`, in a module of its own; NULL if the level has none. */
LLVMValueRef bitcode_builtin(enum level level, const char *name);
