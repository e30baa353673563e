#include "specializer/passes/lanes/nest.h"

#include "common/ir/vector.h"
#include "specializer/passes/lanes/carried.h"
#include "specializer/passes/lanes/dependence.h"
#include "specializer/passes/lanes/exits.h"
#include "specializer/passes/lanes/scratch.h"
#include "specializer/passes/lanes/spread.h"
#include "specializer/passes/prepare/floats.h"

#include <stdarg.h>

enum { MOST_INSTRUCTIONS = 3000, MOST_BLOCKS = 96, MOST_CHAIN_STEPS = 24 };

bool nest_refuse(struct nest *nest, LLVMValueRef instruction, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(nest->blocker, BLOCKER_SIZE, pattern, arguments);
    va_end(arguments);
    size_t used = strlen(nest->blocker);
    if (instruction && LLVMGetDebugLocLine(instruction))
        (void)snprintf(nest->blocker + used, BLOCKER_SIZE - used, " at line %u",
                       LLVMGetDebugLocLine(instruction));
    return false;
}

bool nest_ignores(LLVMValueRef instruction)
{
    return ir_calls(instruction, "llvm.lifetime.") || ir_calls(instruction, "llvm.assume") ||
           ir_calls(instruction, "llvm.prefetch") || ir_calls(instruction, "llvm.experimental.noalias.") ||
           ir_calls(instruction, "llvm.stacksave") || ir_calls(instruction, "llvm.stackrestore");
}

bool nest_is_root(LLVMValueRef instruction)
{
    return ir_calls(instruction, "sqrt") && floats_errno_values(instruction);
}

bool nest_is_constant(const struct nest *nest, const struct scev *scev, int64_t *value)
{
    struct scev_shape shape = scev ? scev_shape(nest->flow, scev) : (struct scev_shape){.most = 1};
    *value = shape.least;
    return shape.least == shape.most;
}

bool nest_precedes(const struct nest *nest, LLVMValueRef first, LLVMValueRef second)
{
    struct loop *loop = flow_loop_of(nest->flow, LLVMGetInstructionParent(first));
    while (loop != nest->loop && loop_shape(loop).parent != nest->loop)
        loop = loop_shape(loop).parent;
    return nest_position(nest, first) <= nest_position(nest, second) ||
           (loop != nest->loop && loop_holds(loop, LLVMGetInstructionParent(second)));
}

LLVMValueRef nest_choice(const struct nest *nest, LLVMBasicBlockRef block)
{
    return map_get(&nest->dropped, LLVMGetBasicBlockTerminator(block)) == 0 ? branch_condition(block) : NULL;
}

bool nest_is_detour(const struct nest *nest, LLVMValueRef branch, unsigned way)
{
    LLVMBasicBlockRef block = LLVMGetInstructionParent(branch);
    return is_never_taken(branch, way) && !exit_condition(nest->flow, block) &&
           map_get(&nest->parted, block) == 0;
}

/* Whether it may run for lanes that are off, or, for an access, be kept from them. */
static bool is_understood(LLVMValueRef instruction)
{
    LLVMOpcode opcode = ir_opcode(instruction);
    if (LLVMIsAMemIntrinsic(instruction))
        return LLVMIsNull(LLVMGetOperand(instruction, 3));
    return opcode == LLVMPHI || opcode == LLVMBr || opcode == LLVMAlloca || is_plain_access(instruction) ||
           is_division(instruction) || nest_ignores(instruction) || floats_errno_values(instruction) ||
           floats_product_of(instruction) || bridge_is_speculatable(instruction) ||
           vector_has_intrinsic(instruction);
}

static bool leads_to_trouble(const struct nest *nest, LLVMBasicBlockRef way)
{
    FOR_NEST (instruction, nest->loop) {
        LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
        if ((!is_understood(instruction) || loop_hint(flow_loop_of(nest->flow, block), HINT_COLD)) &&
            flow_dominates(nest->flow, way, block))
            return true;
    }
    return false;
}

/* An exit that counts is never taken within a group. At any other, and on a rare way that cannot have lanes,
   the group gives up. */
