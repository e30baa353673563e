#include "specializer/passes/inject.h"

#include "common/base/options.h"
#include "common/ir/emit.h"

#include <stdlib.h>

enum { SLOW_FENCES = 64 };

static void spoil(LLVMValueRef instruction)
{
    BUILDER(builder);
    LLVMValueRef value = LLVMGetOperand(instruction, 0);
    emit_before(builder, instruction);
    if (ir_kind(value) == LLVMIntegerTypeKind)
        LLVMSetOperand(instruction, 0,
                       LLVMBuildXor(builder, value, LLVMConstInt(LLVMTypeOf(value), 1, false), ""));
    else if (ir_kind(value) == LLVMDoubleTypeKind || ir_kind(value) == LLVMFloatTypeKind)
        LLVMSetOperand(instruction, 0, LLVMBuildFNeg(builder, value, ""));
}

void inject_fault(LLVMValueRef function, bool cautious)
{
    BUILDER(builder);
    if (options.inject == INJECT_CRASH)
        abort();
    bool wrong = options.inject == INJECT_WRONG_ALL || (options.inject == INJECT_WRONG_BOLD && !cautious);
    FOR_BODY (instruction, function) {
        bool returns = ir_opcode(instruction) == LLVMRet;
        if (wrong && (ir_opcode(instruction) == LLVMStore || (returns && LLVMGetNumOperands(instruction))))
            spoil(instruction);
        for (unsigned i = 0; returns && options.inject == INJECT_SLOW && i < SLOW_FENCES; i++) {
            emit_before(builder, instruction);
            emit_intrinsic(builder, "llvm.x86.sse2.mfence", NULL, NULL, 0);
        }
    }
}
