#include "common/ir/slice.h"

#include <sys/param.h>
#include <xxhash.h>

enum { SLICE_LIMIT = 96, CACHE_LINE = 64, IDENTITY_DEPTH = 5 };

bool is_division(LLVMValueRef instruction)
{
    LLVMOpcode opcode = ir_opcode(instruction);
    return opcode == LLVMUDiv || opcode == LLVMSDiv || opcode == LLVMURem || opcode == LLVMSRem;
}

bool is_pointer_test(LLVMValueRef value)
{
    return ir_opcode(value) == LLVMICmp && ir_kind(LLVMGetOperand(value, 0)) == LLVMPointerTypeKind &&
           LLVMIsConstant(LLVMGetOperand(value, 1));
}

LLVMValueRef aligned_pointer(LLVMValueRef value)
{
    if (ir_opcode(value) != LLVMAnd || !LLVMIsAConstantInt(LLVMGetOperand(value, 1)))
        return NULL;
    LLVMValueRef bits = LLVMGetOperand(value, 0);
    uint64_t mask = LLVMConstIntGetZExtValue(LLVMGetOperand(value, 1));
    if (mask < CACHE_LINE && ir_opcode(bits) == LLVMLShr && LLVMIsAConstantInt(LLVMGetOperand(bits, 1))) {
        mask <<= MIN(LLVMConstIntGetZExtValue(LLVMGetOperand(bits, 1)), 32);
        bits = LLVMGetOperand(bits, 0);
    }
    return mask < CACHE_LINE && ir_opcode(bits) == LLVMPtrToInt ? LLVMGetOperand(bits, 0) : NULL;
}

/* Only a test for equality raises nothing for a NaN. */
static bool is_float_test(LLVMValueRef value)
{
    return ir_opcode(value) == LLVMFCmp &&
           (LLVMGetFCmpPredicate(value) == LLVMRealOEQ || LLVMGetFCmpPredicate(value) == LLVMRealUNE) &&
           LLVMIsAConstantFP(LLVMGetOperand(value, 1)) &&
           (LLVMIsAArgument(LLVMGetOperand(value, 0)) ||
            (ir_opcode(LLVMGetOperand(value, 0)) == LLVMLoad && is_anchored(value)));
}

bool is_input(LLVMValueRef value)
{
    if (!is_word_sized(value))
        return false;
    if (ir_opcode(value) == LLVMSub)
        return ir_opcode(LLVMGetOperand(value, 0)) == LLVMPtrToInt &&
               ir_opcode(LLVMGetOperand(value, 1)) == LLVMPtrToInt;
    if (ir_opcode(value) == LLVMLoad)
        return is_plain_access(value);
    return LLVMIsAArgument(value) || is_pointer_test(value) || is_float_test(value) || aligned_pointer(value);
}

int source_count(LLVMValueRef value)
{
    if (ir_is_call(value))
        return ir_calls(value, "llvm.") && bridge_is_speculatable(value) ? (int)LLVMGetNumArgOperands(value)
                                                                         : -1;
    bool computed = LLVMIsAInstruction(value) && ir_opcode(value) != LLVMLoad &&
                    ir_opcode(value) != LLVMAlloca && ir_opcode(value) != LLVMLandingPad &&
                    !bridge_may_write(value);
    return computed ? LLVMGetNumOperands(value) : -1;
}

static bool slice_is_steady(LLVMValueRef value, LLVMValueRef base, const struct value_map *steady,
                            struct value_map *visited)
{
    if (value == base || LLVMIsConstant(value) || map_get(visited, value) != 0)
        return true;
    map_set(visited, value, 1);
    if (is_input(value))
        return !steady || map_get(steady, value) != 0;
    int count = source_count(value);
    for (int i = 0; i < count; i++)
        if (visited->count > SLICE_LIMIT || !slice_is_steady(LLVMGetOperand(value, i), base, steady, visited))
            return false;
    return count >= 0;
}

bool follows_from(LLVMValueRef value, LLVMValueRef base, const struct value_map *steady)
{
    struct value_map visited = {0};
    bool follows = slice_is_steady(value, base, steady, &visited);
    map_clear(&visited);
    return follows;
}

LLVMValueRef branch_condition(LLVMBasicBlockRef block)
{
    LLVMValueRef end = LLVMGetBasicBlockTerminator(block);
    bool decides = ir_opcode(end) == LLVMSwitch || (ir_opcode(end) == LLVMBr && LLVMIsConditional(end));
    return decides ? LLVMGetOperand(end, 0) : NULL;
}

LLVMValueRef exit_condition(struct flow *flow, LLVMBasicBlockRef block)
{
    struct loop *loop = flow_loop_of(flow, block);
    LLVMValueRef end = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; loop && i < LLVMGetNumSuccessors(end); i++)
        if (!loop_holds(loop, LLVMGetSuccessor(end, i)))
            return branch_condition(block);
    return NULL;
}

bool ends_iteration(struct flow *flow, struct loop *loop, LLVMBasicBlockRef block)
{
    LLVMBasicBlockRef latch = loop_shape(loop).latch;
    return latch == block || (latch && flow_dominator(flow, latch) == block && !branch_condition(latch) &&
                              ir_opcode(LLVMGetFirstInstruction(latch)) != LLVMPHI);
}

static bool is_anchored_within(LLVMValueRef value, unsigned depth)
{
    if (!LLVMIsAInstruction(value))
        return true;
    if (!depth || ir_opcode(value) == LLVMPHI ||
        (ir_opcode(value) != LLVMLoad && !bridge_is_speculatable(value)))
        return false;
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        if (!is_anchored_within(LLVMGetOperand(value, i), depth - 1))
            return false;
    return true;
}

bool is_anchored(LLVMValueRef value)
{
    return is_anchored_within(value, 8);
}

void slice_add(struct value_map *slice, LLVMValueRef value, bool through_phis)
{
    if (LLVMIsConstant(value) || map_get(slice, value) != 0)
        return;
    map_set(slice, value, 1);
    for (int i = 0; (through_phis || ir_opcode(value) != LLVMPHI) && i < source_count(value); i++)
        slice_add(slice, LLVMGetOperand(value, i), through_phis);
}

static uint64_t identity_within(LLVMValueRef value, unsigned depth)
{
    if (LLVMIsAConstantInt(value) && is_word_sized(value))
        return LLVMConstIntGetZExtValue(value);
    if (LLVMIsAGlobalValue(value))
        return XXH3_64bits(ir_name(value), strlen(ir_name(value)));
    uint64_t parts[4] = {ir_opcode(value)};
    if (LLVMIsAArgument(value))
        parts[1] = 1 + argument_index(value);
    for (int i = 0;
         depth && LLVMIsAUser(value) && ir_opcode(value) != LLVMPHI && i < MIN(LLVMGetNumOperands(value), 3);
         i++)
        parts[1 + i] = identity_within(LLVMGetOperand(value, i), depth - 1);
    return XXH3_64bits(parts, sizeof parts);
}

uint64_t slice_identity(LLVMValueRef value)
{
    return identity_within(value, IDENTITY_DEPTH);
}
