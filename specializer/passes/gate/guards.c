#include "specializer/passes/gate/guards.h"

#include "specializer/model/clone.h"
#include "specializer/passes/gate/gate.h"
#include "targets/x86_64/machine.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MAX_TABLE_SLOTS = 1024 };

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* The bytes from the table's base to `pointer`, counted in integers all the way. Those fold through any
   number of branches at once, as an interpreter's position must. */
static LLVMValueRef distance_to(LLVMBuilderRef builder, LLVMValueRef pointer, struct point point,
                                struct value_map *known)
{
    LLVMValueRef distance = pointer == point.base ? word(0) : map_get_pointer(known, pointer);
    if (distance)
        return distance;
    if (ir_opcode(pointer) == LLVMPHI) {
        emit_before(builder, pointer);
        map_set_pointer(known, pointer, distance = LLVMBuildPhi(builder, word_type, ""));
        for (unsigned i = 0; i < LLVMCountIncoming(pointer); i++) {
            LLVMValueRef incoming = distance_to(builder, LLVMGetIncomingValue(pointer, i), point, known);
            LLVMAddIncoming(distance, &incoming, (LLVMBasicBlockRef[]){LLVMGetIncomingBlock(pointer, i)}, 1);
        }
        return distance;
    }
    if (ir_opcode(pointer) == LLVMSelect) {
        LLVMValueRef then = distance_to(builder, LLVMGetOperand(pointer, 1), point, known),
                     otherwise = distance_to(builder, LLVMGetOperand(pointer, 2), point, known);
        emit_before(builder, pointer);
        distance = LLVMBuildSelect(builder, LLVMGetOperand(pointer, 0), then, otherwise, "");
    } else if (ir_opcode(pointer) == LLVMGetElementPtr) {
        LLVMValueRef start = distance_to(builder, LLVMGetOperand(pointer, 0), point, known);
        emit_before(builder, pointer);
        distance = LLVMBuildAdd(builder, start, ir_build_gep_offset(builder, pointer), "");
    } else {
        int64_t offset = 0;
        bridge_strip_offset(point.value, pointer, &offset);
        distance = word(offset);
    }
    map_set_pointer(known, pointer, distance);
    return distance;
}

/* What the load should give, read from a constant. Any value would be sound, since the guard compares. */
static LLVMValueRef emit_lookup(LLVMBuilderRef builder, const struct fact *fact, struct point point)
{
    const struct table_entry *entries = fact->seen.entries, *end = entries + fact->seen.entry_count;
    int64_t first = INT64_MAX;
    uint64_t step = 0, slots = 1;
    for (const struct table_entry *entry = entries; entry < end; entry++)
        first = MIN(first, entry->offset);
    for (const struct table_entry *entry = entries; entry < end; entry++)
        step = common_divisor(entry->offset - first, step);
    step = MAX(step, 1);
    LLVMValueRef values[MAX_TABLE_SLOTS];
    for (size_t i = 0; i < MAX_TABLE_SLOTS; i++)
        values[i] = word(entries->value);
    for (const struct table_entry *entry = entries; entry < end; entry++) {
        uint64_t slot = MIN((entry->offset - first) / step, MAX_TABLE_SLOTS - 1);
        values[slot] = word(entry->value);
        slots = MAX(slots, slot + 1);
    }
    LLVMValueRef contents = LLVMConstArray2(word_type, values, slots);
    LLVMValueRef table =
        LLVMAddGlobal(LLVMGetGlobalParent(function_of(point.value)), LLVMTypeOf(contents), "autojit.table");
    LLVMSetInitializer(table, contents);
    LLVMSetGlobalConstant(table, true);
    LLVMSetLinkage(table, LLVMPrivateLinkage);

    LLVMValueRef offset = point.base;
    if (!is_word_sized(point.base)) {
        struct value_map known = {0};
        offset = distance_to(builder, LLVMGetOperand(point.value, 0), point, &known);
        map_clear(&known);
        emit_after(builder, point.value);
    }
    LLVMValueRef index =
        LLVMBuildUDiv(builder, LLVMBuildSub(builder, offset, word(first), ""), word(step), "");
    index = emit_intrinsic(builder, "llvm.umin", word_type, VALUES(index, word(slots - 1)));
    return emit_load(builder, word_type, LLVMBuildGEP2(builder, word_type, table, &index, 1, ""), 0);
}

