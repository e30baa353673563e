#include "specializer/unit/weights.h"

#include "common/base/text.h"
#include "specializer/model/hints.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/passes/prepare/promises.h"
#include "specializer/profile/demand.h"
#include "targets/x86_64/machine.h"

enum { MOST_WEIGHT = 1 << 30, MOST_TARGETS = 4, LONG_TRIPS = 4, LARGEST_COPY = 128 /* bytes */ };
static const double MAJOR_LOOP = 0.2;   /* of its function's work */
static const double LEAST_VALUE = 0.8;  /* of all lengths or divisors */
static const double LEAST_TARGET = 0.2; /* of the calls that earlier targets have left */
static const double LEAST_LEAD = 0.002; /* of the time, or of the work */

double call_number(LLVMValueRef call, const char *name)
{
    unsigned length;
    LLVMAttributeRef attribute =
        LLVMGetCallSiteStringAttribute(call, LLVMAttributeFunctionIndex, name, strlen(name));
    return attribute ? strtod(LLVMGetStringAttributeValue(attribute, &length), NULL) : 0;
}

void call_set_number(LLVMValueRef call, const char *name, double number)
{
    char *text = format("%a", number);
    if (number > 0)
        LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                                 LLVMCreateStringAttribute(context, name, strlen(name), text, strlen(text)));
    else
        LLVMRemoveCallSiteStringAttribute(call, LLVMAttributeFunctionIndex, name, strlen(name));
    free(text);
}

static bool branches(LLVMValueRef end)
{
    return LLVMGetNumSuccessors(end) > 1 && ir_opcode(end) != LLVMInvoke;
}

int weights_watched_operand(LLVMValueRef instruction)
{
    LLVMOpcode opcode = ir_opcode(instruction);
    bool divides = opcode == LLVMUDiv || opcode == LLVMSDiv || opcode == LLVMURem || opcode == LLVMSRem;
    bool has_length =
        LLVMIsAMemIntrinsic(instruction) || (opcode == LLVMCall && ir_callee(instruction) &&
                                             word_index(ir_name(ir_callee(instruction)), "memcmp|bcmp") >= 0);
    int index = divides                   ? 1
                : has_length              ? 2
                : ir_is_call(instruction) ? LLVMGetNumOperands(instruction) - 1
                                          : -1;
    LLVMValueRef operand = index < 0 ? NULL : LLVMGetOperand(instruction, index);
    return operand && !LLVMIsConstant(operand) && !LLVMIsAInlineAsm(operand) &&
                   (is_word_sized(operand) || ir_kind(operand) == LLVMPointerTypeKind)
               ? index
               : -1;
}

bool is_indirect_call(LLVMValueRef call)
{
    return ir_is_call(call) && weights_watched_operand(call) == LLVMGetNumOperands(call) - 1;
}

/* No edge is critical, so each way out of a branch has a block of its own. */
size_t weights_number(LLVMValueRef body, struct value_map *numbers)
{
    size_t count = 1;
    map_set(numbers, LLVMGetEntryBasicBlock(body), 1);
    FOR_BODY (instruction, body) {
        if (weights_watched_operand(instruction) >= 0) {
            map_set(numbers, instruction, (double)count + 1);
            count += VALUE_CELLS * sizeof(struct value_cell) / sizeof(uint64_t);
        }
        for (unsigned i = 0; LLVMIsATerminatorInst(instruction) && branches(instruction) &&
                             i < LLVMGetNumSuccessors(instruction);
             i++)
            map_set(numbers, LLVMGetSuccessor(instruction, i), (double)++count);
    }
    return count;
}

void weights_of_blocks(LLVMValueRef body, const uint64_t *counters, struct value_map *counts)
{
    struct value_map numbers = {0};
    weights_number(body, &numbers);
    size_t most_steps = LLVMCountBasicBlocks(body);
    FOR_BLOCKS (counted, body) {
        size_t number = (size_t)map_get(&numbers, counted), steps = 0;
        for (LLVMBasicBlockRef block = counted;
             block && number && counters[number - 1] && steps++ < most_steps;) {
            map_set(counts, block, map_get(counts, block) + (double)counters[number - 1]);
            LLVMValueRef end = LLVMGetBasicBlockTerminator(block);
            block = LLVMGetNumSuccessors(end) && !branches(end) ? LLVMGetSuccessor(end, 0) : NULL;
        }
    }
    map_clear(&numbers);
}

