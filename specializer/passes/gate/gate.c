#include "specializer/passes/gate/gate.h"

#include "common/protocol/channel.h"
#include "specializer/model/clone.h"

#include <stdlib.h>

#define REQUIRE "autojit.require"

static LLVMValueRef emit_require(LLVMBuilderRef builder, LLVMValueRef condition)
{
    return emit_call(builder, REQUIRE, void_type, MEMORY_INACCESSIBLE, VALUES(condition));
}

bool is_tally_access(LLVMValueRef instruction)
{
    if (!is_plain_access(instruction))
        return false;
    LLVMValueRef origin = access_origin(instruction);
    return origin &&
           (strcmp(ir_name(origin), CLONE_TALLIES) == 0 || strcmp(ir_name(origin), CHANGING_WORDS) == 0);
}

LLVMValueRef emit_tallies(LLVMBuilderRef builder)
{
    LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
    return add_variable(module, CLONE_TALLIES, sizeof(struct tallies));
}

void emit_count(LLVMBuilderRef builder, size_t field)
{
    _Static_assert(SHARDS - TALLY_SHARDS == 0, "tallies are sharded by emit_shard()");
    emit_add_to(builder, emit_shard(builder, emit_tallies(builder), sizeof(struct tally)), field, word(1));
}

static void list_accesses(struct gate *gate, LLVMValueRef instruction)
{
    if (is_tally_access(instruction))
        return;
    if (is_plain_access(instruction)) {
        bool writes = ir_opcode(instruction) == LLVMStore;
        LIST_ADD(gate->accesses, (struct access){instruction, access_pointer(instruction),
                                                 word(access_size(instruction)), writes, NULL});
    } else if (LLVMIsAMemIntrinsic(instruction) && LLVMIsNull(LLVMGetOperand(instruction, 3))) {
        for (unsigned i = 0; i < 2; i++)
            if (ir_kind(LLVMGetOperand(instruction, i)) == LLVMPointerTypeKind)
                LIST_ADD(gate->accesses, (struct access){instruction, LLVMGetOperand(instruction, i),
                                                         LLVMGetOperand(instruction, 2), i == 0, NULL});
    }
}

void gate_open(struct gate *gate, LLVMValueRef function)
{
    BUILDER(builder);
    *gate = (struct gate){.function = function};
    FOR_INSTRUCTIONS (instruction, LLVMGetEntryBasicBlock(function))
        if (ir_opcode(instruction) == LLVMAlloca && LLVMIsConstant(LLVMGetOperand(instruction, 0)) &&
            bridge_comes_before(first_after_allocas(function), instruction))
            bridge_hoist(instruction, first_after_allocas(function));
    emit_before(builder, first_after_allocas(function));
    gate->start = emit_require(builder, LLVMConstAllOnes(bit_type));
    gate->end = emit_require(builder, LLVMConstAllOnes(bit_type));
    gate->flow = flow_open(function);
    gate->ranges = (struct range_builder){.flow = gate->flow, .place = gate->end};
    FOR_BODY (instruction, function)
        list_accesses(gate, instruction);
}

bool gate_knows(const struct gate *gate, LLVMValueRef value)
{
    return !LLVMIsAInstruction(value) ||
           (LLVMGetInstructionParent(value) == LLVMGetInstructionParent(gate->end) &&
            bridge_comes_before(gate->start, value) && bridge_comes_before(value, gate->end));
}

void gate_require(struct gate *gate, LLVMValueRef condition)
{
    BUILDER(builder);
    if (condition == LLVMConstAllOnes(bit_type))
        return;
    emit_before(builder, gate->end);
    gate_require_here(builder, condition);
}

LLVMValueRef gate_require_here(LLVMBuilderRef builder, LLVMValueRef condition)
{
    /* It may come from a path that this call does not take, where anything goes. */
    return emit_require(builder, LLVMBuildFreeze(builder, condition, ""));
}

