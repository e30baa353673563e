#include "specializer/profile/demand.h"

#include "specializer/model/tunables.h"

#include <sys/param.h>

enum { SHORT_LOOP_TRIPS = 64, LONG_LOOP_TRIPS = 256, DEAR_WEIGHT = 20 };
enum { MUCH_CODE = 120, NEAR_DEPTH = 4 };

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
    struct demand *one_use; /* what the use at hand wants */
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
    /* An offset is worth its best use; anything else, the sum of its uses. */
    struct value_map *best =
        role == ROLE_OFFSET ? &search->demand->scores[role] : &search->one_use->scores[role];
    double earlier = map_get(best, value);
    if (LLVMIsConstant(value) || earlier >= score)
        return;
    if (role != ROLE_OFFSET)
        map_set(&search->demand->scores[role], value,
                map_get(&search->demand->scores[role], value) + score - earlier);
    map_set(best, value, score);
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

/* One that has never failed, and that a gate may settle without constants. */
static bool is_range_check(const struct search *search, LLVMBasicBlockRef block)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block), test = branch_condition(block);
    bool orders = ir_opcode(test) == LLVMICmp && LLVMGetICmpPredicate(test) != LLVMIntEQ &&
                  LLVMGetICmpPredicate(test) != LLVMIntNE;
    for (unsigned way = 0; orders && ir_opcode(branch) == LLVMBr && way < 2; way++)
        if (map_get(search->counts, LLVMGetSuccessor(branch, way)) == 0 && flow_loop_of(search->flow, block))
            return true;
    return false;
}

double loop_work(struct loop *loop, const struct value_map *counts)
{
    double work = 0;
    FOR_NEST (instruction, loop)
        work += map_get(counts, LLVMGetInstructionParent(instruction));
    return work;
}

/* The work of the loops that only this block leads to. */
static double loop_work_behind(const struct search *search, LLVMBasicBlockRef way)
{
    double work = 0;
    FOR_LOOPS (loop, search->flow)
        if (!loop_shape(loop).parent && flow_dominates(search->flow, way, loop_shape(loop).header))
            work += loop_work(loop, search->counts);
    return work;
}

/* A loop that no captured call has run gets no vectors. With a case for each loop, the calls that need such a
   one miss the guards, and keep the original's. */
static void want_choice(const struct search *search, LLVMBasicBlockRef block)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block), test = branch_condition(block);
    bool is_by_number = ir_opcode(branch) == LLVMSwitch ||
                        (ir_opcode(test) == LLVMICmp && LLVMIsAConstantInt(LLVMGetOperand(test, 1)));
    double all = 0, most = 0;
    for (unsigned way = 0; is_by_number && way < LLVMGetNumSuccessors(branch); way++) {
        double work = loop_work_behind(search, LLVMGetSuccessor(branch, way));
        all += work;
        most = MAX(most, work);
    }
    if (all - most > MINOR_LOOP * all)
        want(search, test, ROLE_CHOICE, all);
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
    if (count >= 1 && exit_condition(flow, block))
        slice_add(&search->demand->bounds, condition, true);
    struct loop *loop = flow_loop_of(flow, block);
    if (!loop && count >= 1)
        want_choice(search, block);
    if (exit_condition(flow, block) &&
        ((folds && !is_range_check(search, block)) || ends_iteration(flow, loop, block))) {
        double trips = mean_trips(search, loop, block);
        if (trips <= SHORT_LOOP_TRIPS)
            want(search, condition, ROLE_SHAPE, 4 * count);
        else if (trips <= LONG_LOOP_TRIPS)
            want(search, condition, ROLE_EXTENT, count * SHORT_LOOP_TRIPS / trips);
    } else if (is_range_check(search, block)) {
        want(search, condition, ROLE_EXTENT, count / 8);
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
    struct demand one_use = {0};
    const struct search search = {demand, flow, counts, steady, &one_use};
    size_t block_count;
    LLVMBasicBlockRef *blocks = flow_blocks(flow, &block_count);
    for (size_t i = 0; i < block_count; i++) {
        double count = map_get(counts, blocks[i]);
        want_branch(&search, blocks[i]);
        demand_clear(&one_use);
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
            demand_clear(&one_use);
        }
    }
}

void demand_clear(struct demand *demand)
{
    for (enum role role = 0; role < ROLE_COUNT; role++)
        map_clear(&demand->scores[role]);
    map_clear(&demand->bounds);
}

static bool becomes_constant(LLVMValueRef value, const struct value_map *fixed)
{
    return follows_from(value, NULL, fixed) && !follows_from(value, NULL, &(struct value_map){0});
}

/* Such a loop may gain from wider vectors, or from lanes across the loop around it. What no call ran, as the
   error of a range check, is not in the way. */
static bool is_regular(struct flow *flow, struct loop *loop, const struct value_map *counts)
{
    enum { MOST_FORKS = 2, LEAST_TRIPS = 3 };
    struct loop_shape shape = loop_shape(loop);
    double trips = map_get(counts, shape.header);
    unsigned forks = 0;
    bool computes = false;
    FOR_NEST (instruction, loop) {
        if (map_get(counts, LLVMGetInstructionParent(instruction)) == 0)
            continue;
        if (ir_is_call(instruction) && !ir_calls(instruction, "llvm.") &&
            !ir_calls(instruction, "autojit.") && !ir_calls(instruction, "sqrt"))
            return false;
        computes |= ir_opcode(instruction) == LLVMFMul || ir_opcode(instruction) == LLVMFAdd ||
                    ir_opcode(instruction) == LLVMMul;
        bool is_fork = LLVMIsATerminatorInst(instruction) && LLVMGetNumSuccessors(instruction) > 1;
        for (unsigned way = 0; is_fork && way < LLVMGetNumSuccessors(instruction); way++)
            is_fork = ir_opcode(instruction) == LLVMSwitch ||
                      map_get(counts, LLVMGetSuccessor(instruction, way)) > 0;
        forks += is_fork;
    }
    return computes && shape.innermost && forks <= MOST_FORKS &&
           trips >= LEAST_TRIPS * map_get(counts, shape.preheader) && scev_max_backedges(flow, loop);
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
        else if (loop && loop_shape(loop).header == block && map_get(&vanishing, loop) == 0 &&
                 is_regular(flow, loop, counts))
            map_set(&vanishing, loop, 0.5);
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
