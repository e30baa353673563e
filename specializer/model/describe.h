/* Guards in words: as the source spells them where there is debug information. */
#pragma once
#include <llvm-c/Core.h>

/* An expression such as `m->dims`, `arg2` or `*(int32_t *)(arg1 + 8)`. The caller frees it. */
char *describe(LLVMValueRef value);

/* The source file of an instruction or a function; empty if that is unknown or NULL. The caller frees it. */
char *describe_file(LLVMValueRef value);
