#include "specializer/passes/lanes/carried.h"

#include "specializer/passes/prepare/floats.h"

bool carried_counts(struct flow *flow, LLVMValueRef phi)
{
    return (is_word_sized(phi) || ir_kind(phi) == LLVMPointerTypeKind) &&
           scev_shape(flow, scev_of(flow, phi)).loop == flow_loop_of(flow, LLVMGetInstructionParent(phi));
}

static bool is_arithmetic(LLVMValueRef instruction)
{
    return source_count(instruction) >= 0 && bridge_is_speculatable(instruction);
}

static LLVMValueRef next_link(LLVMValueRef sum)
{
    LLVMUseRef use = LLVMGetFirstUse(sum);
    return use && !LLVMGetNextUse(use) && ir_opcode(LLVMGetUser(use)) == LLVMAdd ? LLVMGetUser(use) : NULL;
}

/* The tail begins where a sum across the iterations is first used. With integers, that can be the last
 * addition. */
static void add_sum_last(struct loop *loop, LLVMValueRef phi)
{
    BUILDER(builder);
    LLVMValueRef end = phi_from(phi, loop_shape(loop).latch), first = next_link(phi), link = first;
    while (link && link != end)
        link = next_link(link);
    if (!link || first == end)
        return;
    LLVMSetOperand(first, LLVMGetOperand(first, 1) == phi, LLVMConstNull(LLVMTypeOf(phi)));
    for (link = first; link; link = link == end ? NULL : next_link(link)) {
        LLVMSetNSW(link, false);
        LLVMSetNUW(link, false);
    }
    emit_after(builder, end);
    LLVMValueRef sum = LLVMBuildAdd(builder, phi, phi, "");
    LLVMReplaceAllUsesWith(end, sum);
    LLVMSetOperand(sum, 1, end);
}

/* What only computes the next carried values moves behind all else in the latch. */
static void sink_updates(struct flow *flow, struct loop *loop)
{
    struct loop_shape shape = loop_shape(loop);
    struct value_map follows = {0};
    FOR_PHIS (phi, shape.header)
        map_set(&follows, phi, !carried_counts(flow, phi));
    FOR_INSTRUCTIONS (instruction, shape.latch)
        for (int i = 0; ir_opcode(instruction) != LLVMPHI && i < LLVMGetNumOperands(instruction); i++)
            if (map_get(&follows, LLVMGetOperand(instruction, i)) != 0)
                map_set(&follows, instruction, 1);
    LLVMValueRef first_sunk = LLVMGetBasicBlockTerminator(shape.latch);
    struct value_map sunk = {0};
    for (LLVMValueRef step = LLVMGetPreviousInstruction(first_sunk), earlier;
         step && ir_opcode(step) != LLVMPHI; step = earlier) {
        earlier = LLVMGetPreviousInstruction(step);
        bool sinks = map_get(&follows, step) != 0 && is_arithmetic(step);
        FOR_USES (use, step) {
            LLVMValueRef user = LLVMGetUser(use);
            sinks &= map_get(&sunk, user) != 0 || ir_opcode(user) == LLVMPHI ||
                     LLVMGetInstructionParent(user) != shape.latch;
        }
        if (!sinks)
            continue;
        if (LLVMGetNextInstruction(step) != first_sunk)
            bridge_move_after(step, LLVMGetPreviousInstruction(first_sunk));
        map_set(&sunk, first_sunk = step, 1);
    }
    map_clear(&follows);
    map_clear(&sunk);
}

void carried_postpone(LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    FOR_LOOPS (loop, flow) {
        if (!loop_shape(loop).latch || loop_hint(loop, HINT_COLD))
            continue;
        FOR_PHIS (phi, loop_shape(loop).header)
            if (is_word_sized(phi) && !carried_counts(flow, phi))
                add_sum_last(loop, phi);
        sink_updates(flow, loop);
    }
    flow_close(flow);
}

bool carried_is_used_last(const struct nest *nest, LLVMValueRef phi)
{
    LLVMValueRef end = LLVMGetBasicBlockTerminator(nest->shape.latch), first = end;
    for (LLVMValueRef step;
         (step = LLVMGetPreviousInstruction(first)) && ir_opcode(step) != LLVMPHI && is_arithmetic(step);)
        first = step;
    bool is = map_get(&nest->bails, end) == 0 &&
              nest_position(nest, phi_from(phi, nest->shape.latch)) >= nest_position(nest, first);
    FOR_USES (use, phi)
        is &= nest_position(nest, LLVMGetUser(use)) == 0 ||
              nest_position(nest, LLVMGetUser(use)) >= nest_position(nest, first);
    return is;
}

