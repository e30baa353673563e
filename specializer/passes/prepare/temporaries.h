/* Moves a heap block to the stack once its size is a small constant and it lives within the clone. */
#pragma once
#include "common/ir/emit.h"

#define ALLOCATORS "malloc|_Znwm|_Znam"
#define DEALLOCATORS "free|_ZdlPv|_ZdaPv|_ZdlPvm|_ZdaPvm"

/* On one of those that reaches the system's own C or C++ library, in a program that uses its allocator. */
#define SYSTEM_FUNCTION "autojit-system"

/* Hides the allocator from LLVM, which would remove or merge calls that a program can observe. */
void keep_allocations(LLVMValueRef body);

/* Gives a variable-length array a fixed slot, once its length is a constant, so that it can go into
 * registers. */
bool fix_stack_arrays(LLVMValueRef function);

/* Acts only where the allocator is the system's own, and no other block comes or goes in between, so the heap
   ends up as it would have. Returns whether it changed anything. */
bool stack_temporaries(LLVMValueRef function);
