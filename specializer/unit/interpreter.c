#include "specializer/unit/interpreter.h"

#include "common/ir/dispatch.h"
#include "common/protocol/packed_format.h"
#include "specializer/unit/live.h"
#include "targets/x86_64/machine.h"

#include <xxhash.h>

static LLVMValueRef find_countdown(LLVMValueRef function)
{
    FOR_BLOCKS (block, function)
        if (has_mark(LLVMGetBasicBlockTerminator(block), MARK_COUNTDOWN))
            return LLVMGetBasicBlockTerminator(block);
    abort();
}

static LLVMValueRef choice_after(LLVMValueRef countdown)
{
    return LLVMGetBasicBlockTerminator(LLVMGetSuccessor(countdown, 1));
}

static LLVMBasicBlockRef emit_answer(LLVMBuilderRef builder, LLVMValueRef function, bool answer)
{
    LLVMBasicBlockRef block = emit_block(builder, function);
    LLVMBuildRet(builder, LLVMConstInt(int_type, answer, false));
    return block;
}

/* A dispatch's header has no effects, so a copy of it can look at the operation ahead of time. */
static LLVMValueRef build_admission(LLVMValueRef body, LLVMBasicBlockRef detour)
{
    BUILDER(builder);
    LLVMValueRef copied[] = {find_countdown(body), LLVMBasicBlockAsValue(detour)};
    LLVMValueRef admission = bridge_copy_function(body, copied, COUNT_OF(copied)),
                 choice = choice_after(copied[0]);
    LLVMBasicBlockRef yes = emit_answer(builder, admission, true),
                      no = emit_answer(builder, admission, false);
    LLVMSetCondition(copied[0], LLVMConstNull(bit_type));
    for (unsigned i = 0; i < LLVMGetNumSuccessors(choice); i++)
        LLVMSetSuccessor(choice, i,
                         LLVMGetSuccessor(choice, i) == LLVMValueAsBasicBlock(copied[1]) ? no : yes);
    run_passes(admission, "unreachableblockelim,simplifycfg<switch-to-lookup>,sroa<modify-cfg>,adce");
    return admission;
}

/* Returns whether the operation has ever been seen. */
static bool remember(const struct yard *yard, const struct member *member, unsigned operation, bool is_seen)
{
    struct operations *known = &yard->unit->summary.operations;
    const char *name = member->function->name;
    uint64_t bit = (XXH3_64bits(name, strlen(name)) + operation) % (8 * sizeof known->bits);
    return (known->bits[bit / 8] |= is_seen << bit % 8) >> bit % 8 & 1;
}

void interpreter_prune(const struct yard *yard, struct member *member)
{
    BUILDER(builder);
    LLVMValueRef countdown = find_countdown(member->body), choice = choice_after(countdown);
    LLVMBasicBlockRef unfinished = LLVMGetSuccessor(countdown, 0), detour = NULL;
    if (LLVMIsAPHINode(LLVMGetFirstInstruction(unfinished)))
        return;
    for (unsigned i = 0; i < LLVMGetNumSuccessors(choice); i++) {
        LLVMBasicBlockRef operation = LLVMGetSuccessor(choice, i);
        if (remember(yard, member, i,
                     map_get(&member->counted, operation) + map_get(&member->rehearsed, operation) > 0) ||
            ir_opcode(LLVMGetFirstInstruction(operation)) == LLVMUnreachable)
            continue;
        if (!detour) {
            detour = emit_block(builder, member->body);
            emit_add_to(builder, yard_data(yard), offsetof(struct unit_data, detours.shards[0].misses),
                        word(1));
            LLVMBuildBr(builder, unfinished);
        }
        LLVMSetSuccessor(choice, i, detour);
    }
    if (!detour)
        return;
    run_passes(member->body, "unreachableblockelim");
    member->size = ir_size(member->body);
    member->admission = build_admission(member->body, detour);
    member_name_symbol(member->admission, member, ".admission");
}

