#include "specializer/unit/counting.h"

#include "common/ir/signature.h"
#include "patcher/profilers.h"
#include "specializer/passes/gate/gate.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/replay/load.h"
#include "specializer/unit/entries.h"
#include "specializer/unit/live.h"
#include "specializer/unit/weights.h"

#include <errno.h>

enum {
    MAX_CALLEES = 2048,
    REDIRECT_BITS = 12,
    MAX_COUNTERS_IN_ALL = 60000,
    LOOP_STAY_NS = 50 * US,
    SMALL_CODE = 500 /* bytes */,
    GUESSED_LEVELS = 2,
    RARER_TARGETS = 8 /* what is called through a pointer tends to do more in one call */
};
enum { OPEN = 0, SHUT = 1 };

#define DATA "autojit.counting"
struct counting_data {
    uint64_t owner;       /* OPEN, SHUT, or the thread that counts */
    uint64_t stray_owner; /* the same, for the gates of members that are no entries */
    uint64_t frame_size;

    struct part_words words[MAX_PARTS];
    uint64_t callees[MAX_CALLEES]; /* the counting copy, or 0 */
    struct redirect {
        uint64_t target, copy;
    } redirects[1 << REDIRECT_BITS];
    uint8_t is_called[MAX_PARTS]; /* in this burst */
    uint64_t arrivals[MAX_PARTS];
    uint64_t counters[MAX_COUNTERS_IN_ALL];
};
#define FIELD(field) offsetof(struct counting_data, field)
#define WORD_OF(member, field) \
    (FIELD(words) + (member)->index * sizeof(struct part_words) + offsetof(struct part_words, field))

struct stray {
    const struct member *member;
    struct site site;
};

struct counting {
    struct yard *yard;
    uint64_t address;
    LLVMValueRef symbol;
    struct counting_data data; /* as the application is to have it, and as it was last read */
    LIST(size_t) changed;      /* offsets of words, in the order in which they must be written */
    size_t written, counter_count;
    struct value_map callee_slots; /* by function, from 1 */
    struct value_map wanted;       /* members */
    LIST(struct stray) strays;
};

static void set_word(struct counting *counting, size_t offset, uint64_t value)
{
    memcpy((char *)&counting->data + offset, &value, sizeof value);
    LIST_ADD(counting->changed, offset);
}

static uint64_t word_at(const struct counting *counting, size_t offset)
{
    uint64_t value;
    memcpy(&value, (const char *)&counting->data + offset, sizeof value);
    return value;
}

static void write_words(struct counting *counting)
{
    for (; counting->written < counting->changed.count; counting->written++) {
        size_t offset = counting->changed.items[counting->written];
        app_write(counting->address + offset, (char *)&counting->data + offset, sizeof(uint64_t));
    }
}

static size_t callee_slot(struct counting *counting, const struct function *function)
{
    if (map_get(&counting->callee_slots, function) == 0 && counting->callee_slots.count + 1 < MAX_CALLEES)
        map_set(&counting->callee_slots, function, (double)counting->callee_slots.count + 1);
    size_t slot = (size_t)map_get(&counting->callee_slots, function);
    return slot ? FIELD(callees) + slot * sizeof(uint64_t) : 0;
}

static LLVMValueRef emit_fresh_load(LLVMBuilderRef builder, LLVMValueRef pointer, size_t offset)
{
    LLVMValueRef load = emit_load(builder, pointer_type, pointer, offset);
    LLVMSetVolatile(load, true);
    return load;
}

static LLVMValueRef emit_cell(LLVMBuilderRef builder, const struct counting *counting, LLVMValueRef target,
                              unsigned bits)
{
    _Static_assert(sizeof(struct redirect) == sizeof(struct value_cell), "both tables are indexed here");
    LLVMValueRef index = emit_hash(builder, emit_word(builder, target), HASH_MULTIPLIER, bits);
    return emit_offset(builder, counting->symbol,
                       LLVMBuildMul(builder, index, word(sizeof(struct redirect)), ""));
}

