/* Finds the dispatch of an interpreter. A computed goto is a switch while the module is captured, so that its
   loop can be outlined like any other. */
#include "common/ir/labels.h"
#include "plugin/plugin.h"

enum { LEAST_CASES = 16, MOST_COPIED = 400 /* instructions */ };

static bool was_threaded(LLVMValueRef jump)
{
    return ir_opcode(jump) == LLVMSwitch && LLVMGetMetadata(jump, metadata_kind(jump, MARK_THREADED));
}

bool interpreter_unthread(LLVMValueRef function)
{
    LLVMBasicBlockRef dispatch = NULL;
    unsigned count = 0;
    FOR_BLOCKS (block, function)
        if (ir_opcode(LLVMGetBasicBlockTerminator(block)) == LLVMIndirectBr)
            dispatch = block, count++;
    if (count != 1)
        return false;
    labels_to_switches(function);
    bridge_separate_labels(function);
    bridge_make_header(dispatch, MOST_COPIED);
    return true;
}

void interpreter_rethread(LLVMValueRef function)
{
    FOR_BLOCKS (block, function) {
        LLVMValueRef jump = LLVMGetBasicBlockTerminator(block);
        if (was_threaded(jump) && bridge_fits_table(jump)) {
            pass_copy_dispatches();
            bridge_jump_by_table(jump, NULL);
        }
    }
}

bool interpreter_is_threaded(LLVMValueRef function)
{
    FOR_BLOCKS (block, function)
        if (ir_opcode(LLVMGetBasicBlockTerminator(block)) == LLVMIndirectBr ||
            was_threaded(LLVMGetBasicBlockTerminator(block)))
            return true;
    return false;
}

/* The outlined loop starts by running the header again. */
static bool can_repeat(LLVMValueRef instruction)
{
    if (ir_opcode(instruction) == LLVMLoad)
        return !LLVMGetVolatile(instruction) && LLVMGetOrdering(instruction) == LLVMAtomicOrderingNotAtomic;
    return LLVMIsAPHINode(instruction) || LLVMIsABinaryOperator(instruction) ||
           LLVMIsACastInst(instruction) || LLVMIsAGetElementPtrInst(instruction) ||
           LLVMIsACmpInst(instruction) || LLVMIsASelectInst(instruction) || LLVMIsAFreezeInst(instruction);
}

bool interpreter_dispatches(LLVMBasicBlockRef header)
{
    LLVMValueRef jump = LLVMGetBasicBlockTerminator(header);
    FOR_INSTRUCTIONS (instruction, header)
        if (instruction != jump && !can_repeat(instruction))
            return false;
    if (ir_opcode(jump) == LLVMIndirectBr)
        return LLVMGetNumSuccessors(jump) <= MOST_LABELS && labels_are_listed_once(jump);
    return ir_opcode(jump) == LLVMSwitch &&
           (was_threaded(jump) || LLVMGetNumSuccessors(jump) > LEAST_CASES) && bridge_fits_table(jump);
}
