#include "specializer/passes/gate/hoist.h"

#include "common/ir/slice.h"
#include "common/protocol/channel.h"
#include "specializer/passes/gate/disjoint.h"
#include "specializer/passes/gate/guards.h"
#include "specializer/passes/gate/idle.h"
#include "specializer/passes/gate/merge.h"
#include "specializer/passes/gate/widen.h"
#include "specializer/passes/prepare/floats.h"

#include <stdlib.h>
#include <sys/param.h>

#define PINNED "autojit.pinned"
enum { NEIGHBOUR_BYTES = 256, MAX_OPTIONAL_LOADS = 48, ATTEMPTS = 3, PRUNING_ROUNDS = 3 };
enum { WANTED = 1, NEEDED = 2 }; /* by an address or a bound; by a guard */

struct hoisted {
    struct access *load;
    LLVMValueRef base;
    int64_t offset;
    access_set rivals; /* the stores that may overwrite it */
    LLVMValueRef when; /* the calls in which the gate makes it; NULL for all. In others it gives 0. */
    LLVMBasicBlockRef home;
    bool follows_math; /* a call of the math library, which may set errno */
};

struct hoister {
    struct gate gate;
    bool may_check_overlap;
    size_t fact_count;                /* guards with higher numbers stand for idle ways */
    struct value_map wants, accesses; /* the latter by instruction: an index from 1 */
    LIST(LLVMValueRef) writers, stops, undecided;
    struct value_map decided;
    LIST(struct hoisted) loads;
    load_guards guards;
    unsigned optional_loads;
    unsigned objects;        /* that the gate has read from so far, and that might not be there */
    struct value_map stages; /* by store: `objects` when each sweep passed it, summed */
    LLVMValueRef *originals; /* by access: its twin in the function that was copied */
    bool pinned;
};

static void want(struct hoister *hoister, LLVMValueRef value, double level)
{
    if (!LLVMIsAInstruction(value) || map_get(&hoister->wants, value) >= level)
        return;
    map_set(&hoister->wants, value, level);
    for (int i = 0; !bridge_may_write(value) && i < LLVMGetNumOperands(value); i++)
        want(hoister, LLVMGetOperand(value, i), level);
}

static void survey(struct hoister *hoister)
{
    struct gate *gate = &hoister->gate;
    for (size_t i = gate->accesses.count; i-- > 0;) {
        map_set(&hoister->accesses, gate->accesses.items[i].instruction, (double)i + 1);
        want(hoister, gate->accesses.items[i].pointer, WANTED);
        want(hoister, gate->accesses.items[i].size, WANTED);
    }
    FOR_BODY (instruction, gate->function) {
        if (ir_calls(instruction, EXPECT))
            want(hoister, LLVMGetOperand(instruction, 0), NEEDED);
        if (ir_opcode(instruction) == LLVMBr && LLVMIsConditional(instruction) &&
            (exit_condition(gate->flow, LLVMGetInstructionParent(instruction)) ||
             is_never_taken(instruction, 0) || is_never_taken(instruction, 1)))
            want(hoister, LLVMGetCondition(instruction), WANTED);
        if (ir_calls(instruction, "autojit.") || is_tally_access(instruction))
            continue;
        bool plain = map_get(&hoister->accesses, instruction) != 0, writes = bridge_may_write(instruction);
        if (writes)
            LIST_ADD(hoister->writers, instruction);
        if ((writes && !plain && !ir_is_call(instruction)) ||
            (!LLVMIsATerminatorInst(instruction) && !bridge_always_continues(instruction)) ||
            ir_opcode(instruction) == LLVMInvoke)
            LIST_ADD(hoister->stops, instruction);
    }
}

static struct access *access_of(struct hoister *hoister, LLVMValueRef instruction)
{
    size_t index = (size_t)map_get(&hoister->accesses, instruction);
    return index ? &hoister->gate.accesses.items[index - 1] : NULL;
}

/* Whether the gate can tell which calls run this block. `when` gets the condition, or NULL for all. A way
   that the profile never saw taken does not count, and is ruled out by a requirement. Without `when`, nothing
   is written. */
