/* Where a program reads the bytes of an integer, LLVM keeps each byte in a variable of its own, and a loop
   that updates the integer takes it apart and puts it together on every trip. This makes it one variable
   again. */
#pragma once
#include <llvm-c/Core.h>

void rejoin_integers(LLVMValueRef function);
