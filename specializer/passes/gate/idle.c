#include "specializer/passes/gate/idle.h"

#include "common/ir/bitcode.h"
#include "common/ir/scev.h"
#include "common/ir/slice.h"
#include "specializer/model/hints.h"
#include "specializer/passes/gate/guards.h"
#include "targets/x86_64/machine.h"

enum { MOST_WAYS = 64, MOST_STEPS = 64, MUCH_CODE = 40 };

bool idle_is_opaque(LLVMValueRef instruction)
{
    /* A function of the math library writes only errno. */
    LLVMValueRef callee = ir_callee(instruction);
    return !is_plain_access(instruction) && bridge_may_write(instruction) &&
           !ir_calls(instruction, "llvm.") && !ir_calls(instruction, "autojit.") &&
           !(callee && LLVMCanValueUseFastMathFlags(instruction) &&
             name_is_library_function(ir_name(callee)));
}

/* The way that was never taken, or -1. A probe may have ended before a loop did. */
static int unseen_way(struct flow *flow, LLVMValueRef branch)
{
    LLVMBasicBlockRef block = LLVMGetInstructionParent(branch);
    struct loop *loop = flow_loop_of(flow, block);
    if (ir_opcode(branch) != LLVMBr || !LLVMIsConditional(branch) ||
        (loop && loop_shape(loop).latch == block))
        return -1;
    return is_never_taken(branch, 0) ? 0 : is_never_taken(branch, 1) ? 1 : -1;
}

/* Marks the blocks from this one on, up to those in `ends`. Each branch in `cut` loses its unseen way;
 * without `cut`, all do. */
static void spread(struct flow *flow, LLVMBasicBlockRef block, const struct value_map *ends,
                   const struct value_map *cut, struct value_map *reached)
{
    if (map_get(reached, block) != 0)
        return;
    map_set(reached, block, 1);
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    int lost = !cut || map_get(cut, branch) != 0 ? unseen_way(flow, branch) : -1;
    for (unsigned way = 0; map_get(ends, block) == 0 && way < LLVMGetNumSuccessors(branch); way++)
        if ((int)way != lost)
            spread(flow, LLVMGetSuccessor(branch, way), ends, cut, reached);
}

/* A quick guess: it follows from counters, and from fields that stay at one address. */
static bool may_be_decided(struct flow *flow, LLVMValueRef value, bool is_address, struct value_map *visited)
{
    if (!LLVMIsAInstruction(value) || map_get(visited, value) > is_address)
        return true;
    map_set(visited, value, 1 + is_address);
    if (visited->count > MOST_STEPS)
        return false;
    if (ir_opcode(value) == LLVMLoad)
        return is_plain_access(value) &&
               ((ir_kind(value) != LLVMFloatTypeKind && ir_kind(value) != LLVMDoubleTypeKind) ||
                !flow_loop_of(flow, LLVMGetInstructionParent(value))) &&
               may_be_decided(flow, access_pointer(value), true, visited);
    /* A nest's gate knows what a call before it has returned. */
    if (ir_opcode(value) == LLVMAlloca ||
        (ir_is_call(value) && !flow_loop_of(flow, LLVMGetInstructionParent(value)) &&
         ir_kind(value) == LLVMPointerTypeKind))
        return true;
    bool is_counter = ir_opcode(value) == LLVMPHI &&
                      (is_word_sized(value) || ir_kind(value) == LLVMPointerTypeKind) &&
                      scev_shape(flow, scev_of(flow, value)).loop;
    bool may = source_count(value) >= 0 && !(is_counter && is_address);
    for (int i = 0; may && i < source_count(value); i++)
        may = may_be_decided(flow, LLVMGetOperand(value, i), is_address, visited);
    return may;
}

