#include "specializer/profile/demand.h"

#include <sys/param.h>

enum { SHORT_LOOP_TRIPS = 64, LONG_LOOP_TRIPS = 256, SLICE_LIMIT = 96, CACHE_LINE = 64, DEAR_WEIGHT = 20 };
enum { MUCH_CODE = 120, NEAR_DEPTH = 4 };

bool is_division(LLVMValueRef instruction)
{
    LLVMOpcode opcode = ir_opcode(instruction);
    return opcode == LLVMUDiv || opcode == LLVMSDiv || opcode == LLVMURem || opcode == LLVMSRem;
}

static bool is_pointer_test(LLVMValueRef value)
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

bool is_input(LLVMValueRef value)
{
    if (!is_word_sized(value))
        return false;
    if (ir_opcode(value) == LLVMSub)
        return ir_opcode(LLVMGetOperand(value, 0)) == LLVMPtrToInt &&
               ir_opcode(LLVMGetOperand(value, 1)) == LLVMPtrToInt;
    if (ir_opcode(value) == LLVMLoad)
        return is_plain_access(value);
    return LLVMIsAArgument(value) || is_pointer_test(value) || aligned_pointer(value);
}

/* How many operands flow into the result, if it is computed from nothing else. */
static int source_count(LLVMValueRef value)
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

static bool is_step(LLVMValueRef value)
{
    for (int i = 0; i < LLVMGetNumOperands(value); i++) {
        LLVMValueRef phi = LLVMGetOperand(value, i);
        for (unsigned way = 0; ir_opcode(phi) == LLVMPHI && way < LLVMCountIncoming(phi); way++)
            if (LLVMGetIncomingValue(phi, way) == value)
                return true;
    }
    return false;
}

struct search {
    struct demand *demand;
    struct flow *flow;
    const struct value_map *counts, *steady;
};

static double mean_trips(const struct search *search, struct loop *loop, LLVMBasicBlockRef block)
{
    return map_get(search->counts, block) / MAX(map_get(search->counts, loop_shape(loop).preheader), 1);
}

/* Such a loop is not unrolled, so its counter never becomes a constant. */
static bool follows_long_loop(const struct search *search, LLVMValueRef value, unsigned depth)
{
    if (ir_opcode(value) == LLVMPHI) {
        LLVMBasicBlockRef block = LLVMGetInstructionParent(value);
        struct loop *loop = flow_loop_of(search->flow, block);
        if (loop && loop_shape(loop).header == block)
            return mean_trips(search, loop, block) > LONG_LOOP_TRIPS;
    }
    for (int i = 0; depth && i < source_count(value); i++)
        if (follows_long_loop(search, LLVMGetOperand(value, i), depth - 1))
            return true;
    return false;
}

static void want(const struct search *search, LLVMValueRef value, enum role role, double score)
{
    if (LLVMIsConstant(value) || map_get(&search->demand->scores[role], value) >= score)
        return;
    map_set(&search->demand->scores[role], value, score);
    int count = is_input(value) ? 0 : source_count(value);
    LLVMOpcode opcode = ir_opcode(value);
    bool scales = role == ROLE_OFFSET && (opcode == LLVMMul || opcode == LLVMShl) &&
                  !LLVMIsConstant(LLVMGetOperand(value, 1));
    bool steps = role == ROLE_OFFSET && count > 0 && opcode != LLVMPHI && is_step(value);
    /* Where a long row starts makes no difference within it. */
    if (scales)
        score = MIN(score, SHORT_LOOP_TRIPS * map_get(search->counts, LLVMGetInstructionParent(value)));
    for (int i = 0; i < count; i++) {
        LLVMValueRef operand = LLVMGetOperand(value, i);
        bool strides =
            scales ? !follows_long_loop(search, operand, NEAR_DEPTH) : steps && ir_opcode(operand) != LLVMPHI;
        want(search, operand, strides ? ROLE_STRIDE : role, score);
    }
}

static LLVMValueRef branch_condition(LLVMBasicBlockRef block)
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

/* The back edge may have an empty block of its own. */
static bool ends_iteration(struct flow *flow, struct loop *loop, LLVMBasicBlockRef block)
{
    LLVMBasicBlockRef latch = loop_shape(loop).latch;
    return latch == block || (latch && flow_dominator(flow, latch) == block && !branch_condition(latch) &&
                              ir_opcode(LLVMGetFirstInstruction(latch)) != LLVMPHI);
}

/* The instructions that only the untaken ways out of a block lead to. */
static size_t unused_size(const struct search *search, LLVMBasicBlockRef fork)
{
    size_t size = 0;
    FOR_BLOCKS (block, LLVMGetBasicBlockParent(fork))
        if (map_get(search->counts, block) < 1 && flow_dominates(search->flow, fork, block))
            FOR_INSTRUCTIONS (instruction, block)
                size++;
    return size;
}

