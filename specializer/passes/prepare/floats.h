/* Keeps floating-point results bit for bit while constants spread and the target changes. */
#pragma once
#include "common/ir/bridge.h"

/* Spells out what the function's own target decided: whether a * b + c rounds once or twice, and which zero
 * is larger. */
void floats_fix_rounding(LLVMValueRef function);

/* Hides every float that could become a constant operand of arithmetic. LLVM would fold it in the default
   rounding mode, and turn x * -1.0 into a negation, which flips the sign of a NaN. */
void floats_seal(LLVMValueRef function);

/* Once constants have stopped spreading: those that were hidden become loads. */
void floats_unseal(LLVMValueRef function);
LLVMValueRef floats_sealed_value(LLVMValueRef instruction); /* NULL unless it is a seal */

/* An attribute of a function whose program may print which exceptions were raised. No operation may then run
   on data that the original did not give it. */
#define FLOATS_MIND_FLAGS "autojit.minds-flags"
bool floats_mind_flags(LLVMValueRef function);

/* Whether ordinary data can make it raise an exception, as 0 does a division. */
bool floats_raise_easily(LLVMValueRef instruction);

/* Whether the loop has such an operation behind a branch, which LLVM's vectorizer would run in all lanes. */
bool floats_need_masks(struct flow *flow, struct loop *loop);

/* For a call of the math library: a bit for each value that it may give to errno. Else 0. */
unsigned floats_errno_values(LLVMValueRef instruction);

/* A complex product that comes out as NaN is made again by the compiler's runtime, which knows about
   infinities. Returns that call, if the value is the call or a part of its result. */
LLVMValueRef floats_product_of(LLVMValueRef value);
void floats_purify_products(LLVMValueRef function); /* says that those calls touch no memory */

bool floats_may_regroup(LLVMValueRef value);         /* its fast-math flags allow another order */
bool floats_are_carried_in_order(struct loop *loop); /* from one iteration to the next */
bool floats_are_used(LLVMValueRef function);
bool floats_round_freely(LLVMValueRef function); /* it has kept fast-math flags */

/* Whether it is an fmax() or fmin(), and whether that could meet zeros of both signs. */
bool floats_is_extreme(LLVMValueRef value);
bool floats_order_matters(LLVMValueRef extreme);

/* After a body was inlined into a `strictfp` function: each operation then stays where it is, runs only where
   the original ran it, and rounds as the thread does at that time. */
void floats_constrain(LLVMValueRef function);

/* Whether unrolling it after that could still make a float constant. */

bool floats_could_fold(struct loop *loop);