LLVMValueRef emit_same_page(LLVMBuilderRef builder, LLVMValueRef base, int64_t start, int64_t end)
{
    LLVMValueRef place = LLVMBuildAnd(
        builder, LLVMBuildAdd(builder, emit_word(builder, base), word(start), ""), word(PAGE - 1), "");
    return LLVMBuildICmp(builder, LLVMIntULE, place, word(PAGE - (end - start)), "");
}

/* Each check runs as soon as its operands are there. A pointer that was loaded early is thus known not to be
   overwritten before anything is loaded through it. */
static void check_early(struct gate *gate)
{
    for (LLVMValueRef next = LLVMGetNextInstruction(gate->start); next != gate->end;) {
        LLVMValueRef instruction = next, after = gate->start;
        next = LLVMGetNextInstruction(next);
        if (!ir_calls(instruction, REQUIRE) && !bridge_is_speculatable(instruction))
            continue;
        for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
            LLVMValueRef operand = LLVMGetOperand(instruction, i);
            if (LLVMIsAInstruction(operand) && bridge_comes_before(after, operand))
                after = operand;
        }
        /* Checks between two loads keep their order, so that the cheap ones on arguments come first. */
        while (LLVMGetNextInstruction(after) != instruction &&
               ir_opcode(LLVMGetNextInstruction(after)) != LLVMLoad)
            after = LLVMGetNextInstruction(after);
        if (LLVMGetNextInstruction(after) != instruction)
            bridge_move_after(instruction, after);
    }
}

void gate_close(struct gate *gate)
{
    FOR_LIST (condition, gate->ranges.conditions)
        gate_require(gate, *condition);
    check_early(gate);
    oracle_forget(gate->ranges.oracle);
    flow_close(gate->flow);
    free(gate->ranges.conditions.items);
    free(gate->accesses.items);
}

LLVMValueRef emit_no_aliases(LLVMBuilderRef builder)
{
    return LLVMBuildIsNull(builder, emit_clone_word(builder, offsetof(struct clone_words, has_aliases)), "");
}

void gate_require_no_aliases(LLVMValueRef function)
{
    BUILDER(builder);
    emit_before(builder, first_after_allocas(function));
    emit_require(builder, emit_no_aliases(builder));
}

LLVMValueRef emit_thread_variable(LLVMBuilderRef builder, size_t field)
{
    return emit_offset(builder, emit_intrinsic(builder, "llvm.thread.pointer", pointer_type, NULL, 0),
                       emit_clone_word(builder, field));
}

LLVMValueRef emit_stack_has_room(LLVMBuilderRef builder, LLVMValueRef bytes)
{
    LLVMValueRef window = emit_thread_variable(builder, offsetof(struct clone_words, window_offset));
    LLVMValueRef here = emit_word(builder, emit_intrinsic(builder, "llvm.stacksave", pointer_type, NULL, 0));
    LLVMValueRef height = LLVMBuildSub(
        builder, here, emit_load(builder, word_type, window, offsetof(struct stack_window, floor)), "");
    return LLVMBuildICmp(builder, LLVMIntULT,
                         emit_intrinsic(builder, "llvm.umax", word_type, VALUES(height, bytes)),
                         emit_load(builder, word_type, window, offsetof(struct stack_window, span)), "");
}

void gate_lower(LLVMBuilderRef builder, LLVMValueRef function, LLVMBasicBlockRef miss)
{
    LIST(LLVMValueRef) checks = {0};
    FOR_INSTRUCTIONS (instruction, LLVMGetEntryBasicBlock(function))
        if (ir_calls(instruction, REQUIRE))
            LIST_ADD(checks, instruction);
    LLVMValueRef body = NULL;
    FOR_LIST (check, checks) {
        LLVMBasicBlockRef before = LLVMGetInstructionParent(*check), rest = bridge_split_block(*check);
        LLVMValueRef jump = LLVMGetBasicBlockTerminator(before);
        emit_before(builder, jump);
        set_likely(LLVMBuildCondBr(builder, LLVMGetOperand(*check, 0), rest, miss));
        LLVMInstructionEraseFromParent(jump);
        body = LLVMGetNextInstruction(*check);
        LLVMInstructionEraseFromParent(*check);
    }
    emit_before(builder, body);
    free(checks.items);
}