static void emit_watch(LLVMBuilderRef builder, const struct counting *counting, LLVMValueRef value,
                       size_t counters)
{
    value = emit_word(builder, LLVMBuildFreeze(builder, value, ""));
    LLVMValueRef cell = emit_cell(builder, counting, value, VALUE_BITS);
    emit_store(builder, value, cell, counters + offsetof(struct value_cell, value));
    emit_add_to(builder, cell, counters + offsetof(struct value_cell, count), word(1));
}

/* A redirect's copy is written before its target, and never changed. */
static LLVMValueRef emit_redirect(LLVMBuilderRef builder, const struct counting *counting,
                                  LLVMValueRef target)
{
    LLVMValueRef redirect = emit_cell(builder, counting, target, REDIRECT_BITS);
    LLVMValueRef is_known =
        emit_equal(builder, emit_fresh_load(builder, redirect, FIELD(redirects[0].target)), target);
    return LLVMBuildSelect(builder, is_known, emit_fresh_load(builder, redirect, FIELD(redirects[0].copy)),
                           target, "");
}

static LLVMValueRef build_copy(struct counting *counting, const struct member *member)
{
    BUILDER(builder);
    LLVMValueRef copy = bridge_copy_function(member->body, NULL, 0);
    struct value_map numbers = {0};
    weights_number(copy, &numbers);
    size_t base = FIELD(counters) + (member->first_counter - 1) * sizeof(uint64_t);
    bool calls_copies = false;
    FOR_BODY (call, copy) {
        const struct function *callee = yard_callee(counting->yard, call);
        size_t number = (size_t)map_get(&numbers, call), slot = callee ? callee_slot(counting, callee) : 0;
        if (!number && !slot)
            continue;
        emit_before(builder, call);
        if (number)
            emit_watch(builder, counting, LLVMGetOperand(call, weights_watched_operand(call)),
                       base + number * sizeof(uint64_t));
        if (!slot && !is_indirect_call(call))
            continue;
        LLVMValueRef target = LLVMGetCalledValue(call),
                     known = slot ? emit_fresh_load(builder, counting->symbol, slot) : NULL;
        LLVMSetOperand(call, LLVMGetNumOperands(call) - 1,
                       slot ? LLVMBuildSelect(builder, LLVMBuildIsNull(builder, known, ""), target, known, "")
                            : emit_redirect(builder, counting, target));
        calls_copies = true;
    }
    FOR_BLOCKS (block, copy) {
        size_t number = (size_t)map_get(&numbers, block);
        LLVMValueRef first = LLVMGetFirstInstruction(block);
        while (LLVMIsAPHINode(first) || LLVMIsAAllocaInst(first))
            first = LLVMGetNextInstruction(first);
        emit_before(builder, first);
        if (number)
            emit_add_to(builder, counting->symbol, base + number * sizeof(uint64_t), word(1));
    }
    map_clear(&numbers);
    emit_before(builder, first_after_allocas(copy));
    emit_store(builder, LLVMConstInt(byte_type, 1, false), counting->symbol,
               FIELD(is_called) + member->index);
    if (calls_copies && !member->function->loop)
        emit_stack_guard(copy, counting->symbol, WORD_OF(member, original), FIELD(frame_size));
    floats_unseal(copy);
    machine_retarget(copy, 128); /* builtins may need the instructions */
    return copy;
}