static bool is_sure_to_run(struct hoister *hoister, LLVMBasicBlockRef block, LLVMValueRef *when)
{
    BUILDER(builder);
    struct gate *gate = &hoister->gate;
    LLVMBasicBlockRef above = flow_dominator(gate->flow, block);
    if (!above || flow_post_dominates(gate->flow, block, above))
        return !above || is_sure_to_run(hoister, above, when);
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(above);
    if (ir_opcode(branch) != LLVMBr || !LLVMIsConditional(branch) ||
        !gate_knows(gate, LLVMGetCondition(branch)))
        return false;
    unsigned side = !flow_post_dominates(gate->flow, block, LLVMGetSuccessor(branch, 0));
    LLVMUseRef first_way_in = LLVMGetFirstUse(LLVMBasicBlockAsValue(block));
    bool is_only_way = LLVMGetSuccessor(branch, side) == block && !LLVMGetNextUse(first_way_in);
    if (!flow_post_dominates(gate->flow, block, LLVMGetSuccessor(branch, side)) ||
        !(is_only_way || is_never_taken(branch, !side)) || !is_sure_to_run(hoister, above, when))
        return false;
    if (!when)
        return true;
    emit_before(builder, gate->end);
    LLVMValueRef goes = side ? LLVMBuildNot(builder, LLVMGetCondition(branch), "") : LLVMGetCondition(branch);
    if (is_only_way && !is_never_taken(branch, !side))
        *when = *when ? LLVMBuildAnd(builder, *when, LLVMBuildFreeze(builder, goes, ""), "")
                      : LLVMBuildFreeze(builder, goes, "");
    else
        gate_require(gate, emit_implication(builder, *when, goes));
    return true;
}

/* What holds in every call that runs it, and spares its check from loads that were left out; or NULL. */
static LLVMValueRef premise_of(struct hoister *hoister, LLVMValueRef instruction)
{
    LLVMValueRef when = NULL;
    FOR_LIST (load, hoister->loads)
        if (load->when &&
            flow_dominates(hoister->gate.flow, load->home, LLVMGetInstructionParent(instruction)) &&
            (!when || bridge_comes_before(when, load->when)))
            when = load->when;
    return when;
}

static bool is_surely_loaded(struct hoister *hoister, struct hoisted *load)
{
    FOR_LIST (stop, hoister->stops)
        if (flow_reaches(hoister->gate.flow, *stop, load->load->instruction))
            return false;
    return is_sure_to_run(hoister, load->home, NULL) && is_sure_to_run(hoister, load->home, &load->when);
}

/* Whether the gate makes the other load in every call that runs this one. */
static bool can_rely_on(const struct hoister *hoister, const struct hoisted *load,
                        const struct hoisted *other)
{
    return other->base == load->base &&
           (!other->when || flow_dominates(hoister->gate.flow, other->home, load->home));
}

/* Memory is readable a page at a time, so a field is if one beside it was, and both lie in the same page. */
static bool borrow_page(struct hoister *hoister, struct hoisted *load)
{
    BUILDER(builder);
    int64_t end = load->offset + (int64_t)LLVMConstIntGetZExtValue(load->load->size);
    const struct hoisted *nearest = NULL;
    FOR_LIST (other, hoister->loads)
        if (can_rely_on(hoister, load, other) &&
            (!nearest || llabs(other->offset - load->offset) < llabs(nearest->offset - load->offset)))
            nearest = other;
    if (!nearest || llabs(nearest->offset - load->offset) > NEIGHBOUR_BYTES)
        return false;
    emit_before(builder, hoister->gate.end);
    LLVMValueRef together = emit_same_page(builder, load->base, MIN(load->offset, nearest->offset),
                                           MAX(end, nearest->offset + 1));
    together = emit_implication(builder, nearest->when, together);
    bool safe = oracle_allows(hoister->gate.ranges.oracle, together);
    load->when = nearest->when;
    if (safe)
        gate_require(&hoister->gate, together);
    return safe;
}

/* Whether another thread's stores may have to be seen after it. LLVM says of a lock function that it touches
   only its argument, and code from before C11 waits on a volatile flag. */
static bool may_synchronize(LLVMValueRef writer)
{
    if (ir_opcode(writer) == LLVMLoad)
        return !access_origin(writer) || ir_opcode(access_origin(writer)) != LLVMAlloca;
    LLVMValueRef callee = ir_callee(writer);
    if (!callee || LLVMGetIntrinsicID(callee) || *text_attribute(callee, "alloc-family") ||
        LLVMGetEnumAttributeAtIndex(callee, LLVMAttributeFunctionIndex, ir_attribute_kind("nosync")))
        return false;
    for (unsigned i = 0; i < LLVMGetNumArgOperands(writer); i++)
        if (ir_kind(LLVMGetOperand(writer, i)) == LLVMPointerTypeKind)
            return true;
    return false;
}

