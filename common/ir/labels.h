/* A copy of a function has other label addresses, so it can jump only to labels that it knows by number. */
#pragma once
#include <llvm-c/Core.h>

/* Turns each computed goto into a switch with MARK_THREADED, if every label that they can reach is named in
   the function or read from a constant table. Otherwise, as where labels are kept in variables, it changes
   nothing. */
void labels_to_switches(LLVMValueRef body);