/* Puts a stand-in between the value and its uses: `identity(value, expected)`. */
static LLVMValueRef add_stand_in(const struct fact *fact, struct point point)
{
    BUILDER(builder);
    LIST(LLVMValueRef) users = {0};
    FOR_USES (use, point.value)
        LIST_ADD(users, LLVMGetUser(use));
    emit_after(builder, point.value);
    LLVMValueRef expected =
        fact->kind == FACT_TABLE ? emit_lookup(builder, fact, point) : word(fact->seen.ors);
    char *name = format("autojit.identity.%u", LLVMGetIntTypeWidth(LLVMTypeOf(point.value)));
    LLVMValueRef stand_in =
        emit_call(builder, name, LLVMTypeOf(point.value), MEMORY_NONE, VALUES(point.value, expected));
    FOR_LIST (user, users)
        for (int i = 0; i < LLVMGetNumOperands(*user); i++)
            if (LLVMGetOperand(*user, i) == point.value)
                LLVMSetOperand(*user, i, stand_in);
    free(users.items);
    free(name);
    return stand_in;
}

static void resolve(LLVMValueRef stand_in, LLVMValueRef value)
{
    LLVMReplaceAllUsesWith(stand_in, value);
    LLVMInstructionEraseFromParent(stand_in);
}

void guards_emit_expect(LLVMBuilderRef builder, LLVMValueRef actual, LLVMValueRef expected, size_t index)
{
    emit_call(builder, EXPECT, void_type, MEMORY_INACCESSIBLE,
              VALUES(emit_word(builder, actual), expected, word(index)));
}

static void expect_at_entry(const struct fact *fact, size_t index, LLVMValueRef stand_in)
{
    BUILDER(builder);
    LLVMValueRef value = LLVMGetOperand(stand_in, 0), expected = LLVMGetOperand(stand_in, 1);
    LLVMTypeRef type = LLVMTypeOf(value);
    emit_before(builder, stand_in);
    LLVMValueRef actual = value, known = LLVMBuildTruncOrBitCast(builder, expected, type, "");
    if (fact->kind == FACT_POWER_OF_TWO) {
        actual = emit_intrinsic(builder, "llvm.ctpop", type, VALUES(value));
        expected = word(1);
        known = LLVMBuildShl(
            builder, LLVMConstInt(type, 1, false),
            emit_intrinsic(builder, "llvm.cttz", type, VALUES(value, LLVMConstAllOnes(bit_type))), "");
    } else if (fact->kind == FACT_BITS) {
        actual = LLVMBuildAnd(builder, value, LLVMBuildNot(builder, known, ""), "");
        expected = word(0);
        known = LLVMBuildAnd(builder, value, known, "");
    } else if (ir_opcode(value) == LLVMFCmp) {
        /* LLVM would put the constant into all arithmetic behind the gate, and fold that in its own rounding
         * mode. */
        LLVMValueRef tested = LLVMGetOperand(value, 0);
        actual = LLVMBuildFCmp(
            builder, LLVMGetFCmpPredicate(value),
            emit_intrinsic(builder, "llvm.arithmetic.fence", LLVMTypeOf(tested), VALUES(tested)),
            LLVMGetOperand(value, 1), "");
    }
    guards_emit_expect(builder, actual, expected, index);
    resolve(stand_in, known);
}