static void drop_ways(struct nest *nest, LLVMBasicBlockRef block)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    for (unsigned way = 0; ir_opcode(branch) == LLVMBr && LLVMIsConditional(branch) && way < 2; way++) {
        LLVMBasicBlockRef target = LLVMGetSuccessor(branch, way);
        bool leaves = !loop_holds(nest->loop, target);
        if (!leaves &&
            !(is_never_taken(branch, way) && !flow_dominates(nest->flow, target, nest->shape.latch) &&
              leads_to_trouble(nest, target)))
            continue;
        map_set(&nest->dropped, branch, 1 + way);
        const struct scev *end = leaves && flow_loop_of(nest->flow, block) == nest->loop
                                     ? scev_exit_count(nest->flow, nest->loop, block)
                                     : NULL;
        bool counts =
            end && scev_shape(nest->flow, end).bits <= 64 && scev_is_available(nest->flow, end, nest->place);
        if (counts)
            LIST_ADD(nest->ends, end);
        else
            map_set(&nest->bails, branch, BAIL_LATE);
        nest->leaves_last |= counts && block != nest->shape.latch;
        return;
    }
}

static void find_reached(struct nest *nest, LLVMBasicBlockRef block, struct value_map *reached)
{
    if (!loop_holds(nest->loop, block) || map_get(reached, block) != 0)
        return;
    map_set(reached, block, 1);
    drop_ways(nest, block);
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    for (unsigned way = 0; way < LLVMGetNumSuccessors(branch); way++)
        if (nest_takes(nest, branch, way))
            find_reached(nest, LLVMGetSuccessor(branch, way), reached);
}

static void list_blocks(struct nest *nest, struct loop *loop, const struct value_map *reached)
{
    size_t count;
    LLVMBasicBlockRef *blocks = flow_blocks(nest->flow, &count);
    for (size_t i = 0; i < count; i++) {
        struct loop *own = map_get(reached, blocks[i]) != 0 ? flow_loop_of(nest->flow, blocks[i]) : NULL;
        if (own && loop_shape(own).parent == loop && loop_shape(own).header == blocks[i])
            list_blocks(nest, own, reached);
        if (own != loop)
            continue;
        LIST_ADD(nest->order, blocks[i]);
        map_set(&nest->positions, blocks[i], (double)nest->positions.count + 1);
        FOR_INSTRUCTIONS (instruction, blocks[i])
            map_set(&nest->positions, instruction, (double)nest->positions.count + 1);
    }
}

static bool has_plain_control(struct nest *nest, LLVMBasicBlockRef block)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    struct loop_shape own = loop_shape(flow_loop_of(nest->flow, block));
    for (unsigned way = 0; way < LLVMGetNumSuccessors(branch); way++) {
        LLVMBasicBlockRef target = LLVMGetSuccessor(branch, way);
        if (!nest_takes(nest, branch, way) || target == own.header)
            continue;
        bool leaves = !loop_holds(flow_loop_of(nest->flow, block), target);
        if (nest_position(nest, target) <= nest_position(nest, block) ||
            (leaves && flow_loop_of(nest->flow, target) != own.parent))
            return false;
    }
    return own.preheader && own.latch && nest_position(nest, own.latch) > 0;
}

static bool is_scalar(LLVMTypeRef type)
{
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    return kind == LLVMVoidTypeKind || kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind ||
           kind == LLVMPointerTypeKind || (kind == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) <= 128);
}

