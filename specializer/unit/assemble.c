#include "specializer/unit/assemble.h"

#include "common/base/options.h"
#include "common/ir/signature.h"
#include "common/protocol/packed_format.h"
#include "specializer/passes/gate/gate.h"
#include "specializer/passes/inject.h"
#include "specializer/passes/optimize.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/profile/builtins.h"
#include "specializer/replay/load.h"

#include "specializer/unit/inliner.h"
#include "specializer/unit/interpreter.h"
#include "specializer/unit/live.h"
#include "specializer/unit/pacemakers.h"

enum { TRAP_CHECK_NS = 300 }; /* a call this long does not feel the check */

/* A tiny call would lose more to the jump than it gains. Some are now reached only from within. */
static void drop_weak_entries(struct yard *yard)
{
    size_t kept = 0;
    FOR_LIST (each, yard->entries) {
        struct entry *entry = *each;
        const struct member *member = entry->member;
        bool is_weak = entry->arrivals * LEAST_ENTRY_NS > member->share || entry->arrivals <= 0;
        if (member->is_left_out || (!member->function->loop && is_weak))
            entry->member->entry = NULL;
        else
            yard->entries.items[kept++] = entry;
    }
    yard->entries.count = kept;
}

/* Each circle of calls gets one check of the stack, at the function where a search comes round again. Any
   other recursion passes an entry. */
static void guard_recursions(const struct yard *yard, const struct member *member, struct value_map *states,
                             const struct value_map *members)
{
    enum { UNSEEN, ON_THE_WAY, GUARDED, DONE };
    map_set(states, member, ON_THE_WAY);
    FOR_BODY (call, member->compiled) {
        const struct member *callee = ir_callee(call) ? map_get_pointer(members, ir_callee(call)) : NULL;
        if (callee && map_get(states, callee) == UNSEEN)
            guard_recursions(yard, callee, states, members);
        else if (callee && map_get(states, callee) == ON_THE_WAY)
            map_set(states, callee, GUARDED);
    }
    if (map_get(states, member) == GUARDED)
        emit_stack_guard(member->compiled, yard_data(yard), PART_WORD(member->index, original),
                         offsetof(struct unit_data, frame_size));
    map_set(states, member, DONE);
}

/* Only with this does LLVM take the weights for a real profile, and move cold blocks out of loops. */
static void set_entry_count(const struct member *member)
{
    static const char name[] = "function_entry_count";
    LLVMValueRef count[] = {LLVMMDStringInContext(context, name, strlen(name)),
                            word(1 + (uint64_t)(member->calls * SECOND))};
    LLVMGlobalSetMetadata(member->compiled, metadata_kind("prof"),
                          LLVMValueAsMetadata(LLVMMDNodeInContext(context, count, COUNT_OF(count))));
}

static void optimize_parts(struct yard *yard)
{
    struct value_map states = {0}, members = {0};
    FOR_LIST (each, yard->members) {
        const struct member *member = *each;
        if (!member->compiled)
            continue;
        map_set_pointer(&members, member->compiled, *each);
        member_name_symbol(member->compiled, member, "");
        /* LLVM may then conclude nothing from its callers or its body. */
        LLVMSetLinkage(member->compiled, LLVMExternalLinkage);
        machine_retarget(member->compiled, 128); /* a wider register would have to be cleared at each call */
        interpreter_thread(*each);

        yard->tree.function = member->compiled;
        run_passes(member->compiled, "simplifycfg,instcombine<no-verify-fixpoint>");
        builtins_release(&yard->tree);
        inject_fault(member->compiled, member->function->name, false);
        optimize_part(member->compiled, COPY_MERIT * yard->work / member->rate);
        set_entry_count(member);
    }
    FOR_LIST (entry, yard->entries)
        if (map_get(&states, (*entry)->member) == 0)
            guard_recursions(yard, (*entry)->member, &states, &members);
    map_clear(&states);
    map_clear(&members);
}

/* An interpreter whose entry does nothing would crawl, so its site is put to rest until it is aimed again. */
static void emit_refusal(LLVMBuilderRef builder, const struct yard *yard, const struct member *member)
{
    yard_emit_tally(builder, yard, offsetof(struct unit_shard, misses));
    LLVMValueRef original =
        emit_load(builder, pointer_type, yard_data(yard), PART_WORD(member->index, original));
    if (member->function->is_dispatch)
        emit_store(builder,
                   emit_load(builder, pointer_type, original, offsetof(struct format_slot, plain_table)),
                   original, offsetof(struct format_slot, table));
    if (member->function->loop)
        LLVMBuildRet(builder, LLVMConstNull(int_type));
    else
        emit_jump(builder, original, NULL);
}