static bool is_in_way(struct flow *flow, LLVMValueRef branch, LLVMBasicBlockRef target,
                      const struct value_map *seen)
{
    struct loop *own = flow_loop_of(flow, LLVMGetInstructionParent(branch));
    if (own && loop_hint(own, HINT_COLD))
        return false;
    /* An exit that counts may be the loop's true end, which a probe need not reach. */
    if (own && !loop_holds(own, target) && !scev_exit_count(flow, own, LLVMGetInstructionParent(branch)))
        return true;
    struct value_map reached = {0};
    spread(flow, target, seen, &(struct value_map){0}, &reached);
    bool calls = false, rejoins = own;
    size_t size = 0;
    for (size_t i = 0; i < reached.capacity; i++) {
        LLVMBasicBlockRef block = (LLVMBasicBlockRef)reached.entries[i].key;
        if (block && map_get(seen, block) == 0)
            FOR_INSTRUCTIONS (instruction, block) {
                calls |= idle_is_opaque(instruction);
                size++;
            }
        else if (block)
            FOR_LOOPS (loop, flow)
                rejoins = rejoins || (!loop_shape(loop).parent && !loop_hint(loop, HINT_COLD) &&
                                      flow_reaches(flow, LLVMGetFirstInstruction(block),
                                                   LLVMGetFirstInstruction(loop_shape(loop).header)));
    }
    map_clear(&reached);
    return (calls && rejoins) || (!own && size >= MUCH_CODE);
}

struct idle_ways idle_find(struct flow *flow, LLVMValueRef function)
{
    struct idle_ways idle = {0};
    struct value_map seen = {0}, cut = {0}, none = {0};
    spread(flow, LLVMGetEntryBasicBlock(function), &none, NULL, &seen);
    FOR_BLOCKS (block, function) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
        struct value_map visited = {0};
        int way = map_get(&seen, block) != 0 && cut.count < MOST_WAYS ? unseen_way(flow, branch) : -1;
        if (way >= 0 && may_be_decided(flow, LLVMGetCondition(branch), false, &visited) &&
            is_in_way(flow, branch, LLVMGetSuccessor(branch, way), &seen)) {
            LIST_ADD(idle.branches, branch);
            map_set(&cut, branch, 1);
        }
        map_clear(&visited);
    }
    spread(flow, LLVMGetEntryBasicBlock(function), &none, &cut, &idle.kept);
    map_clear(&seen);
    map_clear(&cut);
    return idle;
}

void idle_free(struct idle_ways *idle)
{
    free((void *)idle->branches.items);
    map_clear(&idle->kept);
}

static void expect_outcome(LLVMBuilderRef builder, LLVMValueRef condition, bool outcome, size_t index)
{
    LLVMValueRef other = LLVMConstInt(bit_type, !outcome, false);
    bool is_choice =
        ir_opcode(condition) == LLVMSelect && LLVMGetOperand(condition, outcome ? 2 : 1) == other;
    if (!is_choice && ir_opcode(condition) != (outcome ? LLVMAnd : LLVMOr)) {
        guards_emit_expect(builder, condition, word(outcome), index);
        return;
    }
    expect_outcome(builder, LLVMGetOperand(condition, 0), outcome, index);
    expect_outcome(builder, LLVMGetOperand(condition, is_choice && !outcome ? 2 : 1), outcome, index);
}

LLVMValueRef idle_prune(LLVMValueRef function, const struct idle_ways *idle, size_t first)
{
    BUILDER(builder);
    size_t count = idle->branches.count;
    LLVMValueRef *copies = allocate(count, sizeof *copies);
    for (size_t i = 0; i < count; i++)
        copies[i] = idle->branches.items[i];
    LLVMValueRef copy = bridge_copy_function(function, copies, count);
    for (size_t i = 0; i < count; i++) {
        if (!copies[i])
            continue;
        bool outcome = !is_never_taken(copies[i], 0);
        emit_before(builder, copies[i]);
        expect_outcome(builder, LLVMGetCondition(copies[i]), outcome, first + i);
        LLVMSetCondition(copies[i], LLVMConstInt(bit_type, outcome, false));
    }
    free((void *)copies);
    run_passes(copy,
               "simplifycfg,instsimplify,sroa<modify-cfg>,early-cse<memssa>,instsimplify,loop-simplify");
    return copy;
}