static bool check_instruction(struct nest *nest, LLVMValueRef instruction)
{
    /* Lanes are good only for a product that the runtime seldom makes. */
    bool is_usual_product =
        floats_product_of(instruction) && map_get(&nest->passed, LLVMGetInstructionParent(instruction)) != 0;
    if ((!is_understood(instruction) || is_usual_product) && ir_is_call(instruction))
        return nest_refuse(nest, instruction, "a call of %.80s",
                           ir_callee(instruction) ? ir_name(ir_callee(instruction)) : "a function pointer");
    if (!is_understood(instruction))
        return nest_refuse(nest, instruction,
                           ir_opcode(instruction) == LLVMSwitch ? "a switch" : "a volatile or atomic access");
    bool fits = is_scalar(LLVMTypeOf(instruction));
    if (ir_opcode(instruction) == LLVMStore)
        fits = is_scalar(LLVMTypeOf(LLVMGetOperand(instruction, 0)));
    for (int i = 0; ir_opcode(instruction) != LLVMBr && i < source_count(instruction); i++)
        fits &= is_scalar(LLVMTypeOf(LLVMGetOperand(instruction, i)));
    if (!fits && !floats_product_of(instruction))
        nest_serialize(nest, instruction, "an operation on vectors or structures");
    return true;
}

/* The tail must not begin between a product and its parts. */
static bool has_product(LLVMBasicBlockRef block)
{
    bool has = false;
    FOR_INSTRUCTIONS (instruction, block)
        has |= floats_product_of(instruction) != NULL;
    return has;
}

void nest_serialize(struct nest *nest, LLVMValueRef instruction, const char *why)
{
    /* The tail begins where every iteration passes, or where those that go round it have nothing to do. */
    LLVMValueRef start = instruction;
    for (LLVMBasicBlockRef block = LLVMGetInstructionParent(start);
         flow_loop_of(nest->flow, block) != nest->loop || ir_opcode(start) == LLVMPHI ||
         (map_get(&nest->passed, block) == 0 && (has_product(block) || !carried_passes_by(nest, block)));) {
        if (block == nest->shape.header) {
            start = LLVMGetFirstInstruction(block);
            break;
        }
        block = flow_dominator(nest->flow, block);
        start = LLVMGetBasicBlockTerminator(block);
    }
    if (!nest_in_head(nest, start))
        return;
    nest->tail = start;
    nest_refuse(nest, instruction, "%s", why);
}

/* No way leads round a block that lies before the farthest target so far. */
static void find_passed(struct nest *nest)
{
    double farthest = 0;
    FOR_LIST (block, nest->order) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
        map_set(&nest->passed, *block, farthest <= nest_position(nest, *block));
        for (unsigned way = 0; way < LLVMGetNumSuccessors(branch); way++)
            if (nest_takes(nest, branch, way))
                farthest = MAX(farthest, nest_position(nest, LLVMGetSuccessor(branch, way)));
    }
}

/* Whether the load can be made at the start of its iteration. */
static bool can_load_early(const struct nest *nest, LLVMValueRef load)
{
    LLVMBasicBlockRef block = LLVMGetInstructionParent(load);
    bool can = is_plain_access(load) && map_get(&nest->passed, block) != 0 &&
               flow_loop_of(nest->flow, block) == nest->loop;
    FOR_NEST (other, nest->loop)
        can = can && !(map_get(&nest->bails, other) == BAIL_LATE &&
                       nest_position(nest, other) < nest_position(nest, load));
    FOR_LIST (access, nest->accesses)
        can = can &&
              !(access->writes && nest_position(nest, access->instruction) < nest_position(nest, load) &&
                vector_may_meet(nest->flow, nest->loop, access->instruction, access->pointer, load,
                                access_pointer(load))) &&
              !(access->instruction == load && (access->scratches || access->spread == SPREAD_VARYING));
    return can;
}

static bool add_to_chain(struct nest *nest, LLVMValueRef value, struct value_map *steps)
{
    if (nest_position(nest, value) == 0 || map_get(steps, value) != 0)
        return true;
    if (ir_opcode(value) == LLVMPHI)
        return LLVMGetInstructionParent(value) == nest->shape.header &&
               map_get(&nest->phis, value) != PHI_SERIAL;
    bool follows =
        steps->count < MOST_CHAIN_STEPS &&
        (ir_opcode(value) == LLVMLoad ? can_load_early(nest, value) : bridge_is_speculatable(value));
    map_set(steps, value, 1);
    for (int i = 0; follows && i < LLVMGetNumOperands(value); i++)
        follows = add_to_chain(nest, LLVMGetOperand(value, i), steps);
    return follows;
}