static void want_branch(const struct search *search, LLVMBasicBlockRef block)
{
    struct flow *flow = search->flow;
    LLVMValueRef condition = branch_condition(block);
    double count = map_get(search->counts, block);
    if (!condition)
        return;
    if (is_pointer_test(condition) && LLVMIsAFunction(LLVMGetOperand(condition, 1)))
        want(search, condition, ROLE_SHAPE, 10 * count);
    bool folds = follows_from(condition, NULL, search->steady);
    struct loop *loop = flow_loop_of(flow, block);
    if (exit_condition(flow, block) && (folds || ends_iteration(flow, loop, block))) {
        double trips = mean_trips(search, loop, block);
        if (trips <= SHORT_LOOP_TRIPS)
            want(search, condition, ROLE_SHAPE, 4 * count);
        else if (trips <= LONG_LOOP_TRIPS)
            want(search, condition, ROLE_EXTENT, count * SHORT_LOOP_TRIPS / trips);
    } else if (folds && !follows_long_loop(search, condition, NEAR_DEPTH)) {
        want(search, condition, ROLE_BRANCH, 3 * count);
        /* A switch on a mode costs nothing to run, but its other cases are dear to compile. */
        if (count >= 1 && ir_opcode(LLVMGetBasicBlockTerminator(block)) == LLVMSwitch &&
            unused_size(search, block) >= MUCH_CODE)
            want(search, condition, ROLE_EXTENT, 1);
    }
}

static LLVMValueRef copy_size(LLVMValueRef instruction)
{
    bool copies =
        LLVMIsAMemIntrinsic(instruction) || ir_calls(instruction, "memcmp") || ir_calls(instruction, "bcmp");
    return copies ? LLVMGetOperand(instruction, 2) : NULL;
}

void demand_find(struct demand *demand, struct flow *flow, const struct value_map *counts,
                 const struct value_map *steady)
{
    const struct search search = {demand, flow, counts, steady};
    size_t block_count;
    LLVMBasicBlockRef *blocks = flow_blocks(flow, &block_count);
    for (size_t i = 0; i < block_count; i++) {
        double count = map_get(counts, blocks[i]);
        want_branch(&search, blocks[i]);
        FOR_INSTRUCTIONS (instruction, blocks[i]) {
            LLVMOpcode opcode = ir_opcode(instruction);
            if (opcode == LLVMLoad || opcode == LLVMStore)
                want(&search, access_pointer(instruction), ROLE_OFFSET, count);
            else if (opcode == LLVMAlloca)
                want(&search, LLVMGetOperand(instruction, 0), ROLE_SHAPE, DEAR_WEIGHT * count);
            else if (is_division(instruction))
                want(&search, LLVMGetOperand(instruction, 1), ROLE_DIVISOR, DEAR_WEIGHT * count);
            else if (copy_size(instruction))
                want(&search, copy_size(instruction), ROLE_SHAPE, DEAR_WEIGHT * count);
        }
    }
}

void demand_clear(struct demand *demand)
{
    for (enum role role = 0; role < ROLE_COUNT; role++)
        map_clear(&demand->scores[role]);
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

static bool becomes_constant(LLVMValueRef value, const struct value_map *fixed)
{
    return follows_from(value, NULL, fixed) && !follows_from(value, NULL, &(struct value_map){0});
}

double demand_promise(LLVMValueRef function, const struct value_map *counts, const struct value_map *fixed)
{
    struct flow *flow = flow_open(function);
    struct value_map vanishing = {0};
    FOR_BLOCKS (block, function) {
        struct loop *loop = flow_loop_of(flow, block);
        LLVMValueRef condition = exit_condition(flow, block);
        if (condition && ends_iteration(flow, loop, block) && becomes_constant(condition, fixed) &&
            map_get(counts, block) <= SHORT_LOOP_TRIPS * map_get(counts, loop_shape(loop).preheader))
            map_set(&vanishing, loop, 1);
    }
    double work = 0;
    FOR_BLOCKS (block, function)
        FOR_INSTRUCTIONS (instruction, block) {
            LLVMValueRef dear =
                is_division(instruction) ? LLVMGetOperand(instruction, 1) : copy_size(instruction);
            double weight = dear && becomes_constant(dear, fixed)
                                ? DEAR_WEIGHT
                                : map_get(&vanishing, flow_loop_of(flow, block));
            work += weight * map_get(counts, block);
        }
    map_clear(&vanishing);
    flow_close(flow);
    return work;
}