static bool find_rivals(struct hoister *hoister, struct hoisted *load)
{
    LLVMValueRef instruction = load->load->instruction;
    FOR_LIST (writer, hoister->writers) {
        if (!(may_synchronize(*writer) || flow_may_clobber(hoister->gate.flow, *writer, instruction)) ||
            !flow_reaches(hoister->gate.flow, *writer, instruction))
            continue;
        if (floats_errno_values(*writer)) {
            load->follows_math = true;
            continue;
        }
        const struct access *store = access_of(hoister, *writer);
        int64_t offset;
        if (!store || !hoister->may_check_overlap ||
            bridge_strip_offset(*writer, store->pointer, &offset) == load->base)
            return false;
        LIST_ADD(load->rivals, store);
    }
    return true;
}

static void rename_value(struct hoister *hoister, LLVMValueRef old, LLVMValueRef new)
{
    LLVMReplaceAllUsesWith(old, new);
    FOR_LIST (access, hoister->gate.accesses) {
        access->pointer = access->pointer == old ? new : access->pointer;
        access->size = access->size == old ? new : access->size;
    }
}

static void load_only_when(LLVMValueRef load, LLVMValueRef when)
{
    BUILDER(builder);
    emit_before(builder, load);
    LLVMValueRef zero = LLVMAddGlobal(LLVMGetGlobalParent(function_of(load)), word_type, "autojit.zero");
    LLVMSetInitializer(zero, word(0));
    LLVMSetGlobalConstant(zero, true);
    LLVMSetLinkage(zero, LLVMPrivateLinkage);
    LLVMSetOperand(load, 0, LLVMBuildSelect(builder, when, LLVMGetOperand(load, 0), zero, ""));
    LLVMSetAlignment(load, 1);
}

/* It is an object of its own, so nothing that lies further into another can be it. */
static void keep_from_errno(struct gate *gate, const struct hoisted *load)
{
    BUILDER(builder);
    if (load->offset > 0)
        return;
    emit_before(builder, gate->end);
    LLVMValueRef place = emit_thread_variable(builder, offsetof(struct clone_words, errno_offset));
    LLVMValueRef start = LLVMBuildFreeze(builder, emit_word(builder, load->load->pointer), "");
    LLVMValueRef distance = LLVMBuildSub(builder, emit_word(builder, place), start, "");
    gate_require(gate, LLVMBuildICmp(builder, LLVMIntUGE,
                                     LLVMBuildAdd(builder, distance, word(sizeof(int) - 1), ""),
                                     word(LLVMConstIntGetZExtValue(load->load->size) + sizeof(int) - 1), ""));
}

static void hoist_load(struct hoister *hoister, LLVMValueRef instruction, bool needed)
{
    struct hoisted load = {.load = access_of(hoister, instruction),
                           .home = LLVMGetInstructionParent(instruction)};
    if (!load.load || has_mark(instruction, PINNED) ||
        (!is_word_sized(instruction) && ir_kind(instruction) != LLVMPointerTypeKind &&
         !(needed &&
           (ir_kind(instruction) == LLVMDoubleTypeKind || ir_kind(instruction) == LLVMFloatTypeKind))) ||
        (!needed && hoister->optional_loads == MAX_OPTIONAL_LOADS))
        return;
    load.base = bridge_strip_offset(instruction, load.load->pointer, &load.offset);
    LLVMValueRef twin = NULL;
    FOR_LIST (other, hoister->loads)
        if (!twin && can_rely_on(hoister, &load, other) && other->offset == load.offset &&
            LLVMTypeOf(other->load->instruction) == LLVMTypeOf(instruction)) {
            twin = other->load->instruction;
            load.when = other->when;
        }
    bool pays = needed || flow_loop_of(hoister->gate.flow, LLVMGetInstructionParent(instruction));
    if (!find_rivals(hoister, &load) ||
        !(twin || bridge_is_dereferenceable(instruction) || is_surely_loaded(hoister, &load) ||
          (pays && borrow_page(hoister, &load)))) {
        free(load.rivals.items);
        return;
    }
    bool is_new = !bridge_is_dereferenceable(instruction);
    FOR_LIST (other, hoister->loads)
        is_new &= other->base != load.base;
    hoister->objects += is_new;
    hoister->optional_loads += !needed && !twin;
    /* It stays only to be cleared of its own rivals. One pointer must have one name, to be one base. */
    if (twin)
        rename_value(hoister, instruction, twin);
    bridge_hoist(instruction, hoister->gate.end);
    if (load.when)
        load_only_when(instruction, load.when);
    if (load.follows_math)
        keep_from_errno(&hoister->gate, &load);
    LIST_ADD(hoister->loads, load);
}

