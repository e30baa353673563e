/* The checked kernel, which tells a rehearsal whether the original can safely run on its data. */
#pragma once
#include "common/ir/emit.h"

/* Adds CHECKED_KERNEL to the kernel's module. A thread of it notes in struct clone_findings that it has
   strayed, and ends, where the kernel would fault, touch what is no copy, or run for too long. */
void checked_add(LLVMValueRef kernel);