/* What was never seen keeps a weight, since the profile is of a short time. */
static uint32_t weight_of(double count, double all)
{
    return NEVER_WEIGHT + (uint32_t)(count * MIN(MOST_WEIGHT / all, 4));
}

static void weigh_branch(LLVMValueRef end, const struct value_map *counts)
{
    unsigned ways = LLVMGetNumSuccessors(end);
    uint32_t *weights = allocate(ways, sizeof *weights);
    double all = 0;
    for (unsigned i = 0; i < ways; i++)
        all += map_get(counts, LLVMGetSuccessor(end, i));
    for (unsigned i = 0; all > 0 && i < ways; i++)
        weights[i] = weight_of(map_get(counts, LLVMGetSuccessor(end, i)), all);
    if (all > 0)
        set_weights(end, weights);
    free(weights);
}

static int by_count(const void *left, const void *right)
{
    uint64_t a = ((const struct value_cell *)left)->count, b = ((const struct value_cell *)right)->count;
    return (a < b) - (a > b);
}

static LLVMValueRef add_direct_call(struct yard *yard, LLVMValueRef call, uint64_t target)
{
    bool is_known = map_get_pointer(&yard->known, function_at(target));
    LLVMValueRef callee = is_known ? closure_declare(yard->tree.closure, target) : NULL;
    return callee ? bridge_promote_call(call, callee) : NULL;
}

/* The copy runs in its place where the length or the divisor has this value. */
static LLVMValueRef add_constant_copy(LLVMValueRef instruction, uint64_t value)
{
    int index = weights_watched_operand(instruction);
    if (ir_is_call(instruction) ? value > LARGEST_COPY : !value)
        return NULL;
    BUILDER(builder);
    LLVMValueRef operand = LLVMGetOperand(instruction, index),
                 constant = LLVMConstInt(LLVMTypeOf(operand), value, false),
                 copy = LLVMInstructionClone(instruction);
    LLVMBasicBlockRef before = LLVMGetInstructionParent(instruction),
                      general = bridge_split_block(instruction),
                      after = bridge_split_block(LLVMGetNextInstruction(instruction)),
                      known = emit_block(builder, function_of(instruction));
    LLVMSetOperand(copy, index, constant);
    LLVMInsertIntoBuilder(builder, copy);
    LLVMBuildBr(builder, after);
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(before));
    LLVMPositionBuilderAtEnd(builder, before);
    LLVMBuildCondBr(builder, emit_equal(builder, LLVMBuildFreeze(builder, operand, ""), constant), known,
                    general);
    if (ir_kind(instruction) != LLVMVoidTypeKind) {
        emit_before(builder, LLVMGetFirstInstruction(after));
        LLVMValueRef result = LLVMBuildPhi(builder, LLVMTypeOf(instruction), "");
        LLVMReplaceAllUsesWith(instruction, result);
        LLVMAddIncoming(result, (LLVMValueRef[]){copy, instruction}, (LLVMBasicBlockRef[]){known, general},
                        2);
    }
    return copy;
}

/* However rare a call of such a function is, all the time beneath it would be lost to the unit. */
static bool leads_to_much(const struct yard *yard, uint64_t target)
{
    const struct member *member = yard_known_member(yard, function_at(target));
    return member && MAX(member->share, member->work / yard->work) >= LEAST_LEAD;
}