static bool knows_operands(const struct gate *gate, LLVMValueRef instruction)
{
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
        if (!gate_knows(gate, LLVMGetOperand(instruction, i)))
            return false;
    return true;
}

static bool hoist_guard(struct hoister *hoister, LLVMValueRef guard)
{
    BUILDER(builder);
    struct gate *gate = &hoister->gate;
    LLVMValueRef actual = LLVMGetOperand(guard, 0), expected = LLVMGetOperand(guard, 1);
    if (actual != expected) {
        if (LLVMIsAConstantInt(actual) || !LLVMIsConstant(expected) || !gate_knows(gate, actual))
            return false;
        emit_before(builder, gate->end);
        LLVMValueRef premise = premise_of(hoister, guard);
        LLVMValueRef requirement = gate_require_here(
            builder, emit_implication(builder, premise, emit_equal(builder, actual, expected)));
        LLVMValueRef load = ir_opcode(actual) == LLVMZExt ? LLVMGetOperand(actual, 0) : actual;
        if (!premise && ir_opcode(load) == LLVMLoad && ir_opcode(access_pointer(load)) != LLVMSelect &&
            LLVMIsAConstantInt(expected))
            LIST_ADD(hoister->guards,
                     (struct load_guard){load, requirement, LLVMConstIntGetZExtValue(expected)});
    }
    LLVMInstructionEraseFromParent(guard);
    return true;
}

static size_t number_of(LLVMValueRef guard)
{
    return LLVMConstIntGetZExtValue(LLVMGetOperand(guard, 2));
}

/* In program order, so that a load comes after the guards that led the call to it. */
static void sweep(struct hoister *hoister)
{
    struct gate *gate = &hoister->gate;
    size_t count;
    LLVMBasicBlockRef *blocks = flow_blocks(gate->flow, &count);
    for (size_t i = 0; i < count; i++)
        FOR_INSTRUCTIONS (instruction, blocks[i]) {
            double level = map_get(&hoister->wants, instruction);
            if (bridge_may_write(instruction))
                map_set(&hoister->stages, instruction,
                        map_get(&hoister->stages, instruction) + hoister->objects);
            if (ir_calls(instruction, EXPECT)) {
                if (map_get(&hoister->decided, instruction) != 0 || hoist_guard(hoister, instruction))
                    continue;
                LIST_ADD(hoister->undecided, instruction);
                if (number_of(instruction) >= hoister->fact_count)
                    LIST_ADD(hoister->stops, instruction);
            } else if (level == 0 || gate_knows(gate, instruction) || !knows_operands(gate, instruction)) {
                continue;
            } else if (ir_opcode(instruction) == LLVMLoad) {
                hoist_load(hoister, instruction, level == NEEDED);
            } else if (bridge_is_speculatable(instruction)) {
                bridge_hoist(instruction, gate->end);
            }
        }
}

static bool has_one_source(LLVMValueRef value, LLVMValueRef *source, struct value_map *visited)
{
    if (ir_opcode(value) != LLVMPHI) {
        *source = *source ? *source : value;
        return *source == value;
    }
    bool has = true, is_new = map_get(visited, value) == 0;
    map_set(visited, value, 1);
    for (int i = 0; is_new && has && i < LLVMGetNumOperands(value); i++)
        has = has_one_source(LLVMGetOperand(value, i), source, visited);
    return has;
}

/* Once several loads of a field have become one, the phis that merged them are that one too. */
static bool resolve_phis(struct hoister *hoister)
{
    bool resolved = false;
    FOR_BLOCKS (block, hoister->gate.function)
        FOR_PHIS (phi, block) {
            struct value_map visited = {0};
            LLVMValueRef source = NULL;
            if (map_get(&hoister->wants, phi) != 0 && LLVMGetFirstUse(phi) &&
                has_one_source(phi, &source, &visited) && source && gate_knows(&hoister->gate, source)) {
                rename_value(hoister, phi, source);
                resolved = true;
            }
            map_clear(&visited);
        }
    return resolved;
}

