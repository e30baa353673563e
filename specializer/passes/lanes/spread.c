#include "specializer/passes/lanes/spread.h"

bool spread_follows(const struct nest *nest, const struct scev *scev, struct loop *loop)
{
    struct scev_shape shape = scev_shape(nest->flow, scev);
    bool follows = shape.loop == loop;
    for (unsigned i = 0; !follows && i < shape.operand_count; i++)
        follows = spread_follows(nest, shape.operands[i], loop);
    return follows;
}

/* A SCEV looks through the phis at a loop's exit. But each lane has left with a value of its own, which only
 * those keep. */
static bool is_current(const struct nest *nest, LLVMValueRef value, LLVMBasicBlockRef block)
{
    return nest_position(nest, value) > 0 &&
           loop_holds(flow_loop_of(nest->flow, LLVMGetInstructionParent(value)), block);
}

bool spread_can_evaluate(const struct nest *nest, const struct scev *scev, LLVMBasicBlockRef block)
{
    if (scev_is_available(nest->flow, scev, nest->place))
        return true;
    struct scev_shape shape = scev_shape(nest->flow, scev);
    if (shape.value)
        return is_current(nest, shape.value, block);
    int64_t divisor;
    /* After its loop, a counter may stand elsewhere for each lane. */
    bool can = shape.loop
                   ? loop_holds(shape.loop, block) && loop_holds(nest->loop, loop_shape(shape.loop).header) &&
                         shape.operand_count <= 3 && shape.bits <= 64
               : shape.kind == SCEV_UDIV ? nest_is_constant(nest, shape.operands[1], &divisor) && divisor
                                         : shape.kind != SCEV_OTHER;
    for (unsigned i = 0; can && i < shape.operand_count; i++)
        can = spread_can_evaluate(nest, shape.operands[i], block);
    return can;
}

enum spread spread_of(const struct nest *nest, const struct scev *scev, LLVMBasicBlockRef block,
                      const struct scev **stride)
{
    struct flow *flow = nest->flow;
    if (scev_is_invariant(flow, scev, nest->loop))
        return SPREAD_UNIFORM;
    struct scev_shape shape = scev_shape(flow, scev);
    if (shape.value)
        return nest_varies(nest, shape.value) || !is_current(nest, shape.value, block) ? SPREAD_VARYING
                                                                                       : SPREAD_UNIFORM;
    if (shape.loop == nest->loop) {
        *stride = shape.operands[1];
        return shape.kind == SCEV_ADDREC ? SPREAD_LINEAR : SPREAD_VARYING;
    }
    unsigned linear = 0, which = 0;
    for (unsigned i = 0; i < shape.operand_count; i++) {
        enum spread part = spread_of(nest, shape.operands[i], block, stride);
        if (part == SPREAD_VARYING || (shape.loop && !loop_holds(shape.loop, block)))
            return SPREAD_VARYING;
        linear += part == SPREAD_LINEAR;
        which = part == SPREAD_LINEAR ? i : which;
    }
    if (!linear)
        return SPREAD_UNIFORM;
    if (linear == 1 && shape.kind == SCEV_MUL && shape.operand_count == 2 &&
        scev_is_invariant(flow, shape.operands[!which], nest->loop)) {
        *stride = scev_times(flow, *stride, shape.operands[!which]);
        return SPREAD_LINEAR;
    }
    return linear == 1 && (shape.kind == SCEV_ADD || (shape.kind == SCEV_ADDREC && which == 0))
               ? SPREAD_LINEAR
               : SPREAD_VARYING;
}

enum spread spread_of_value(const struct nest *nest, LLVMValueRef value, LLVMBasicBlockRef block,
                            const struct scev **stride)
{
    if (!nest_varies(nest, value))
        return SPREAD_UNIFORM;
    LLVMValueRef base = NULL;
    const struct scev *scev =
        ir_kind(value) == LLVMPointerTypeKind                   ? scev_of_pointer(nest->flow, value, &base)
        : is_word_sized(value) && LLVMTypeOf(value) != bit_type ? scev_of(nest->flow, value)
                                                                : NULL;
    bool is_linear =
        scev && !(base && nest_varies(nest, base)) && spread_of(nest, scev, block, stride) == SPREAD_LINEAR &&
        spread_can_evaluate(nest, scev, block) && scev_is_available(nest->flow, *stride, nest->place);
    return is_linear ? SPREAD_LINEAR : SPREAD_VARYING;
}

