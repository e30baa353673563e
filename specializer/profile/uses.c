#include "specializer/profile/uses.h"

#include "common/ir/signature.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/profile/demand.h"
#include "specializer/replay/load.h"

#include <sys/param.h>

/* Other values in these could make the program's behaviour undefined, or fail a guard. */
static void add_control(struct value_map *control, LLVMValueRef value)
{
    if (LLVMIsConstant(value) || ir_opcode(value) == LLVMFCmp || map_get(control, value) != 0)
        return;
    map_set(control, value, 1);
    for (int i = 0; i < source_count(value); i++)
        add_control(control, LLVMGetOperand(value, i));
    if (ir_calls(value, "autojit."))
        add_control(control, LLVMGetOperand(value, 0));
}

static void find_control(struct value_map *control, struct flow *flow, LLVMValueRef instruction)
{
    LLVMOpcode opcode = ir_opcode(instruction);
    if (opcode == LLVMLoad || opcode == LLVMStore)
        add_control(control, access_pointer(instruction));
    else if (is_division(instruction) || opcode == LLVMShl || opcode == LLVMLShr || opcode == LLVMAShr)
        add_control(control, LLVMGetOperand(instruction, 1));
    else if (opcode == LLVMSwitch || opcode == LLVMAlloca)
        add_control(control, LLVMGetOperand(instruction, 0));
    else if (opcode == LLVMBr && (is_never_taken(instruction, 0) || is_never_taken(instruction, 1)) &&
             exit_condition(flow, LLVMGetInstructionParent(instruction)))
        add_control(control, LLVMGetCondition(instruction));
    for (unsigned i = 0; ir_is_call(instruction) && source_count(instruction) < 0 &&
                         !ir_calls(instruction, "autojit.") && i < LLVMGetNumArgOperands(instruction);
         i++)
        if (ir_kind(LLVMGetOperand(instruction, i)) == LLVMIntegerTypeKind ||
            ir_kind(LLVMGetOperand(instruction, i)) == LLVMPointerTypeKind)
            add_control(control, LLVMGetOperand(instruction, i));
}

struct classes {
    struct value_map control, fixed;
    struct demand demand;
};

static bool is_free_bound(const struct classes *classes, LLVMValueRef value)
{
    return is_word_sized(value) && map_get(&classes->demand.bounds, value) != 0 &&
           map_get(&classes->fixed, value) == 0 && map_get(&classes->control, value) == 0 &&
           map_get(&classes->demand.scores[ROLE_OFFSET], value) == 0 &&
           map_get(&classes->demand.scores[ROLE_DIVISOR], value) == 0;
}

static enum use use_of(const struct classes *classes, LLVMValueRef load)
{
    LLVMTypeRef type = LLVMTypeOf(load);
    type = LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    unsigned bits = kind == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(type) : 0;
    if (bits >= 32 && is_plain_access(load) && is_free_bound(classes, load))
        return USE_BOUND;
    if (!is_plain_access(load) || map_get(&classes->control, load) != 0 ||
        map_get(&classes->fixed, load) != 0 || (bits && map_get(&classes->demand.bounds, load) != 0) ||
        has_mark(load, "range"))
        return USE_CONTROL;
    return kind == LLVMFloatTypeKind    ? USE_FLOAT
           : kind == LLVMDoubleTypeKind ? USE_DOUBLE
           : bits == 8                  ? USE_INT8
           : bits == 16                 ? USE_INT16
           : bits == 32                 ? USE_INT32
           : bits == 64                 ? USE_INT64
                                        : USE_CONTROL;
}

static void classify(struct classes *classes, LLVMValueRef function, const struct plan *plan)
{
    FOR_LIST (facts, plan->cases)
        FOR_LIST (fact, facts->facts)
            slice_add(&classes->fixed, fact->point.value, false);
    struct flow *flow = flow_open(function);
    struct value_map once = {0};
    FOR_BLOCKS (block, function)
        map_set(&once, block, 1);
    demand_find(&classes->demand, flow, &once, NULL);
    FOR_BODY (instruction, function)
        find_control(&classes->control, flow, instruction);
    map_clear(&once);
    flow_close(flow);
}

