#include "specializer/passes/prepare/rejoin.h"

#include "common/ir/emit.h"
#include "targets/x86_64/machine.h"

#include <stdlib.h>

enum { LEAST_PARTS = 4, MAX_DEPTH = 12, MAX_ROUNDS = 4 };

/* How many phis the value is pieced together from, all of one block; negative if anything else goes into it.
 */
static int count_parts(LLVMValueRef value, LLVMBasicBlockRef *block, unsigned depth)
{
    LLVMOpcode opcode = ir_opcode(value);
    if (opcode == LLVMPHI && (!*block || *block == LLVMGetInstructionParent(value))) {
        *block = LLVMGetInstructionParent(value);
        return 1;
    }
    bool moves_bits = opcode == LLVMZExt || ((opcode == LLVMShl || opcode == LLVMAnd) &&
                                             LLVMIsAConstantInt(LLVMGetOperand(value, 1)));
    if (!depth || !(moves_bits || opcode == LLVMOr))
        return -1;
    int first = count_parts(LLVMGetOperand(value, 0), block, depth - 1);
    int second = moves_bits || first < 0 ? 0 : count_parts(LLVMGetOperand(value, 1), block, depth - 1);
    return first < 0 || second < 0 ? -1 : first + second;
}

/* What the value will be when its phis are entered from `way`. */
static LLVMValueRef emit_on_way(LLVMBuilderRef builder, LLVMValueRef value, LLVMBasicBlockRef way)
{
    for (unsigned i = 0; ir_opcode(value) == LLVMPHI; i++)
        if (LLVMGetIncomingBlock(value, i) == way)
            return LLVMGetIncomingValue(value, i);
    if (LLVMIsConstant(value))
        return value;
    LLVMValueRef first = emit_on_way(builder, LLVMGetOperand(value, 0), way);
    return ir_opcode(value) == LLVMZExt
               ? LLVMBuildZExt(builder, first, LLVMTypeOf(value), "")
               : LLVMBuildBinOp(builder, ir_opcode(value), first,
                                emit_on_way(builder, LLVMGetOperand(value, 1), way), "");
}

static bool rejoin(LLVMValueRef whole)
{
    BUILDER(builder);
    LLVMBasicBlockRef block = NULL;
    LLVMUseRef use = LLVMGetFirstUse(whole);
    if (ir_opcode(whole) != LLVMOr || !is_word_sized(whole) || !use ||
        ir_opcode(LLVMGetUser(use)) == LLVMOr || count_parts(whole, &block, MAX_DEPTH) < LEAST_PARTS)
        return false;
    LLVMValueRef model = LLVMGetFirstInstruction(block);
    for (unsigned i = 0; i < LLVMCountIncoming(model); i++) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(model, i));
        if (ir_opcode(branch) != LLVMBr ||
            (LLVMIsConditional(branch) && LLVMGetSuccessor(branch, 0) == LLVMGetSuccessor(branch, 1)))
            return false;
    }
    emit_before(builder, model);
    LLVMValueRef phi = LLVMBuildPhi(builder, LLVMTypeOf(whole), "");
    for (unsigned i = 0; i < LLVMCountIncoming(model); i++) {
        LLVMBasicBlockRef way = LLVMGetIncomingBlock(model, i);
        emit_before(builder, LLVMGetBasicBlockTerminator(way));
        LLVMValueRef value = emit_on_way(builder, whole, way);
        LLVMAddIncoming(phi, &value, &way, 1);
    }
    LLVMReplaceAllUsesWith(whole, phi);
    return true;
}

void rejoin_integers(LLVMValueRef function)
{
    bool changed = true;
    for (unsigned round = 0; changed && round < MAX_ROUNDS; round++) {
        LIST(LLVMValueRef) wholes = {0};
        FOR_BODY (instruction, function)
            if (ir_opcode(instruction) == LLVMOr)
                LIST_ADD(wholes, instruction);
        changed = false;
        FOR_LIST (whole, wholes)
            changed |= rejoin(*whole);
        free(wholes.items);
        if (changed)
            run_passes(function, "instcombine<no-verify-fixpoint>,adce,simplifycfg");
    }
}
