/* From a GPU kernel and its facts to the PTX of a clone. */
#pragma once
#include "specializer/cuda/guard.h"

/* Specializes a copy of the kernel. Returns whether that has fewer long or unknown loops, or fewer divisions
 * by variables. */
bool kernel_specialize(LLVMValueRef kernel, struct launch_facts *facts, bool unrolls_far);

/* The module's PTX, with the checked kernel in place of the original. The caller frees it. */
char *kernel_finish(LLVMValueRef kernel, const struct launch_facts *facts);