static LLVMValueRef build_entry(const struct yard *yard, const struct member *member, bool uses_floats)
{
    BUILDER(builder);
    LLVMValueRef entry = add_function_like(builder, member->lifted, ""), *arguments = arguments_of(entry),
                 data = yard_data(yard);
    member_name_symbol(entry, member, ENTRY_SUFFIX);
    LLVMValueRef slot = LLVMBuildAlloca(builder, int_type, "");
    LLVMValueRef is_safe = emit_stack_has_room(
        builder, emit_load(builder, word_type, data, offsetof(struct unit_data, frame_size)));
    if (uses_floats && member->entry->calls.typical_ns >= TRAP_CHECK_NS &&
        member->entry->arrivals * TRAP_CHECK_NS < 1)
        is_safe = LLVMBuildAnd(builder, is_safe, machine_emit_floats_are_quiet(builder, slot), "");
    LLVMBasicBlockRef refused = emit_if(builder, is_safe);
    LLVMValueRef budget = emit_load(builder, word_type, data, PART_WORD(member->index, budget));
    if (member->function->loop)
        arguments[LOOP_BUDGET] = LLVMBuildSelect(builder, LLVMBuildIsNull(builder, budget, ""),
                                                 arguments[LOOP_BUDGET], budget, "");
    LLVMBasicBlockRef spent = interpreter_emit_admission(builder, yard, member, arguments);
    if (member->slot)
        interpreter_emit_stay(builder, member->slot, budget);
    emit_jump(builder, member->compiled, arguments);
    if (spent) {
        LLVMPositionBuilderAtEnd(builder, spent);
        LLVMBuildBr(builder, refused);
    }
    LLVMPositionBuilderAtEnd(builder, refused);
    emit_refusal(builder, yard, member);
    free(arguments);
    return entry;
}

/* A pacemaker's calls are counted in the unit by its own code, and elsewhere here. */
static LLVMValueRef build_fork(const struct yard *yard, const struct member *member, LLVMValueRef entry)
{
    BUILDER(builder);
    LLVMValueRef fork = add_function_like(builder, member->lifted, ""), data = yard_data(yard);
    member_name_symbol(fork, member, FORK_SUFFIX);
    yard_emit_tally(builder, yard, offsetof(struct unit_shard, forked));
    if (entry) {
        LLVMBasicBlockRef rival = emit_if(
            builder, LLVMBuildIsNotNull(
                         builder, emit_load(builder, word_type, data, offsetof(struct unit_data, arm)), ""));
        emit_jump(builder, entry, NULL);
        LLVMPositionBuilderAtEnd(builder, rival);
    }
    if (member->pacemaker)
        pacemaker_emit_count(builder, yard, member, false);
    emit_jump(builder, emit_load(builder, pointer_type, data, PART_WORD(member->index, rival)), NULL);
    return fork;
}

static void describe_parts(struct yard *yard)
{
    yard->unit->summary.count = yard->members.count;
    FOR_LIST (each, yard->members) {
        const struct member *member = *each;
        struct unit_part *part = &yard->unit->parts[member->index];
        part->id = function_identify(member->function);
        part->has_code = member->compiled;
        part->is_entry = member->entry;
        part->is_pacemaker = member->pacemaker;
        if (member->entry)
            part->call_ns =
                (double)member->entry->calls.typical_ns / (double)member->entry->calls.loop_budget;
    }
}

struct bytes assemble_unit(struct yard *yard)
{

    drop_weak_entries(yard);
    if (!yard->entries.count)
        return (struct bytes){0};

    FOR_LIST (entry, yard->entries)
        if ((*entry)->member->function->is_dispatch)
            interpreter_prune(yard, (*entry)->member);
    pacemakers_choose(yard);
    inliner_run(yard);
    bool uses_floats = false;
    FOR_LIST (member, yard->members)
        uses_floats |= (*member)->compiled && floats_are_used((*member)->compiled);
    optimize_parts(yard);
    LIST(LLVMValueRef) functions = {0};
    FOR_LIST (each, yard->members) {
        const struct member *member = *each;
        LLVMValueRef entry = member->entry ? build_entry(yard, member, uses_floats) : NULL;
        if (entry && member->admission)
            LIST_ADD(functions, member->admission);
        if (entry)
            LIST_ADD(functions, entry);
        if (member->compiled)
            LIST_ADD(functions, member->compiled);
        if (!member->function->loop && (entry || member->pacemaker))
            LIST_ADD(functions, build_fork(yard, member, entry));
    }
    describe_parts(yard);
    bool has_computed_goto = false;
    FOR_LIST (function, functions)
        FOR_BLOCKS (block, *function)
            has_computed_goto |= ir_opcode(LLVMGetBasicBlockTerminator(block)) == LLVMIndirectBr;
    machine_trust_profile(has_computed_goto);
    struct bytes object =
        buffer_bytes(machine_compile(functions.items, functions.count, EFFORT_FULL, "unit"));
    yard->unit->summary.frame_size = machine_large_frame();
    free(functions.items);
    return object;
}