/* The dispatch jumps straight to its cases, and reaches the countdown only by the diverting table. */
static void bypass_countdown(struct member *member)
{
    LLVMValueRef branch = find_countdown(member->compiled);
    LLVMBasicBlockRef countdown = LLVMGetInstructionParent(branch), cases = LLVMGetSuccessor(branch, 1);
    LLVMValueRef way_in = LLVMGetUser(LLVMGetFirstUse(LLVMBasicBlockAsValue(countdown))),
                 choice = LLVMGetBasicBlockTerminator(cases);
    LLVMValueRef slot = member->slot =
        LLVMAddGlobal(LLVMGetGlobalParent(member->compiled),
                      LLVMArrayType2(pointer_type, sizeof(struct format_slot) / sizeof(uint64_t)), "");
    LLVMSetVisibility(slot, LLVMHiddenVisibility);
    LLVMSetAlignment(slot, SHARD_SIZE);
    member_name_symbol(slot, member, SLOT_SUFFIX);
    LLVMSetSuccessor(way_in, 0, cases);
    LLVMSetMetadata(choice, metadata_kind(MARK_THREADED), NULL);
    LLVMBasicBlockRef diverted = bridge_jump_by_table(choice, slot);
    LLVMSetSuccessor(branch, 1, bridge_split_block(choice));
    LLVMSetSuccessor(LLVMGetBasicBlockTerminator(diverted), 0, countdown);
}

static void restore_threading(LLVMValueRef function)
{
    FOR_BLOCKS (block, function) {
        LLVMValueRef end = LLVMGetBasicBlockTerminator(block);
        if (ir_opcode(end) == LLVMSwitch && has_mark(end, MARK_THREADED) && bridge_fits_table(end))
            bridge_jump_by_table(end, NULL);
    }
}

void interpreter_thread(struct member *member)
{
    if (member->function->is_dispatch)
        bypass_countdown(member);
    restore_threading(member->compiled);
}

LLVMBasicBlockRef interpreter_emit_admission(LLVMBuilderRef builder, const struct yard *yard,
                                             const struct member *member, LLVMValueRef *arguments)
{
    if (!member->admission)
        return NULL;
    LLVMValueRef call = LLVMBuildCall2(builder, LLVMGlobalGetValueType(member->admission), member->admission,
                                       arguments, LLVMCountParams(member->admission), "");
    LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(member->admission));
    LLVMBasicBlockRef admitted = emit_if(builder, LLVMBuildIsNull(builder, call, ""));
    emit_add_to(builder, yard_data(yard), offsetof(struct unit_data, detours.shards[0].misses), word(1));
    LLVMValueRef left =
        emit_add_to(builder, yard_data(yard), offsetof(struct unit_data, detours_left), word(UINT64_MAX));
    LLVMBasicBlockRef spent = emit_if(builder, LLVMBuildICmp(builder, LLVMIntSGE, left, word(0), ""));
    LLVMBuildRet(builder, LLVMConstNull(int_type));
    LLVMPositionBuilderAtEnd(builder, admitted);
    return spent;
}

/* Whoever drove the dispatch out may have died since, and it would then leave again after each operation. A
   rehearsal, which sets no budget, keeps the diverting table. */
void interpreter_emit_stay(LLVMBuilderRef builder, LLVMValueRef slot, LLVMValueRef budget)
{
    LLVMValueRef plain = emit_load(builder, pointer_type, slot, offsetof(struct format_slot, plain_table));
    LLVMValueRef table = emit_load(builder, pointer_type, slot, offsetof(struct format_slot, table));
    LLVMBasicBlockRef rest =
        emit_if(builder, LLVMBuildAnd(builder, LLVMBuildIsNotNull(builder, budget, ""),
                                      LLVMBuildICmp(builder, LLVMIntNE, table, plain, ""), ""));
    emit_store(builder, plain, slot, offsetof(struct format_slot, table));
    LLVMBuildBr(builder, rest);
    LLVMPositionBuilderAtEnd(builder, rest);
}
