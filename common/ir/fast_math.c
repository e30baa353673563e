#include "common/ir/fast_math.h"

#include "common/ir/ir.h"
#include "common/ir/values.h"

enum { DEPTH = 4 }; /* steps that only pass a value on */

static bool passes_on(LLVMValueRef value)
{
    LLVMOpcode opcode = ir_opcode(value);
    return opcode == LLVMPHI || opcode == LLVMSelect || opcode == LLVMFNeg || opcode == LLVMFPExt ||
           opcode == LLVMShuffleVector || opcode == LLVMExtractElement || opcode == LLVMInsertElement;
}

static bool has_fma(LLVMValueRef instruction)
{
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
    return strstr(text_attribute(function, "target-features"), "+fma");
}

static bool is_arithmetic(LLVMValueRef value)
{
    LLVMOpcode opcode = ir_opcode(value);
    return opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul || opcode == LLVMFDiv ||
           ir_calls(value, "llvm.fmuladd.") || ir_calls(value, "llvm.fma.") ||
           ir_calls(value, "llvm.vector.reduce.f");
}

/* Whether its result can meet more arithmetic in registers; with `sums`, only additions count. */
static bool feeds_arithmetic(LLVMValueRef value, bool sums, unsigned depth)
{
    FOR_USES (use, value) {
        LLVMValueRef user = LLVMGetUser(use);
        LLVMOpcode opcode = ir_opcode(user);
        if (passes_on(user) ? !depth || feeds_arithmetic(user, sums, depth - 1)
                            : is_arithmetic(user) && (!sums || (opcode != LLVMFMul && opcode != LLVMFDiv)))
            return true;
    }
    return false;
}

const char *fast_math_effect(LLVMValueRef instruction)
{
    LLVMFastMathFlags flags =
        LLVMCanValueUseFastMathFlags(instruction) ? LLVMGetFastMathFlags(instruction) : 0;
    bool is_call = ir_calls(instruction, "llvm.") && !ir_calls(instruction, "llvm.fabs.");
    if (flags & LLVMFastMathAllowReassoc && is_arithmetic(instruction) &&
        (is_call || feeds_arithmetic(instruction, false, DEPTH)))
        return "-ffast-math or -fassociative-math";
    if (flags & LLVMFastMathAllowReciprocal && ir_opcode(instruction) == LLVMFDiv)
        return "-ffast-math or -freciprocal-math";
    if (flags & LLVMFastMathApproxFunc &&
        (is_call || (ir_callee(instruction) && name_is_library_function(ir_name(ir_callee(instruction))))))
        return "-ffast-math or -fapprox-func";
    if (flags & (LLVMFastMathNoSignedZeros | LLVMFastMathNoNaNs) &&
        (ir_calls(instruction, "llvm.maxnum.") || ir_calls(instruction, "llvm.minnum.")))
        return "-ffast-math, -fno-signed-zeros or -ffinite-math-only";
    if (flags & LLVMFastMathAllowContract && ir_opcode(instruction) == LLVMFMul && has_fma(instruction) &&
        feeds_arithmetic(instruction, true, DEPTH))
        return "-ffp-contract=fast, on a target with FMA";
    return NULL;
}

static const char *effect_behind(LLVMValueRef value, unsigned depth)
{
    const char *flag = LLVMIsAInstruction(value) ? fast_math_effect(value) : NULL;
    for (int i = 0; !flag && depth && passes_on(value) && i < LLVMGetNumOperands(value); i++)
        flag = effect_behind(LLVMGetOperand(value, i), depth - 1);
    return flag;
}

const char *fast_math_effect_on(LLVMValueRef instruction)
{
    const char *flag = fast_math_effect(instruction);
    for (int i = 0; !flag && is_arithmetic(instruction) && i < LLVMGetNumOperands(instruction); i++)
        flag = effect_behind(LLVMGetOperand(instruction, i), DEPTH);
    return flag;
}