static void promote(struct yard *yard, const struct member *member, LLVMValueRef instruction,
                    const uint64_t *counters, double calls)
{
    struct value_cell cells[VALUE_CELLS];
    qsort(memcpy(cells, counters, sizeof cells), VALUE_CELLS, sizeof *cells, by_count);
    bool is_call = is_indirect_call(instruction);
    double left = 0;
    for (size_t i = 0; i < VALUE_CELLS; i++)
        left += (double)cells[i].count;
    bool is_frequent = left / member->counted_ns >= FREQUENT_CALLS * yard->work;
    for (const struct value_cell *cell = cells; cell < cells + (is_call ? VALUE_CELLS : 1) && cell->count;
         cell++) {
        double count = (double)cell->count;
        bool pays = (is_frequent && cell < cells + MOST_TARGETS &&
                     count > (is_call ? LEAST_TARGET : LEAST_VALUE) * left) ||
                    (is_call && leads_to_much(yard, cell->value));
        LLVMValueRef copy = !pays     ? NULL
                            : is_call ? add_direct_call(yard, instruction, cell->value)
                                      : add_constant_copy(instruction, cell->value);
        if (!copy)
            continue;
        if (is_call)
            call_set_number(copy, CALLS_EACH, count / calls);
        FOR_USES (use, LLVMBasicBlockAsValue(LLVMGetInstructionParent(copy)))
            set_weights(LLVMGetUser(use),
                        (uint32_t[]){weight_of(count, left), weight_of(left - count, left)});
        left -= count;
    }
}

/* The unit vectorizes no loop. In a small function, one counts whose turn the profile has missed.
 */
static bool needs_vectors(const struct member *member, const struct value_map *counts)
{
    if (!*text_attribute(member->body, BODY_IS_EARLY) || member->function->is_dispatch ||
        !has_loop(member->body))
        return false;
    struct flow *flow = flow_open(member->body);
    bool may = false, found = false;
    FOR_LOOPS (loop, flow) {
        double work = loop_work(loop, counts) / member->counted_ns;
        struct loop_shape shape = loop_shape(loop);
        double trips = map_get(counts, shape.header),
               entries = map_get(counts, flow_dominator(flow, shape.header));
        bool matters =
            shape.innermost && (trips > 0 ? work >= MAJOR_LOOP * member->work && trips >= LONG_TRIPS * entries
                                          : member->size <= SMALL_BODY);
        if (!matters)
            loop_set_hint(loop, HINT_VECTORIZED, 1);
        may |= matters;
    }
    flow_close(flow);
    if (!may)
        return false;
    LLVMValueRef copy = bridge_copy_function(member->body, NULL, 0);
    floats_unseal(copy);
    run_passes(copy, "simplifycfg,loop(loop-rotate),loop-vectorize");
    FOR_BLOCKS (block, copy)
        found |= strncmp(LLVMGetBasicBlockName(block), "vector.body", strlen("vector.body")) == 0;
    LLVMDeleteFunction(copy);
    return found;
}

void weights_apply(struct yard *yard, struct member *member, const uint64_t *counters)
{
    struct value_map *counts = &member->counted, numbers = {0};
    LIST(LLVMValueRef) watched = {0};
    double calls = MAX((double)*counters, 1);
    weights_number(member->body, &numbers);

    member->is_left_out = needs_vectors(member, counts);
    FOR_BODY (instruction, member->body) {
        LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
        if (LLVMIsATerminatorInst(instruction) && branches(instruction))
            weigh_branch(instruction, counts);
        if (is_plain_access(instruction) && map_get(&member->rehearsed, block) == 0)
            set_mark(instruction, MARK_UNSEEN);
        if (weights_watched_operand(instruction) >= 0 &&
            (map_get(counts, block) / member->counted_ns >= FREQUENT_CALLS * yard->work ||
             (is_indirect_call(instruction) && map_get(counts, block) > 0)))
            LIST_ADD(watched, instruction);
        else if (yard_callee(yard, instruction))
            call_set_number(instruction, CALLS_EACH, map_get(counts, block) / calls);
    }
    FOR_LIST (instruction, watched)
        promote(yard, member, *instruction, counters + (size_t)map_get(&numbers, *instruction) - 1, calls);
    promises_weaken(member->body, true);
    free(watched.items);
    map_clear(&numbers);
}
