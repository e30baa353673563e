#include "specializer/unit/assemble.h"

#include "common/base/options.h"
#include "common/ir/dispatch.h"
#include "common/ir/signature.h"
#include "common/protocol/packed_format.h"
#include "specializer/passes/gate/gate.h"
#include "specializer/passes/inject.h"
#include "specializer/passes/optimize.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/profile/builtins.h"
#include "specializer/replay/load.h"

#include "specializer/unit/inliner.h"
#include "specializer/unit/live.h"

enum { TRAP_CHECK_NS = 300 }; /* a call this long does not feel the check */

static LLVMValueRef data_of(const struct yard *yard)
{
    return add_variable(closure_module(yard->tree.closure), UNIT_DATA, sizeof(struct unit_data));
}

static void emit_tally(LLVMBuilderRef builder, const struct yard *yard, size_t field)
{
    emit_add_to(builder, emit_shard(builder, data_of(yard), sizeof(struct unit_shard)), field, word(1));
}

static void emit_progress(LLVMBuilderRef builder, const struct yard *yard, const struct member *member)
{
    emit_tally(builder, yard,
               offsetof(struct unit_shard, progress) + (member->pacemaker - 1) * sizeof(uint64_t));
}

static void name_symbol(LLVMValueRef value, const struct member *member, const char *suffix)
{
    char *name = unit_symbol(member->function, member->index, suffix);
    ir_rename(value, name);
    free(name);
}

/* The rival's clones would make its calls uncounted. */
static bool is_inlined_elsewhere(const struct yard *yard, const struct member *member)
{
    FOR_ROOTS (root, yard->roots)
        if (root_head(root) && has_line(root_head(root)->inlined, member->function->name))
            return true;
    return false;
}

/* The best has calls enough for a short slice of time, and so few that counting them costs nothing. */
static double pacing_merit(const struct yard *yard, const struct member *member)
{
    if (member->is_left_out || member->pacemaker || member->function->loop || member->calls < LEAST_PACE ||
        is_inlined_elsewhere(yard, member))
        return 0;
    return member->calls <= MOST_PACE ? 1 + member->calls : MOST_PACE / member->calls;
}

static void choose_pacemakers(struct yard *yard)
{
    enum { ENOUGH = 3 };
    struct value_map tried = {0};
    double pace = 0;
    for (size_t count = 0; count < MAX_PACEMAKERS;) {
        struct member *best = NULL;
        FOR_LIST (member, yard->members)
            if (map_get(&tried, *member) == 0 &&
                pacing_merit(yard, *member) > (best ? pacing_merit(yard, best) : 0))
                best = *member;
        if (!best || (best->calls > MOST_PACE && count))
            break;
        map_set(&tried, best, true);
        if ((count >= ENOUGH && pace + best->calls > ENOUGH * MOST_PACE) ||
            !yard_open_site(yard, best->function, &(struct site){0}))
            continue;
        BUILDER(builder);
        best->pacemaker = ++count;
        pace += best->calls;
        emit_before(builder, first_after_allocas(best->body));
        emit_progress(builder, yard, best);
    }
    map_clear(&tried);
}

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