/* Only one thread counts, so that threads do not fight over the counters. */
static LLVMValueRef build_gate(const struct counting *counting, const struct member *member,
                               LLVMValueRef copy)
{
    BUILDER(builder);
    LLVMValueRef gate = add_function_like(builder, member->lifted, ""), data = counting->symbol,
                 *arguments = arguments_of(gate);
    LLVMValueRef thread = emit_intrinsic(builder, "llvm.thread.pointer", pointer_type, NULL, 0);
    LLVMValueRef owner = emit_offset(builder, data, word(member->entry ? FIELD(owner) : FIELD(stray_owner)));
    LLVMBasicBlockRef claimed =
        emit_if(builder, LLVMBuildIsNull(builder, emit_fresh_load(builder, owner, 0), ""));
    LLVMBuildAtomicCmpXchg(builder, owner, LLVMConstNull(pointer_type), thread, LLVMAtomicOrderingMonotonic,
                           LLVMAtomicOrderingMonotonic, false);
    LLVMBuildBr(builder, claimed);
    LLVMPositionBuilderAtEnd(builder, claimed);
    LLVMBasicBlockRef passes =
        emit_if(builder, emit_equal(builder, emit_fresh_load(builder, owner, 0), thread));
    LLVMBasicBlockRef cramped = emit_if(
        builder, emit_stack_has_room(builder, emit_load(builder, word_type, data, FIELD(frame_size))));
    emit_add_to(builder, data, FIELD(arrivals) + member->index * sizeof(uint64_t), word(1));
    if (member->function->loop)
        arguments[LOOP_BUDGET] = emit_load(builder, word_type, data, WORD_OF(member, budget));
    emit_jump(builder, copy, arguments);
    LLVMPositionBuilderAtEnd(builder, cramped);
    LLVMBuildBr(builder, passes);
    LLVMPositionBuilderAtEnd(builder, passes);
    if (member->function->loop)
        LLVMBuildRet(builder, LLVMConstNull(int_type));
    else
        emit_jump(builder, emit_load(builder, pointer_type, data, WORD_OF(member, rival)), NULL);
    free(arguments);
    return gate;
}

static bool has_gate(const struct member *member)
{
    return member->entry || (member->share >= ENTRY_SHARE && !member->function->loop);
}

static bool reserve_counters(struct counting *counting, struct member *member)
{
    struct value_map numbers = {0};
    size_t count = weights_number(member->body, &numbers);
    map_clear(&numbers);
    if (counting->counter_count + count > MAX_COUNTERS_IN_ALL)
        return false;
    member->first_counter = counting->counter_count;
    counting->counter_count += count;
    return true;
}

static void connect(struct counting *counting, const struct member *member)
{
    const struct entry *entry = member->entry;
    if (member->function->loop) {
        set_word(counting, WORD_OF(member, budget),
                 1 + LOOP_STAY_NS * entry->calls.loop_budget / entry->calls.typical_ns);
        return;
    }
    set_word(counting, WORD_OF(member, original),
             entry ? entry->site.original : member->function->code.start);
    if (entry)
        set_word(counting, WORD_OF(member, rival),
                 entry->site.settled ? entry->site.settled : entry->site.original);
    size_t slot = callee_slot(counting, member->function);
    if (slot)
        set_word(counting, slot, member->counting);
    uint64_t target = member->function->code.start;
    size_t index = target * HASH_MULTIPLIER >> (64 - REDIRECT_BITS),
           offset = FIELD(redirects) + index * sizeof(struct redirect);
    if (LLVMGetFunctionCallConv(member->body) == LLVMCCallConv && !counting->data.redirects[index].target) {
        set_word(counting, offset + offsetof(struct redirect, copy), member->counting);
        set_word(counting, offset + offsetof(struct redirect, target), target);
    }
}

/* A call of a function that the samples have found may stay long in a loop, so that needs code which is
   nearly as good as the original's. A dispatch leaves when its budget is spent. */
static enum effort effort_for(const struct member *member)
{
    return member->share >= ENTRY_SHARE && has_loop(member->body) && !member->function->is_dispatch
               ? EFFORT_FAIR
               : EFFORT_QUICK;
}

