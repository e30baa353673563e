/* A copy of a function has other label addresses, so it can jump only to labels that it knows by number. */
#pragma once
#include <llvm-c/Core.h>
#include <stdbool.h>

/* Turns each computed goto into a switch with MARK_THREADED, if every label that they can reach is named in
   the function or read from a constant table. Otherwise, as where labels are kept in variables, it changes
   nothing. */
void labels_to_switches(LLVMValueRef body);

bool labels_are_listed_once(LLVMValueRef jump);

/* Turns one computed goto into such a switch, on the number of its successor. */
void labels_switch_by(LLVMBuilderRef builder, LLVMValueRef jump, LLVMValueRef number);