static void watch_conversion(LLVMValueRef conversion)
{
    BUILDER(builder);
    emit_before(builder, conversion);
    LLVMValueRef value = LLVMGetOperand(conversion, 0);
    LLVMTypeRef type = LLVMTypeOf(value);
    LLVMValueRef back = LLVMBuildCast(
        builder, ir_opcode(conversion) == LLVMFPToSI ? LLVMSIToFP : LLVMUIToFP,
        LLVMBuildFreeze(builder,
                        LLVMBuildCast(builder, ir_opcode(conversion), value, LLVMTypeOf(conversion), ""), ""),
        type, "");
    LLVMValueRef differs = LLVMBuildFCmp(builder, LLVMRealUNE, back,
                                         emit_intrinsic(builder, "llvm.trunc", type, VALUES(value)), "");
    if (ir_kind(value) == LLVMVectorTypeKind)
        differs = emit_intrinsic(builder, "llvm.vector.reduce.or", LLVMTypeOf(differs), VALUES(differs));
    emit_add_to(builder, emit_address(SCRATCH_ADDRESS + SCRATCH_FREE),
                offsetof(struct shadow, has_overflowed), emit_word(builder, differs));
}

struct uses uses_load(const struct tree *tree, const struct plan *plan, bool is_loop)
{
    struct classes classes = {0};
    struct uses uses = {0};
    classify(&classes, tree->function, plan);
    for (unsigned i = is_loop ? LOOP_FIXED_ARGUMENTS : 0; i < MIN(LLVMCountParams(tree->function), 64); i++)
        uses.bounds |= (uint64_t)is_free_bound(&classes, LLVMGetParam(tree->function, i)) << i;
    LIST(LLVMValueRef) readers = {0};
    LIST(enum use) kinds = {0};
    FOR_BODY (reader, tree->function) {
        bool copies = LLVMIsAMemCpyInst(reader) || LLVMIsAMemMoveInst(reader);
        LLVMValueRef origin = ir_opcode(reader) == LLVMLoad ? access_origin(reader) : NULL;
        if ((copies || ir_opcode(reader) == LLVMLoad) && !(origin && ir_opcode(origin) == LLVMAlloca) &&
            !has_mark(reader, MARK_UNSEEN)) {
            LIST_ADD(readers, reader);
            LIST_ADD(kinds, copies ? USE_COPIED : use_of(&classes, reader));
        }
    }
    LLVMValueRef copy = bridge_copy_function(tree->function, readers.items, readers.count);
    BUILDER(builder);
    for (size_t i = 0; i < readers.count; i++) {
        LLVMValueRef reader = readers.items[i];
        bool copies = kinds.items[i] == USE_COPIED;
        emit_before(builder, reader);
        LLVMValueRef size = copies ? emit_word(builder, LLVMGetOperand(reader, 2))
                                   : word(size_of(LLVMGetGlobalParent(copy), LLVMTypeOf(reader)));
        LLVMValueRef address = emit_word(builder, LLVMGetOperand(reader, copies));
        emit_call(builder, RECORD_USE, void_type, MEMORY_ANY,
                  VALUES(emit_address(SCRATCH_ADDRESS + SCRATCH_FREE), address, size, word(kinds.items[i])));
    }
    FOR_BODY (conversion, copy)
        if (ir_opcode(conversion) == LLVMFPToSI || ir_opcode(conversion) == LLVMFPToUI)
            watch_conversion(conversion);
    floats_unseal(copy);
    machine_retarget(copy, 128);
    struct refusal why;
    const struct symbol *recorder = probe_recorder(tree->closure, RECORD_USE, &why);
    uses.entry = recorder ? load_function(tree->closure, copy, EFFORT_QUICK, recorder, NULL, &why) : 0;
    free((void *)readers.items);
    free(kinds.items);
    map_clear(&classes.control);
    map_clear(&classes.fixed);
    demand_clear(&classes.demand);
    return uses;
}
