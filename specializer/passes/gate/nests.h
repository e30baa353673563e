/* Gives a loop nest a gate of its own, where the function's could not vouch for it: after a call that may
   write anywhere, or where its pointers are only known on the way. */
#pragma once
#include <llvm-c/Core.h>
#include <stdbool.h>

#define HINT_TRIED "autojit.tried" /* on a loop that is to get no further gate */

/* A visit that fails a nest's gate counts an exit in `tallies`, and runs the nest as it was. Returns whether
   any nest got one. */
bool gate_nests(LLVMValueRef function, LLVMValueRef tallies);
