/* A large function often holds several variants of a kernel, of which a run uses one. The code that no
   captured call came to is moved into functions of its own, which get no passes and a quick code generator.
 */
#pragma once
#include "common/ir/emit.h"

typedef LIST(LLVMValueRef) cold_parts;

/* The least saving, in IR instructions. A part's call hides what it writes, so a gate can then move less. */
enum { COLD_BEFORE_GATES = 3000, COLD_AFTER_GATES = 1000 };

/* Adds the new functions to `parts`. They have to be compiled with this one. */
void cold_split(LLVMValueRef function, size_t least, cold_parts *parts);

/* The IR instructions that take as long to compile as the function will. */
size_t cold_effective_size(LLVMValueRef function);