static bool is_handed_on(const struct nest *nest, LLVMValueRef value, LLVMValueRef phi,
                         LLVMBasicBlockRef block)
{
    if (value == phi || ir_opcode(value) != LLVMPHI ||
        nest_position(nest, value) < nest_position(nest, LLVMGetBasicBlockTerminator(block)))
        return value == phi;
    bool is = true;
    for (unsigned i = 0; is && i < LLVMCountIncoming(value); i++) {
        LLVMBasicBlockRef from = LLVMGetIncomingBlock(value, i);
        is = nest_position(nest, from) == 0 || flow_dominates(nest->flow, block, from) ||
             is_handed_on(nest, LLVMGetIncomingValue(value, i), phi, block);
    }
    return is;
}

/* Any other counter is worked out step by step, perhaps in the tail. */
static bool is_induction(const struct nest *nest, LLVMValueRef phi)
{
    struct scev_shape walk = carried_counts(nest->flow, phi)
                                 ? scev_shape(nest->flow, scev_of(nest->flow, phi))
                                 : (struct scev_shape){0};
    return walk.kind == SCEV_ADDREC && walk.bits <= 64 && LLVMTypeOf(phi) != bit_type &&
           scev_is_available(nest->flow, walk.operands[0], nest->place) &&
           scev_is_available(nest->flow, walk.operands[1], nest->place);
}

bool carried_passes_by(const struct nest *nest, LLVMBasicBlockRef block)
{
    bool passes = true;
    FOR_LIST (later, nest->order) {
        if (!passes || nest_position(nest, *later) < nest_position(nest, block) ||
            flow_dominates(nest->flow, block, *later))
            continue;
        passes = flow_loop_of(nest->flow, *later) == nest->loop;
        FOR_INSTRUCTIONS (instruction, *later)
            passes &= ir_opcode(instruction) == LLVMPHI || ir_opcode(instruction) == LLVMBr ||
                      nest_ignores(instruction) || is_arithmetic(instruction);
    }
    FOR_PHIS (phi, nest->shape.header)
        passes = passes && (is_induction(nest, phi) ||
                            is_handed_on(nest, phi_from(phi, nest->shape.latch), phi, block));
    return passes;
}

static bool picks(LLVMValueRef value)
{
    return ir_opcode(value) == LLVMSelect || floats_is_extreme(value) || ir_calls(value, "llvm.smax.") ||
           ir_calls(value, "llvm.smin.") || ir_calls(value, "llvm.umax.") || ir_calls(value, "llvm.umin.");
}

static bool may_keep(const struct nest *nest, LLVMValueRef value, LLVMValueRef phi, unsigned depth)
{
    bool may = value == phi;
    for (int i = 0; depth && picks(value) && !nest_in_head(nest, value) && i < source_count(value); i++)
        may = may || may_keep(nest, LLVMGetOperand(value, i), phi, depth - 1);
    return may;
}

bool carried_are_picked(const struct nest *nest)
{
    enum { MOST_PICKS = 2 };
    LLVMValueRef end = LLVMGetBasicBlockTerminator(nest->shape.latch);
    bool are = LLVMGetInstructionParent(nest->tail) == nest->shape.latch && nest->tail != end;
    /* Arithmetic on a value that is out of date might raise an exception that the original does not. */
    for (LLVMValueRef step = nest->tail; are && step != end; step = LLVMGetNextInstruction(step))
        are = is_arithmetic(step) && ir_kind(step) != LLVMVectorTypeKind &&
              (picks(step) || LLVMIsACmpInst(step) || ir_opcode(step) == LLVMGetElementPtr ||
               (is_word_sized(step) && is_word_sized(LLVMGetOperand(step, 0))));
    FOR_PHIS (phi, nest->shape.header)
        are = are && (map_get(&nest->phis, phi) != PHI_SERIAL ||
                      may_keep(nest, phi_from(phi, nest->shape.latch), phi, MOST_PICKS));
    return are;
}