/* A guard that differs from one iteration to the next, as a range check does, may still be seen to hold in
 * all. */
static bool decide_guards(struct hoister *hoister)
{
    size_t earlier = hoister->decided.count;
    FOR_LIST (guard, hoister->undecided) {
        LLVMValueRef actual = LLVMGetOperand(*guard, 0);
        if (number_of(*guard) >= hoister->fact_count && ir_opcode(actual) == LLVMZExt &&
            extent_decide(&hoister->gate.ranges, premise_of(hoister, *guard), LLVMGetOperand(actual, 0),
                          !LLVMIsNull(LLVMGetOperand(*guard, 1))))
            map_set(&hoister->decided, *guard, 1);
    }
    return hoister->decided.count > earlier;
}

/* Each guard that is settled may let more loads move. Decided ones stay until the end, or LLVM would take
   their loops to run in full whatever happens. */
static void sweep_all(struct hoister *hoister, bool *failed)
{
    size_t stops = hoister->stops.count;
    for (bool moved = true; moved;) {
        hoister->stops.count = stops;
        hoister->undecided.count = 0;
        sweep(hoister);
        moved = resolve_phis(hoister);
        flow_forget_values(hoister->gate.flow);
        moved = moved || decide_guards(hoister);
    }
    FOR_LIST (guard, hoister->undecided)
        failed[number_of(*guard)] = true;
    for (size_t i = 0; i < hoister->decided.capacity; i++)
        if (hoister->decided.entries[i].key)
            LLVMInstructionEraseFromParent((LLVMValueRef)hoister->decided.entries[i].key);
}

static void pin(struct hoister *hoister, const struct access *load)
{
    set_mark(hoister->originals[load - hoister->gate.accesses.items], PINNED);
    hoister->pinned = true;
}

/* Loads from one object are checked together against the stores through each other pointer. Stores of
   different stages are not, or the check of an early one would wait for loads that are only safe once it has
   passed. */
static void keep_from_rivals(struct hoister *hoister, struct hoisted *load)
{
    while (load->rivals.count) {
        LLVMValueRef target = (*load->rivals.items)->base;
        double stage = map_get(&hoister->stages, (*load->rivals.items)->instruction);
        access_set loads = {0}, stores = {0};
        struct value_map listed = {0};
        for (struct hoisted *other = load; other < hoister->loads.items + hoister->loads.count; other++) {
            if (other != load && (other->load->base != load->load->base || target == load->load->base))
                continue;
            size_t kept = 0;
            FOR_LIST (store, other->rivals) {
                bool belongs =
                    (*store)->base == target && map_get(&hoister->stages, (*store)->instruction) == stage;
                if (!belongs)
                    other->rivals.items[kept++] = *store;
                else if (map_get(&listed, *store) == 0)
                    LIST_ADD(stores, *store);
                map_set(&listed, *store, belongs);
            }
            if (kept < other->rivals.count)
                LIST_ADD(loads, other->load);
            other->rivals.count = kept;
        }
        if (!extents_keep_apart(&hoister->gate.ranges, &loads, &stores))
            FOR_LIST (overlapped, loads)
                pin(hoister, *overlapped);
        map_clear(&listed);
        free(loads.items);
        free(stores.items);
    }
}

/* Addresses may rest on the very loads in question. That is sound by induction: while no store has hit one of
   them, the next store lies within its extent, and so misses them too. A load that cannot be cleared is
   pinned for the next attempt. */
static bool clear_rivals(struct hoister *hoister, bool *checks)
{
    struct gate *gate = &hoister->gate;
    struct value_map measured = {0};
    FOR_LIST (load, hoister->loads) {
        bool known = !load->rivals.count || extent_is_known(&gate->ranges, load->load);
        FOR_LIST (store, load->rivals) {
            if (map_get(&measured, *store) == 0)
                extent_is_known(&gate->ranges, access_of(hoister, (*store)->instruction));
            map_set(&measured, *store, 1);
            known &= (*store)->base != NULL;
            *checks = true;
        }
        if (!known)
            pin(hoister, load->load);
    }
    map_clear(&measured);
    FOR_LIST (load, hoister->loads)
        if (!hoister->pinned)
            keep_from_rivals(hoister, load);
    return !hoister->pinned;
}