/* Compiles the copies that are wanted and missing. */
static bool load_copies(struct counting *counting, enum effort effort)
{
    struct yard *yard = counting->yard;
    LIST(LLVMValueRef) functions = {0};
    LIST(struct member *) added = {0};
    FOR_LIST (each, yard->members) {
        struct member *member = *each;
        if (member->counting || map_get(&counting->wanted, member) == 0 || effort_for(member) != effort ||
            !reserve_counters(counting, member))
            continue;
        LLVMValueRef copy = build_copy(counting, member);
        char *name = format("%s.autojit.counting.%zu", member->function->name, member->index),
             *gate = format("%s.gate", name);
        LIST_ADD(functions, copy);
        ir_rename(copy, name);
        if (has_gate(member)) {
            LIST_ADD(functions, build_gate(counting, member, copy));
            ir_rename(functions.items[functions.count - 1], gate);
        }
        LIST_ADD(added, member);
        free(gate);
        free(name);
    }
    struct linked linked = {0};
    struct symbol data = {DATA, {counting->address, counting->address}};
    bool loaded = !functions.count || load_functions(yard->tree.closure, functions.items, functions.count,
                                                     effort, &data, &linked, yard->why);
    LLVMValueRef *function = functions.items;
    for (size_t i = 0; loaded && i < added.count; i++) {
        struct member *member = added.items[i];
        member->counting = linked_address(&linked, ir_name(*function++));
        if (has_gate(member))
            member->gate = linked_address(&linked, ir_name(*function++));
        connect(counting, member);
    }
    if (loaded && functions.count) {
        set_word(counting, FIELD(frame_size), MAX(counting->data.frame_size, machine_large_frame()));
        profilers_announce(&linked);
    }
    for (size_t i = functions.count; i-- > 0;)
        LLVMDeleteFunction(functions.items[i]);
    linked_free(&linked);
    free(functions.items);
    free((void *)added.items);
    return loaded;
}

static void note_rehearsed(const struct call *call, void *state)
{
    const struct counting *counting = state;
    size_t size = counting->counter_count * sizeof(uint64_t);
    uint64_t *before = allocate(size, 1), *after = allocate(size, 1);
    if (snapshot_peek(call->snapshot, counting->address + FIELD(counters), before, size) &&
        snapshot_read(call->snapshot, counting->address + FIELD(counters), after, size) >= 0) {
        for (size_t i = 0; i < counting->counter_count; i++)
            after[i] -= before[i];
        FOR_LIST (member, counting->yard->members)
            if ((*member)->counting && after[(*member)->first_counter])
                weights_of_blocks((*member)->body, after + (*member)->first_counter, &(*member)->rehearsed);
    }
    free(before);
    free(after);
}

/* The snapshots learn of new copies first, and the program only once they have matched. */
static bool rehearse_copies(struct counting *counting)
{
    struct yard *yard = counting->yard;
    FOR_LIST (entry, yard->entries) {
        if (counting->written == counting->changed.count || !(*entry)->member->gate)
            continue;
        FOR_LIST (offset, counting->changed)
            entry_poke(*entry, counting->address + *offset, word_at(counting, *offset));
        if (entry_rehearse(yard, *entry, (*entry)->member->counting, note_rehearsed, counting) < 0)
            return false;
    }
    write_words(counting);
    return true;
}

static void aim_entries(struct counting *counting, bool loops, bool at_gates)
{
    FOR_LIST (entry, counting->yard->entries)
        if ((*entry)->member->gate && loops == ((*entry)->member->function->loop != 0))
            yard_aim(counting->yard, &(*entry)->site,
                     at_gates ? (*entry)->member->gate : (*entry)->site.settled);
}

/* A long call seldom begins within a burst. So a member that has been sampled, but not counted, is entered
   through its own site until it has had a call. */
static void invite_strays(struct counting *counting)
{
    struct yard *yard = counting->yard;
    FOR_LIST (each, yard->members) {
        const struct member *member = *each;
        struct stray stray = {.member = member};
        if (!member->gate || member->entry || member->calls > 0 ||
            !yard_open_site(yard, member->function, &stray.site))
            continue;
        set_word(counting, WORD_OF(member, original), stray.site.original);
        set_word(counting, WORD_OF(member, rival),
                 stray.site.settled ? stray.site.settled : stray.site.original);
        write_words(counting);
        yard_aim(yard, &stray.site, member->gate);
        LIST_ADD(counting->strays, stray);
    }
}