static bool try_chain(struct nest *nest, LLVMValueRef value, struct value_map *chained)
{
    struct value_map steps = {0};
    bool follows = add_to_chain(nest, value, &steps);
    for (size_t i = 0; follows && i < steps.capacity; i++)
        if (steps.entries[i].key)
            map_set(chained, steps.entries[i].key, 1);
    map_clear(&steps);
    return follows;
}

/* A join that may just hand the value on needs only those ways in the tail which bring another. */
static void serialize_use(struct nest *nest, LLVMValueRef phi, LLVMValueRef user)
{
    static const char why[] = "a value that each iteration takes from the one before";
    bool joins = ir_opcode(user) == LLVMPHI && LLVMGetInstructionParent(user) != nest->shape.header;
    for (unsigned i = 0; joins && i < LLVMCountIncoming(user); i++)
        if (LLVMGetIncomingValue(user, i) != phi && nest_position(nest, LLVMGetIncomingBlock(user, i)) > 0)
            nest_serialize(nest, LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(user, i)), why);
    if (nest_in_head(nest, user))
        nest_serialize(nest, user, why);
}

static void classify_phis(struct nest *nest)
{
    FOR_PHIS (phi, nest->shape.header) {
        const struct scev *stride;
        bool counts = carried_counts(nest->flow, phi) &&
                      spread_of_value(nest, phi, nest->shape.header, &stride) == SPREAD_LINEAR;
        map_set(&nest->phis, phi,
                counts                            ? PHI_INDUCTION
                : carried_is_used_last(nest, phi) ? PHI_SERIAL
                                                  : PHI_CHAINED);
    }
    struct value_map chained = {0};
    for (bool is_settled = false; !is_settled;) {
        is_settled = true;
        map_clear(&chained);
        FOR_PHIS (phi, nest->shape.header)
            if (map_get(&nest->phis, phi) == PHI_CHAINED &&
                !try_chain(nest, phi_from(phi, nest->shape.latch), &chained)) {
                map_set(&nest->phis, phi, PHI_SERIAL);
                is_settled = false;
            }
    }
    FOR_LIST (block, nest->order) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
        if (map_get(&nest->bails, branch) != 0 && map_get(&nest->passed, *block) != 0 &&
            flow_loop_of(nest->flow, *block) == nest->loop &&
            try_chain(nest, LLVMGetCondition(branch), &chained)) {
            map_set(&nest->bails, branch, BAIL_EARLY);
            map_set(&chained, branch, 1);
        }
    }
    FOR_LIST (block, nest->order)
        FOR_INSTRUCTIONS (step, *block)
            if (map_get(&chained, step) != 0)
                LIST_ADD(nest->chain, step);
    map_clear(&chained);
    FOR_PHIS (phi, nest->shape.header)
        FOR_USES (use, phi)
            if (map_get(&nest->phis, phi) == PHI_SERIAL && nest_position(nest, LLVMGetUser(use)) > 0)
                serialize_use(nest, phi, LLVMGetUser(use));
}

static void list_accesses(struct nest *nest, LLVMValueRef instruction)
{

    for (unsigned i = 0; i < 2; i++) {
        struct lane_access access = {.instruction = instruction, .writes = i == 0};
        if (is_plain_access(instruction) && (ir_opcode(instruction) == LLVMStore) == access.writes) {
            access.pointer = access_pointer(instruction);
            access.size = word(access_size(instruction));
        } else if (LLVMIsAMemIntrinsic(instruction) &&
                   ir_kind(LLVMGetOperand(instruction, i)) == LLVMPointerTypeKind) {
            access.pointer = LLVMGetOperand(instruction, i);
            access.size = LLVMGetOperand(instruction, 2);
        }
        if (access.pointer) {
            access.offset = scev_of_pointer(nest->flow, access.pointer, &access.base);
            LIST_ADD(nest->accesses, access);
        }
    }
}