/* The stand-in starts its block, and `generic` starts that block's twin. */
static void guard_in_place(const struct fact *fact, LLVMValueRef stand_in, LLVMBasicBlockRef generic)
{
    BUILDER(builder);
    LLVMValueRef function = function_of(stand_in);
    LLVMBasicBlockRef here = LLVMGetInstructionParent(stand_in), special = bridge_split_block(stand_in);
    LLVMBasicBlockRef exit = emit_block(builder, function);
    emit_count(builder, offsetof(struct tally, exits));
    LLVMBuildBr(builder, generic);

    LLVMValueRef actual = LLVMGetOperand(stand_in, 0),
                 expected = LLVMConstInt(LLVMTypeOf(actual), fact->seen.ors, false);
    LLVMValueRef jump = LLVMGetBasicBlockTerminator(here);
    emit_before(builder, jump);
    set_likely(LLVMBuildCondBr(builder, emit_equal(builder, LLVMBuildFreeze(builder, actual, ""), expected),
                               special, exit));
    LLVMInstructionEraseFromParent(jump);
    resolve(stand_in, expected);
}

void mark_cold(LLVMValueRef function, LLVMBasicBlockRef first)
{
    struct flow *flow = flow_open(function);
    for (LLVMBasicBlockRef block = first; block; block = LLVMGetNextBasicBlock(block)) {
        struct loop *loop = flow_loop_of(flow, block);
        if (loop && loop_shape(loop).header == block)
            loop_set_hint(loop, HINT_COLD, 1);
    }
    flow_close(flow);
}

/* With every value in a stack slot, control can cross from the code to its twin anywhere; later passes
   rebuild the registers. */
static void add_generic_twin(LLVMValueRef function, const struct plan_case *facts, LLVMValueRef *stand_ins)
{
    size_t count = facts->facts.count;
    LLVMValueRef *twins = allocate(2 * count, sizeof *twins);
    bridge_split_block(first_after_allocas(function));
    for (size_t i = 0; i < count; i++) {
        twins[i] = stand_ins[i];
        if (facts->facts.items[i].placement == IN_PLACE)
            twins[count + i] = LLVMBasicBlockAsValue(bridge_split_block(stand_ins[i]));
    }
    run_passes(function, "reg2mem");
    LLVMBasicBlockRef last = LLVMGetLastBasicBlock(function);
    bridge_copy_blocks(function, twins, 2 * count);
    LLVMBasicBlockRef first_generic = LLVMGetNextBasicBlock(last);
    for (size_t i = 0; i < count; i++) {
        if (twins[i])
            resolve(twins[i], LLVMGetOperand(twins[i], 0));
        if (twins[count + i])
            guard_in_place(&facts->facts.items[i], stand_ins[i], LLVMValueAsBasicBlock(twins[count + i]));
    }
    mark_cold(function, first_generic);
    free(twins);
}

LLVMValueRef guards_apply(LLVMValueRef function, const struct plan_case *facts)
{
    size_t count = facts->facts.count;
    struct point *points = allocate(count, sizeof *points);
    LLVMValueRef *stand_ins = allocate(count, sizeof *stand_ins);
    for (size_t i = 0; i < count; i++)
        points[i] = facts->facts.items[i].point;
    LLVMValueRef copy = bridge_copy_function(function, (LLVMValueRef *)points, count * POINT_VALUES);

    bool in_place = false;
    for (size_t i = 0; i < count; i++) {
        const struct fact *fact = &facts->facts.items[i];
        if (fact->placement == AT_ENTRY && LLVMIsAArgument(points[i].value))
            expect_at_entry(fact, i, add_stand_in(fact, points[i]));
        else if (fact->placement != NOWHERE)
            stand_ins[i] = add_stand_in(fact, points[i]);
        in_place |= fact->placement == IN_PLACE;
    }
    if (in_place)
        add_generic_twin(copy, facts, stand_ins);
    for (size_t i = 0; i < count; i++)
        if (stand_ins[i] && facts->facts.items[i].placement == AT_ENTRY)
            expect_at_entry(&facts->facts.items[i], i, stand_ins[i]);
    free(points);
    free(stand_ins);
    return copy;
}
