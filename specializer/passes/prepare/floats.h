/* Keeps floating-point results bit for bit while constants spread and the target changes. */
#pragma once
#include <llvm-c/Types.h>
#include <stdbool.h>

/* Fixes whether a * b + c rounds once or twice, as the function's own target decided. */
void floats_fix_rounding(LLVMValueRef function);

/* Hides every float that could become a constant operand of arithmetic. LLVM would fold it in the default
   rounding mode, and turn x * -1.0 into a negation, which flips the sign of a NaN. */
void floats_seal(LLVMValueRef function);

/* Once constants have stopped spreading: those that were hidden become loads. */
void floats_unseal(LLVMValueRef function);

/* Whether it computes with floats in a program that traps on their exceptions or reads the flags. Vector code
   also computes the lanes that the original skips. */
bool floats_are_watched(LLVMValueRef function);

/* Whether unrolling it after that could still make a float constant. */
struct loop;
bool floats_could_fold(struct loop *loop);
