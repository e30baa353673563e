#include "specializer/passes/gate/widen.h"

enum { HALF = 32, MAX_DEPTH = 8 };

static bool is_linear(LLVMValueRef value)
{
    LLVMOpcode opcode = ir_opcode(value);
    return opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMMul ||
           (opcode == LLVMOr && LLVMGetIsDisjoint(value)) ||
           (opcode == LLVMShl && LLVMIsAConstantInt(LLVMGetOperand(value, 1)));
}

static LLVMValueRef emit_like(LLVMBuilderRef builder, LLVMValueRef model, LLVMValueRef left,
                              LLVMValueRef right)
{
    return LLVMBuildBinOp(builder, ir_opcode(model) == LLVMOr ? LLVMAdd : ir_opcode(model), left, right, "");
}

/* A word whose low half is this 32-bit value. */
static LLVMValueRef emit_wide(LLVMBuilderRef builder, LLVMValueRef value, unsigned depth)
{
    if (ir_opcode(value) == LLVMTrunc && LLVMTypeOf(LLVMGetOperand(value, 0)) == word_type)
        return LLVMGetOperand(value, 0);
    if (!depth || !is_linear(value))
        return LLVMBuildSExt(builder, value, word_type, "");
    LLVMValueRef left = emit_wide(builder, LLVMGetOperand(value, 0), depth - 1);
    return emit_like(builder, value, left, emit_wide(builder, LLVMGetOperand(value, 1), depth - 1));
}

/* A word whose low half is the high half of `value`; NULL unless the low half of that is plainly zero. LLVM
   writes a sign extension as a shift up and down, and then moves arithmetic in between. */
static LLVMValueRef emit_high_half(LLVMBuilderRef builder, LLVMValueRef value, unsigned depth)
{
    if (LLVMIsAConstantInt(value))
        return (uint32_t)LLVMConstIntGetZExtValue(value) ? NULL
                                                         : word(LLVMConstIntGetSExtValue(value) >> HALF);
    if (!depth || !is_linear(value))
        return NULL;
    LLVMValueRef left = LLVMGetOperand(value, 0), right = LLVMGetOperand(value, 1);
    if (ir_opcode(value) == LLVMShl)
        return LLVMConstIntGetZExtValue(right) < HALF
                   ? NULL
                   : emit_like(builder, value, left, word(LLVMConstIntGetZExtValue(right) - HALF));
    LLVMValueRef high_left = emit_high_half(builder, left, depth - 1),
                 high_right = emit_high_half(builder, right, depth - 1);
    if (ir_opcode(value) == LLVMMul)
        return high_right  ? emit_like(builder, value, left, high_right)
               : high_left ? emit_like(builder, value, high_left, right)
                           : NULL;
    return high_left && high_right ? emit_like(builder, value, high_left, high_right) : NULL;
}

static bool widen(struct gate *gate, LLVMValueRef index)
{
    BUILDER(builder);
    LLVMOpcode opcode = ir_opcode(index);
    if (opcode != LLVMSExt && opcode != LLVMZExt && opcode != LLVMAShr && opcode != LLVMAnd)
        return false;
    LLVMValueRef source = LLVMGetOperand(index, 0), wide = NULL,
                 amount = LLVMIsACastInst(index) ? NULL : LLVMGetOperand(index, 1);
    uint64_t constant = amount && LLVMIsAConstantInt(amount) ? LLVMConstIntGetZExtValue(amount) : UINT64_MAX;
    emit_before(builder, index);
    if (opcode == LLVMAShr && constant <= HALF)
        wide = emit_high_half(builder, source, MAX_DEPTH);
    else if (opcode == LLVMAnd && constant == UINT32_MAX)
        wide = source;
    else if (!amount && LLVMTypeOf(source) == int_type &&
             (is_linear(source) || ir_opcode(source) == LLVMTrunc))
        wide = emit_wide(builder, source, MAX_DEPTH);
    bool is_signed = opcode == LLVMSExt || opcode == LLVMAShr;
    if (!wide || scev_of(gate->flow, wide) == scev_of(gate->flow, index) ||
        !extent_confine(&gate->ranges, wide, is_signed ? INT32_MIN : 0, is_signed ? INT32_MAX : UINT32_MAX))
        return false;
    emit_before(builder, index);
    if (opcode == LLVMAShr)
        wide = LLVMBuildShl(builder, wide, word(HALF - constant), "");
    LLVMReplaceAllUsesWith(index, wide);
    return true;
}

bool widen_indexes(struct gate *gate, const struct value_map *wanted)
{
    bool widened = false;
    size_t count;
    LLVMBasicBlockRef *blocks = flow_blocks(gate->flow, &count);
    for (size_t i = 0; i < count; i++)
        FOR_INSTRUCTIONS (index, blocks[i])
            if (flow_loop_of(gate->flow, blocks[i]) && LLVMTypeOf(index) == word_type &&
                map_get(wanted, index) != 0)
                widened |= widen(gate, index);
    return widened;
}

static void unmask_test(LLVMValueRef test)
{
    BUILDER(builder);
    if (ir_opcode(test) != LLVMICmp || LLVMGetICmpPredicate(test) > LLVMIntNE)
        return;
    LLVMValueRef masked = LLVMGetOperand(test, 0), goal = LLVMGetOperand(test, 1);
    if (ir_opcode(masked) != LLVMAnd || LLVMGetOperand(masked, 1) != word(UINT32_MAX) ||
        !LLVMIsAConstantInt(goal) || LLVMConstIntGetZExtValue(goal) > UINT32_MAX)
        return;
    emit_before(builder, test);
    LLVMSetOperand(test, 0, LLVMBuildTrunc(builder, LLVMGetOperand(masked, 0), int_type, ""));
    LLVMSetOperand(test, 1, LLVMConstTrunc(goal, int_type));
    LLVMSetICmpSameSign(test, false);
}

static void unshift_extension(LLVMValueRef shift)
{
    BUILDER(builder);
    if (ir_opcode(shift) != LLVMAShr || LLVMTypeOf(shift) != word_type ||
        !LLVMIsAConstantInt(LLVMGetOperand(shift, 1)))
        return;
    uint64_t amount = LLVMConstIntGetZExtValue(LLVMGetOperand(shift, 1));
    emit_before(builder, shift);
    LLVMValueRef wide = amount <= HALF ? emit_high_half(builder, LLVMGetOperand(shift, 0), MAX_DEPTH) : NULL;
    if (!wide)
        return;
    LLVMValueRef extended =
        LLVMBuildSExt(builder, LLVMBuildTrunc(builder, wide, int_type, ""), word_type, "");
    LLVMReplaceAllUsesWith(shift, LLVMBuildShl(builder, extended, word(HALF - amount), ""));
}

void restore_casts(LLVMValueRef function)
{
    FOR_BODY (instruction, function) {
        unmask_test(instruction);
        unshift_extension(instruction);
    }
}