/* The dispatch jumps straight to its cases, and reaches the countdown only by the diverting table. */
static void bypass_countdown(struct member *member)
{
    BUILDER(builder);
    LLVMValueRef branch = NULL;
    FOR_BLOCKS (block, member->compiled)
        branch = has_mark(LLVMGetBasicBlockTerminator(block), MARK_COUNTDOWN)
                     ? LLVMGetBasicBlockTerminator(block)
                     : branch;
    LLVMBasicBlockRef countdown = LLVMGetInstructionParent(branch), cases = LLVMGetSuccessor(branch, 1);
    LLVMValueRef way_in = LLVMGetUser(LLVMGetFirstUse(LLVMBasicBlockAsValue(countdown))),
                 choice = LLVMGetBasicBlockTerminator(cases);
    LLVMValueRef slot = member->slot =
        LLVMAddGlobal(LLVMGetGlobalParent(member->compiled),
                      LLVMArrayType2(pointer_type, sizeof(struct format_slot) / sizeof(uint64_t)), "");
    LLVMSetVisibility(slot, LLVMHiddenVisibility);
    LLVMSetAlignment(slot, SHARD_SIZE);
    name_symbol(slot, member, SLOT_SUFFIX);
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
        emit_stack_guard(member->compiled, data_of(yard), PART_WORD(member->index, original),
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
        name_symbol(member->compiled, member, "");
        /* LLVM may then conclude nothing from its callers or its body. */
        LLVMSetLinkage(member->compiled, LLVMExternalLinkage);
        machine_retarget(member->compiled, 128); /* a wider register would have to be cleared at each call */
        if (member->function->is_dispatch)
            bypass_countdown(*each);
        restore_threading(member->compiled);

        yard->tree.function = member->compiled;
        run_passes(member->compiled, "simplifycfg,instcombine<no-verify-fixpoint>");
        builtins_release(&yard->tree);
        inject_fault(member->compiled, member->function->name, false);
        optimize_part(member->compiled, COPY_MERIT * yard->work / MIN(member->outer_calls, member->calls));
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
    emit_tally(builder, yard, offsetof(struct unit_shard, misses));
    LLVMValueRef original =
        emit_load(builder, pointer_type, data_of(yard), PART_WORD(member->index, original));
    if (member->function->is_dispatch)
        emit_store(builder,
                   emit_load(builder, pointer_type, original, offsetof(struct format_slot, plain_table)),
                   original, offsetof(struct format_slot, table));
    if (member->function->loop)
        LLVMBuildRet(builder, LLVMConstNull(int_type));
    else
        emit_jump(builder, original, NULL);
}

/* Whoever drove the dispatch out may have died since, and it would then leave again after each operation. A
   rehearsal, which sets no budget, keeps the diverting table. */
static void emit_return_to_plain(LLVMBuilderRef builder, LLVMValueRef slot, LLVMValueRef budget)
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

static LLVMValueRef build_entry(const struct yard *yard, const struct member *member, bool uses_floats)
{
    BUILDER(builder);
    LLVMValueRef entry = add_function_like(builder, member->lifted, ""), *arguments = arguments_of(entry),
                 data = data_of(yard);
    name_symbol(entry, member, ENTRY_SUFFIX);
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
    if (member->slot)
        emit_return_to_plain(builder, member->slot, budget);
    emit_jump(builder, member->compiled, arguments);
    LLVMPositionBuilderAtEnd(builder, refused);
    emit_refusal(builder, yard, member);
    free(arguments);
    return entry;
}

/* A pacemaker's calls are counted in the unit by its own code, and elsewhere here. */
static LLVMValueRef build_fork(const struct yard *yard, const struct member *member, LLVMValueRef entry)
{
    BUILDER(builder);
    LLVMValueRef fork = add_function_like(builder, member->lifted, ""), data = data_of(yard);
    name_symbol(fork, member, FORK_SUFFIX);
    emit_tally(builder, yard, offsetof(struct unit_shard, forked));
    if (entry) {
        LLVMBasicBlockRef rival = emit_if(
            builder, LLVMBuildIsNotNull(
                         builder, emit_load(builder, word_type, data, offsetof(struct unit_data, arm)), ""));
        emit_jump(builder, entry, NULL);
        LLVMPositionBuilderAtEnd(builder, rival);
    }
    if (member->pacemaker)
        emit_progress(builder, yard, member);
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
    machine_trust_profile();

    choose_pacemakers(yard);
    inliner_run(yard);
    bool uses_floats = false;
    FOR_LIST (member, yard->members)
        uses_floats |= (*member)->compiled && floats_are_used((*member)->compiled);
    optimize_parts(yard);
    LIST(LLVMValueRef) functions = {0};
    FOR_LIST (each, yard->members) {
        const struct member *member = *each;
        LLVMValueRef entry = member->entry ? build_entry(yard, member, uses_floats) : NULL;
        if (entry)
            LIST_ADD(functions, entry);
        if (member->compiled)
            LIST_ADD(functions, member->compiled);
        if (!member->function->loop && (entry || member->pacemaker))
            LIST_ADD(functions, build_fork(yard, member, entry));
    }
    describe_parts(yard);

    struct bytes object =
        buffer_bytes(machine_compile(functions.items, functions.count, EFFORT_FULL, "unit"));
    yard->unit->summary.frame_size = machine_large_frame();
    free(functions.items);
    return object;
}
