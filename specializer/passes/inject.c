#include "specializer/passes/inject.h"

#include "common/base/options.h"
#include "common/ir/emit.h"

#include <stdlib.h>
#include <unistd.h>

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

/* Right only for zeros, or only for what a scramble invents too. */
static void spoil_some(LLVMValueRef store)
{
    BUILDER(builder);
    LLVMValueRef value = LLVMGetOperand(store, 0);
    emit_before(builder, store);
    LLVMSetOperand(store, 0,
                   options.inject == INJECT_WRONG_NONZERO
                       ? LLVMBuildFAdd(builder, value, value, "")
                       : emit_intrinsic(builder, "llvm.fabs", LLVMTypeOf(value), VALUES(value)));
}

static void hang(const char *name)
{
    char *path = format("%s.hang", name);
    if (access(path, F_OK) == 0)
        log_line("%s: the compile hangs", name);
    while (access(path, F_OK) == 0)
        sleep_ns(MS);
    free(path);
}

void inject_fault(LLVMValueRef function, const char *name, bool cautious)
{
    BUILDER(builder);
    if (options.inject == INJECT_CRASH)
        abort();
    if (options.inject == INJECT_HANG)
        hang(name);
    bool is_partly_wrong =
        !cautious && (options.inject == INJECT_WRONG_NONZERO || options.inject == INJECT_WRONG_NEGATIVE);
    bool is_kernel = LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv;
    bool wrong = options.inject == INJECT_WRONG_ALL || (options.inject == INJECT_WRONG_BOLD && !cautious);
    FOR_BODY (instruction, function) {
        bool returns = ir_opcode(instruction) == LLVMRet;
        if (wrong && (ir_opcode(instruction) == LLVMStore || (returns && LLVMGetNumOperands(instruction))))
            spoil(instruction);
        if (is_partly_wrong && ir_opcode(instruction) == LLVMStore &&
            (ir_kind(LLVMGetOperand(instruction, 0)) == LLVMDoubleTypeKind ||
             (is_kernel && ir_kind(LLVMGetOperand(instruction, 0)) == LLVMFloatTypeKind)))
            spoil_some(instruction);
        for (unsigned i = 0; returns && options.inject == INJECT_SLOW && i < SLOW_FENCES; i++) {
            emit_before(builder, instruction);
            emit_intrinsic(builder, is_kernel ? "llvm.nvvm.membar.gl" : "llvm.x86.sse2.mfence", NULL, NULL,
                           0);
        }
    }
}