static void dismiss_strays(struct counting *counting, bool all)
{
    for (size_t i = counting->strays.count; i-- > 0;) {
        struct stray *stray = &counting->strays.items[i];
        uint64_t arrivals = 0;
        app_read(counting->address + FIELD(arrivals) + stray->member->index * sizeof arrivals, &arrivals,
                 sizeof arrivals);
        if (!arrivals && !all)
            continue;
        yard_aim(counting->yard, &stray->site, stray->site.settled);
        *stray = counting->strays.items[--counting->strays.count];
    }
}

static void note_called(struct counting *counting)
{
    struct yard *yard = counting->yard;
    uint8_t is_called[MAX_PARTS] = {0};
    app_read(counting->address + FIELD(is_called), is_called, sizeof is_called);
    app_write(counting->address + FIELD(is_called), (uint8_t[MAX_PARTS]){0}, sizeof is_called);
    FOR_LIST (member, yard->members)
        (*member)->is_in_burst[yard->bursts % MOST_BURSTS] = is_called[(*member)->index];
    yard->bursts++;
}

/* Bursts see more of a program's phases than one spell would at the same cost. */
static void count_in_bursts(struct counting *counting, uint64_t pause_ns)
{
    struct yard *yard = counting->yard;
    uint64_t counted_ns = 0;
    for (unsigned burst = 0; burst < COUNTING_BURSTS; burst++) {
        uint64_t start = now_ns();
        app_write(counting->address + FIELD(owner), &(uint64_t){OPEN}, sizeof(uint64_t));
        aim_entries(counting, true, true);
        sleep_ns(BURST_NS);
        aim_entries(counting, true, false);
        app_write(counting->address + FIELD(owner), &(uint64_t){SHUT}, sizeof(uint64_t));
        counted_ns += now_ns() - start;
        sleep_ns(pause_ns);
        dismiss_strays(counting, false);
        note_called(counting);
    }
    yard->harm_ns += COUNTING_HARM * (double)counted_ns;
    app_read(counting->address + FIELD(arrivals), counting->data.arrivals,
             sizeof counting->data.arrivals + counting->counter_count * sizeof(uint64_t));
    FOR_LIST (member, yard->members)
        (*member)->counted_ns +=
            (*member)->counting && (counting->data.counters[(*member)->first_counter] || (*member)->entry)
                ? (double)counted_ns
                : 0;
}

/* Returns the share of the work that lies in blocks which have only just been seen. */
static double measure(struct counting *counting)
{
    struct yard *yard = counting->yard;
    double new_work = 0;
    yard->work = 0;
    FOR_LIST (each, yard->members) {
        struct member *member = *each;
        struct value_map counts = {0};
        if (member->counted_ns <= 0)
            continue;
        weights_of_blocks(member->body, counting->data.counters + member->first_counter, &counts);
        member->work = 0;
        FOR_BODY (instruction, member->body) {
            LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
            double work = map_get(&counts, block) / member->counted_ns;
            member->work += work;
            new_work += member->calls > 0 && map_get(&member->counted, block) == 0 ? work : 0;
        }
        member->calls = (double)counting->data.counters[member->first_counter] / member->counted_ns;
        if (member->entry)
            member->entry->arrivals = (double)counting->data.arrivals[member->index] / member->counted_ns;
        yard->work += member->work;
        map_clear(&member->counted);
        member->counted = counts;
    }
    return new_work > 0 ? new_work / yard->work : 0;
}

/* The small callees of a small function are cheaper to take along than to find by another round. */
static struct member *want(struct counting *counting, const struct function *function, unsigned levels)
{
    struct member *member = yard_member(counting->yard, function);
    if (!member || map_get(&counting->wanted, member) > levels)
        return member;
    map_set(&counting->wanted, member, levels + 1);
    FOR_BODY (call, member->body) {
        const struct function *callee =
            levels && member->size <= MEDIUM_BODY ? yard_callee(counting->yard, call) : NULL;
        if (callee && callee->code.end - callee->code.start <= SMALL_CODE &&
            !has_attribute(ir_callee(call), "noreturn"))
            want(counting, callee, levels - 1);
    }
    return member;
}