static LLVMValueRef *list_originals(const struct gate *gate, LLVMValueRef original)
{
    LLVMValueRef *originals = allocate(gate->accesses.count, sizeof *originals),
                 twin = ir_first_in_body(original);
    size_t next = 0;
    FOR_BODY (instruction, gate->function) {
        if (instruction == gate->start || instruction == gate->end || ir_opcode(instruction) == LLVMAlloca)
            continue;
        while (ir_opcode(twin) == LLVMAlloca)
            twin = ir_next_in_body(twin);
        while (next < gate->accesses.count && gate->accesses.items[next].instruction == instruction)
            originals[next++] = twin;
        twin = ir_next_in_body(twin);
    }
    return originals;
}

static bool is_any(const bool *flags, size_t count)
{
    return memchr(flags, true, count) != NULL;
}

/* Returns a copy with the guards at its gate; or NULL, and which of them have `failed`. */
static LLVMValueRef hoist_all(LLVMValueRef function, size_t fact_count, bool *failed, size_t guard_count,
                              struct hoisting *how)
{
    LLVMValueRef done = NULL;
    for (unsigned attempt = 1; !done && !is_any(failed, guard_count); attempt++) {
        struct hoister hoister = {.may_check_overlap = how->may_check_overlap && attempt < ATTEMPTS,
                                  .fact_count = fact_count};
        LLVMValueRef copy = bridge_copy_function(function, NULL, 0);
        gate_open(&hoister.gate, copy);
        hoister.gate.ranges.oracle = how->oracle;
        hoister.originals = list_originals(&hoister.gate, function);
        survey(&hoister);
        sweep_all(&hoister, failed);
        bool moved = !is_any(failed, guard_count);
        how->checks_overlap =
            moved && hoister.may_check_overlap && widen_indexes(&hoister.gate, &hoister.wants);
        if (how->checks_overlap)
            flow_forget_values(hoister.gate.flow);
        done = moved && clear_rivals(&hoister, &how->checks_overlap) ? copy : NULL;
        if (done && how->may_check_overlap)
            how->checks_overlap |= separate_pointers(&hoister.gate);
        if (done)
            merge_guards(&hoister.gate, &hoister.guards);
        gate_close(&hoister.gate);
        FOR_BODY (instruction, copy)
            LLVMSetMetadata(instruction, metadata_kind(PINNED), NULL);
        if (!done)
            LLVMDeleteFunction(copy);

        FOR_LIST (load, hoister.loads)
            free(load->rivals.items);
        free(hoister.loads.items);
        free(hoister.guards.items);
        free(hoister.writers.items);
        free(hoister.stops.items);
        free(hoister.undecided.items);
        free(hoister.originals);
        map_clear(&hoister.wants);
        map_clear(&hoister.decided);
        map_clear(&hoister.stages);
        map_clear(&hoister.accesses);
    }
    return done;
}

bool hoist_guards(LLVMValueRef *function, struct plan_case *facts, struct hoisting *how)
{
    struct idle_ways idle = {0};
    if (how->may_prune) {
        struct flow *flow = flow_open(*function);
        idle = idle_find(flow, *function);
        flow_close(flow);
    }
    size_t first = facts->facts.count, ways = idle.branches.count, left = ways;
    bool *failed = allocate(first + ways, sizeof *failed);
    LLVMValueRef done = NULL;
    /* A way that has to stay may spoil the others. A fact is to blame only once none has failed. */
    for (unsigned round = 1; round == 1 || is_any(failed + first, ways); round++) {
        for (size_t i = 0; i < ways; i++)
            if (idle.branches.items[i] && (failed[first + i] || round > PRUNING_ROUNDS)) {
                idle.branches.items[i] = NULL;
                left--;
            }
        memset(failed, false, first + ways);
        LLVMValueRef source = left ? idle_prune(*function, &idle, first) : *function;
        done = hoist_all(source, first, failed, first + ways, how);
        if (left)
            LLVMDeleteFunction(source);
    }
    how->has_pruned = left;
    for (size_t i = 0; i < first; i++)
        if (failed[i])
            fact_demote(&facts->facts.items[i]);
    if (done) {
        LLVMDeleteFunction(*function);
        *function = done;
    }
    idle_free(&idle);
    free(failed);
    return done;
}