/* After the last group, only what the next iteration would start with is at hand. */
static bool has_other_results(const struct nest *nest)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(nest->shape.latch);
    double way = map_get(&nest->dropped, branch);
    if (way == 0 || map_get(&nest->bails, branch) != 0)
        return true;
    FOR_PHIS (result, LLVMGetSuccessor(branch, (unsigned)way - 1)) {
        LLVMValueRef value = phi_from(result, nest->shape.latch);
        bool is_next = nest_position(nest, value) == 0;
        FOR_PHIS (phi, nest->shape.header)
            is_next |= phi_from(phi, nest->shape.latch) == value;
        if (!is_next)
            return true;
    }
    return false;
}

/* The lanes' calls of one site keep their order. Across sites they need not, if all give errno the same
 * value. */
static void order_math_calls(struct nest *nest)
{
    unsigned errors = 0, sites = 0;
    FOR_NEST (call, nest->loop) {
        errors |= floats_errno_values(call);
        sites += floats_errno_values(call) != 0;
    }
    FOR_NEST (call, nest->loop)
        if (floats_errno_values(call) && !nest_is_root(call) && nest_position(nest, call) > 0 &&
            (nest_is_masked(nest, call) ||
             (errors & (errors - 1) &&
              (sites > 1 || flow_loop_of(nest->flow, LLVMGetInstructionParent(call)) != nest->loop))))
            nest_serialize(nest, call, "a call that may set errno");
}

static bool check_size(struct nest *nest)
{
    size_t size = 0;
    bool sets_errno = false;
    FOR_NEST (instruction, nest->loop) {
        size++;
        sets_errno |= floats_errno_values(instruction) != 0;
    }
    FOR_BODY (call, LLVMGetBasicBlockParent(nest->shape.header))
        if (sets_errno && ir_calls(call, "__errno_location"))
            return nest_refuse(nest, call, "a use of errno");
    return (size <= MOST_INSTRUCTIONS && nest->shape.block_count <= MOST_BLOCKS) ||
           nest_refuse(nest, NULL, "its size");
}

bool nest_open(struct nest *nest, struct flow *flow, struct loop *loop)
{
    *nest = (struct nest){.flow = flow, .loop = loop, .shape = loop_shape(loop)};
    if (!nest->shape.preheader || !nest->shape.latch || !check_size(nest))
        return *nest->blocker ? false : nest_refuse(nest, NULL, "its control flow");
    nest->place = LLVMGetBasicBlockTerminator(nest->shape.preheader);
    nest->tail = LLVMGetBasicBlockTerminator(nest->shape.latch);
    struct value_map reached = {0};
    find_reached(nest, nest->shape.header, &reached);
    list_blocks(nest, loop, &reached);
    map_clear(&reached);
    find_passed(nest);
    FOR_LIST (block, nest->order) {
        FOR_INSTRUCTIONS (instruction, *block) {
            if (!check_instruction(nest, instruction))
                return false;
            list_accesses(nest, instruction);
        }
        if (!has_plain_control(nest, *block))
            return nest_refuse(nest, LLVMGetBasicBlockTerminator(*block), "a jump across loops");
    }

    nest->leaves_last |= has_other_results(nest);
    if (!scratch_find(nest))
        return false;
    spread_find(nest);
    classify_phis(nest);
    order_math_calls(nest);
    if (!exits_can_end(nest) || !scratch_check(nest) || !dependence_find(nest) || !exits_check(nest))
        return false;
    FOR_LIST (step, nest->chain)
        if (ir_opcode(*step) == LLVMLoad && !nest_in_head(nest, *step))
            return false;
    return ir_opcode(nest->tail) != LLVMPHI;
}

void nest_close(struct nest *nest)
{
    struct value_map *maps[] = {&nest->positions, &nest->passed,  &nest->dropped, &nest->bails,
                                &nest->phis,      &nest->varying, &nest->masked,  &nest->parted};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_clear(maps[i]);
    free((void *)nest->ends.items);
    free((void *)nest->order.items);
    free((void *)nest->chain.items);
    free(nest->accesses.items);
    free(nest->scratches.items);
}