static void mask(struct nest *nest, LLVMBasicBlockRef block, LLVMBasicBlockRef fork)
{
    map_set(&nest->masked, block, 1);
    if (loop_holds(flow_loop_of(nest->flow, block), fork))
        map_set(&nest->parted, block, 1);
}

/* Adds the ways on from a block to those on which lanes may be waiting. If lanes go round the fork's loop
   while others wait, all of that loop is masked, and lanes may wait at any of its exits. */
static void follow(struct nest *nest, LLVMBasicBlockRef block, LLVMBasicBlockRef fork,
                   struct value_map *waiting)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    struct loop *loop = flow_loop_of(nest->flow, block);
    for (unsigned way = 0; way < LLVMGetNumSuccessors(branch); way++) {
        LLVMBasicBlockRef target = LLVMGetSuccessor(branch, way);
        if (nest_takes(nest, branch, way) && target != loop_shape(loop).header)
            map_set(waiting, target, 1);
        if (target != loop_shape(loop).header || loop == nest->loop || !loop_holds(loop, fork))
            continue;
        FOR_LIST (member, nest->order) {
            LLVMValueRef end = LLVMGetBasicBlockTerminator(*member);
            for (unsigned exit = 0; loop_holds(loop, *member) && exit < LLVMGetNumSuccessors(end); exit++) {
                mask(nest, *member, fork);
                if (nest_takes(nest, end, exit) && !loop_holds(loop, LLVMGetSuccessor(end, exit)))
                    map_set(waiting, LLVMGetSuccessor(end, exit), 1);
            }
        }
    }
}

/* Masks the blocks from a varying branch up to where all lanes meet again. */
static void part_ways(struct nest *nest, const LLVMBasicBlockRef *fork)
{
    struct value_map waiting = {0};
    const LLVMBasicBlockRef *end = nest->order.items + nest->order.count;
    follow(nest, *fork, *fork, &waiting);
    for (const LLVMBasicBlockRef *block = fork + 1; block < end; block++) {
        if (map_get(&waiting, *block) == 0)
            continue;
        /* An inner loop is passed whole, so the lanes cannot meet in one that the fork is not in. */
        bool others_wait = !loop_holds(flow_loop_of(nest->flow, *block), *fork);
        for (const LLVMBasicBlockRef *later = block + 1; later < end; later++)
            others_wait |= map_get(&waiting, *later) != 0;
        if (!others_wait)
            break;
        mask(nest, *block, *fork);
        follow(nest, *block, *fork, &waiting);
    }
    map_clear(&waiting);
}

static bool varies(const struct nest *nest, LLVMValueRef instruction)
{
    LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
    bool is_phi = ir_opcode(instruction) == LLVMPHI, varies = is_phi && block == nest->shape.header;
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
        LLVMBasicBlockRef from = is_phi ? LLVMGetIncomingBlock(instruction, i) : block;
        if (nest_position(nest, from) == 0)
            continue;
        varies |= nest_varies(nest, LLVMGetOperand(instruction, i));
        /* The lanes that are still in a loop agree on its counters. Elsewhere they may have come by different
         * ways. */
        if (is_phi && loop_shape(flow_loop_of(nest->flow, block)).header != block)
            varies |= map_get(&nest->parted, from) != 0 ||
                      (nest_choice(nest, from) && nest_varies(nest, nest_choice(nest, from))) ||
                      (flow_loop_of(nest->flow, from) != flow_loop_of(nest->flow, block) &&
                       LLVMCountIncoming(instruction) > 1 && map_get(&nest->masked, from) != 0);
    }
    return varies;
}

void spread_find(struct nest *nest)
{
    FOR_LIST (access, nest->accesses)
        if (access->scratches && ir_opcode(access->instruction) == LLVMLoad)
            map_set(&nest->varying, access->instruction, 1);
    for (size_t known = SIZE_MAX; known != nest->varying.count;) {
        known = nest->varying.count;
        FOR_LIST (block, nest->order)
            FOR_INSTRUCTIONS (instruction, *block) {
                if (nest_varies(nest, instruction) || !varies(nest, instruction))
                    continue;
                map_set(&nest->varying, instruction, 1);
                if (ir_opcode(instruction) == LLVMBr && nest_choice(nest, *block))
                    part_ways(nest, block);
            }
    }
    FOR_LIST (access, nest->accesses)
        access->spread = spread_of_value(nest, access->pointer, LLVMGetInstructionParent(access->instruction),
                                         &access->stride);
}