static void want_callees(struct counting *counting, const struct member *member)
{
    struct value_map numbers = {0};
    const uint64_t *counters = counting->data.counters + member->first_counter;
    double least = FREQUENT_CALLS * counting->yard->work * member->counted_ns;
    weights_number(member->body, &numbers);
    FOR_BODY (call, member->body) {
        if (map_get(&member->counted, LLVMGetInstructionParent(call)) <= least / RARER_TARGETS ||
            !ir_is_call(call))
            continue;
        size_t number = (size_t)map_get(&numbers, call);
        const struct value_cell *cells = (const struct value_cell *)(counters + number - 1);
        for (size_t i = 0; is_indirect_call(call) && i < VALUE_CELLS; i++)
            if ((double)cells[i].count > least / RARER_TARGETS)
                want(counting, function_at(cells[i].value), GUESSED_LEVELS);
        if (map_get(&member->counted, LLVMGetInstructionParent(call)) > least)
            want(counting, yard_callee(counting->yard, call), GUESSED_LEVELS);
    }
    map_clear(&numbers);
}

static void grow(struct counting *counting)
{
    for (size_t i = 0, count = counting->yard->members.count; i < count; i++)
        if (counting->yard->members.items[i]->work > 0)
            want_callees(counting, counting->yard->members.items[i]);
}

static bool open_counting(struct counting *counting)
{
    struct block block;
    struct yard *yard = counting->yard;
    int error = arena_reserve_data(sizeof(struct counting_data), &block);
    if (error < 0)
        return refuse(yard->why, error == -ENOSPC ? REASON_CODE_LIMIT : REASON_NO_PATCHING, "%s", "");
    counting->address = block.data.start;
    counting->symbol = LLVMAddGlobal(closure_module(yard->tree.closure),
                                     LLVMArrayType2(byte_type, sizeof(struct counting_data)), DATA);
    LLVMSetVisibility(counting->symbol, LLVMHiddenVisibility);
    LLVMSetAlignment(counting->symbol, SHARD_SIZE);
    set_word(counting, FIELD(owner), SHUT);
    for (size_t i = 0, count = yard->members.count; i < count; i++)
        if (yard->members.items[i]->share > 0 || yard->members.items[i]->entry)
            want(counting, yard->members.items[i]->function, 1);
    return true;
}

/* A call that is still in a copy then goes on in the originals. */
static void close_counting(struct counting *counting)
{
    aim_entries(counting, false, false);
    dismiss_strays(counting, true);
    free(counting->strays.items);
    FOR_LIST (offset, counting->changed)
        if (*offset >= FIELD(callees) &&
            (*offset < FIELD(redirects) || (*offset - FIELD(redirects)) % sizeof(struct redirect) == 0))
            app_write(counting->address + *offset, &(uint64_t){0}, sizeof(uint64_t));
    free(counting->changed.items);
    map_clear(&counting->callee_slots);
    map_clear(&counting->wanted);
    free(counting);
}

bool counting_run(struct yard *yard)
{
    struct counting *counting = allocate(1, sizeof *counting);
    counting->yard = yard;
    bool is_sound = open_counting(counting);
    double novelty = 1;
    for (unsigned round = 0; is_sound && round < MOST_COUNTINGS; round++) {
        size_t known = counting->counter_count;
        grow(counting);
        is_sound = load_copies(counting, EFFORT_QUICK) && load_copies(counting, EFFORT_FAIR);
        if (round >= LEAST_COUNTINGS && counting->counter_count - known <= known / 50 &&
            novelty < LEAST_NOVELTY)
            break;
        if (!(is_sound = is_sound && rehearse_copies(counting)))
            break;
        if (!round)
            aim_entries(counting, false, true);
        if (round == 1)
            invite_strays(counting);
        count_in_bursts(counting, BURST_PAUSE_NS * (2 + MIN(round, 2)) / 2);
        novelty = measure(counting);
    }
    FOR_LIST (member, yard->members)
        (*member)->is_left_out = (*member)->calls <= 0;
    FOR_LIST (member, yard->members)
        if (is_sound && !(*member)->is_left_out)
            weights_apply(yard, *member, counting->data.counters + (*member)->first_counter);
    close_counting(counting);
    return is_sound;
}
