#include "common/ir/vector.h"
#include "specializer/passes/lanes/group.h"
#include "specializer/passes/lanes/spread.h"
#include "specializer/passes/prepare/floats.h"

#include <llvm-c/Target.h>

enum { MAX_OPERANDS = 8 };

struct definition {
    struct bundle bundle, slots;
    LLVMBasicBlockRef block; /* of the original */
    LLVMValueRef anchor;     /* a placeholder just after it */
    LLVMValueRef array;      /* of all lanes, for the tail */
};

LLVMValueRef group_slot(const struct group *group, LLVMTypeRef type)
{
    BUILDER(builder);
    emit_before(builder, ir_first_in_body(group->function));
    return LLVMBuildAlloca(builder, type, "");
}

LLVMTypeRef group_type(const struct group *group, LLVMTypeRef scalar)
{
    return group->form.width == 1 ? scalar : LLVMVectorType(scalar, group->form.width);
}

struct bundle group_load(const struct group *group, const struct bundle *slots)
{
    struct bundle bundle = {0};
    for (unsigned part = 0; part < MAX_PARTS && slots->parts[part]; part++)
        bundle.parts[part] =
            LLVMBuildLoad2(group->builder, LLVMGetAllocatedType(slots->parts[part]), slots->parts[part], "");
    return bundle;
}

LLVMValueRef group_splat(const struct group *group, LLVMValueRef scalar)
{
    if (group->form.width == 1)
        return scalar;
    LLVMValueRef none = LLVMGetPoison(group_type(group, LLVMTypeOf(scalar)));
    return LLVMBuildShuffleVector(group->builder,
                                  LLVMBuildInsertElement(group->builder, none, scalar, word(0), ""), none,
                                  LLVMConstNull(group_type(group, int_type)), "");
}

LLVMValueRef group_counter(struct group *group, struct loop *loop)
{
    if (!map_get_pointer(&group->counters, loop))
        map_set_pointer(&group->counters, loop, group_slot(group, word_type));
    return map_get_pointer(&group->counters, loop);
}

void group_define(struct group *group, LLVMValueRef value, struct bundle bundle)
{
    struct definition *definition = map_get_pointer(&group->definitions, value);
    if (!definition)
        map_set_pointer(&group->definitions, value, definition = allocate(1, sizeof *definition));
    *definition =
        (struct definition){bundle, {{0}}, group->block, LLVMBuildFreeze(group->builder, word(0), ""), NULL};
}

void group_forget(struct group *group)
{
    for (size_t i = 0; i < group->definitions.capacity; i++)
        free(group->definitions.entries[i].pointer);
    map_clear(&group->definitions);
    map_clear(&group->counters);
    map_clear(&group->anchors);
}

/* A value from another block gets its slots when they are first needed. Each is cleared at the top of its
   loop, or a block that is skipped would keep the value of the last iteration alive. */
static struct bundle fetch(struct group *group, struct definition *definition)
{
    if (definition->block == group->block && !group->lane)
        return definition->bundle;
    struct bundle bundle = {0};
    LLVMValueRef top = map_get_pointer(&group->anchors, flow_loop_of(group->nest->flow, definition->block));
    for (unsigned part = 0; part < MAX_PARTS && definition->bundle.parts[part]; part++) {
        LLVMTypeRef type = LLVMTypeOf(definition->bundle.parts[part]);
        if (!definition->slots.parts[part]) {
            BUILDER(builder);
            definition->slots.parts[part] = group_slot(group, type);
            emit_before(builder, definition->anchor);
            LLVMBuildStore(builder, definition->bundle.parts[part], definition->slots.parts[part]);
            if (top) {
                emit_before(builder, top);
                LLVMBuildStore(builder, LLVMGetUndef(type), definition->slots.parts[part]);
            }
        }
        bundle.parts[part] = LLVMBuildLoad2(group->builder, type, definition->slots.parts[part], "");
    }
    return bundle;
}

LLVMValueRef group_uniform(struct group *group, LLVMValueRef value)
{
    struct definition *definition = map_get_pointer(&group->definitions, value);
    return definition ? fetch(group, definition).parts[0] : value;
}

static LLVMValueRef emit_resized(LLVMBuilderRef builder, LLVMValueRef value, unsigned bits, bool is_signed)
{
    return LLVMBuildIntCast2(builder, value, LLVMIntTypeInContext(context, bits), is_signed, "");
}

LLVMValueRef group_evaluate(struct group *group, const struct scev *scev, LLVMValueRef lane)
{
    const struct nest *nest = group->nest;
    LLVMBuilderRef builder = group->builder;
    LLVMValueRef result = scev_expand(nest->flow, scev, nest->place);
    struct scev_shape shape = scev_shape(nest->flow, scev);
    if (result || shape.value)
        return result ? result : group_scalar(group, shape.value, lane);
    result = group_evaluate(group, shape.operands[0], lane);
    if (shape.loop) {
        LLVMValueRef count = shape.loop == nest->loop
                                 ? LLVMBuildAdd(builder, group->first, lane, "")
                                 : emit_load(builder, word_type, group_counter(group, shape.loop), 0);
        /* A counter whose step is a counter, as in a packed triangle, has taken that step count * (count - 1)
         * / 2 times. */
        LLVMValueRef even = LLVMBuildLShr(builder, count, word(1), ""),
                     odd = LLVMBuildOr(builder, LLVMBuildSub(builder, count, word(1), ""), word(1), "");
        for (unsigned i = 1; i < shape.operand_count; i++) {
            LLVMValueRef times = emit_resized(builder, i == 1 ? count : LLVMBuildMul(builder, even, odd, ""),
                                              shape.bits, false);
            result = LLVMBuildAdd(
                builder, result,
                LLVMBuildMul(builder, group_evaluate(group, shape.operands[i], lane), times, ""), "");
        }
        return result;
    }
    if (shape.operand_count == 1)
        return emit_resized(builder, result, shape.bits, shape.kind == SCEV_SEXT);
    static const char *const extremes[2][2] = {{"llvm.umax", "llvm.umin"}, {"llvm.smax", "llvm.smin"}};
    for (unsigned i = 1; i < shape.operand_count; i++) {
        LLVMValueRef next = group_evaluate(group, shape.operands[i], lane);
        result = shape.kind == SCEV_SIGNED_EXTREME || shape.kind == SCEV_UNSIGNED_EXTREME
                     ? emit_intrinsic(builder, extremes[shape.kind == SCEV_SIGNED_EXTREME][shape.is_minimum],
                                      LLVMTypeOf(next), VALUES(result, next))
                     : LLVMBuildBinOp(builder,
                                      shape.kind == SCEV_ADD   ? LLVMAdd
                                      : shape.kind == SCEV_MUL ? LLVMMul
                                                               : LLVMUDiv,
                                      result, next, "");
    }
    return result;
}

static LLVMValueRef evaluate_linear(struct group *group, LLVMValueRef value, LLVMValueRef lane)
{
    LLVMValueRef base = NULL;
    struct flow *flow = group->nest->flow;
    LLVMValueRef offset = group_evaluate(
        group,
        ir_kind(value) == LLVMPointerTypeKind ? scev_of_pointer(flow, value, &base) : scev_of(flow, value),
        lane);
    return base ? emit_offset(group->builder, group_uniform(group, base), offset) : offset;
}

LLVMValueRef group_extract(const struct group *group, const struct bundle *bundle, unsigned lane)
{
    LLVMValueRef part = bundle->parts[lane / group->form.width];
    return group->form.width == 1
               ? part
               : LLVMBuildExtractElement(group->builder, part, word(lane % group->form.width), "");
}

struct bundle group_collect(const struct group *group, const LLVMValueRef *scalars)
{
    struct bundle bundle = {0};
    for (unsigned lane = 0; lane < group->lanes; lane++) {
        LLVMValueRef *part = &bundle.parts[lane / group->form.width],
                     none = LLVMGetPoison(group_type(group, LLVMTypeOf(*scalars)));
        *part = group->form.width == 1
                    ? scalars[lane]
                    : LLVMBuildInsertElement(group->builder, *part ? *part : none, scalars[lane],
                                             word(lane % group->form.width), "");
    }
    return bundle;
}

/* The tail reads a lane's value from an array, which is filled before the tail's loop. Bits are kept as
 * bytes. */
static LLVMValueRef read_lane(struct group *group, struct definition *definition, LLVMTypeRef type,
                              LLVMValueRef lane)
{
    LLVMModuleRef module = LLVMGetGlobalParent(group->function);
    unsigned bits = 8 * LLVMABISizeOfType(LLVMGetModuleDataLayout(module), type);
    LLVMTypeRef kept =
        LLVMGetTypeKind(type) == LLVMIntegerTypeKind ? LLVMIntTypeInContext(context, bits) : type;
    if (!definition->array) {
        BUILDER(builder);
        struct group before = *group;
        before.builder = builder;
        emit_before(builder, map_get_pointer(&group->anchors, group));
        struct bundle bundle = fetch(&before, definition);
        definition->array = group_slot(group, LLVMArrayType2(group_type(group, kept), group->form.parts));
        for (unsigned part = 0; part < group->form.parts; part++)
            emit_store(builder,
                       kept == type ? bundle.parts[part]
                                    : LLVMBuildZExt(builder, bundle.parts[part], group_type(group, kept), ""),
                       definition->array, (uint64_t)part * group->form.width * bits / 8);
    }
    LLVMValueRef value = LLVMBuildLoad2(
        group->builder, kept, LLVMBuildGEP2(group->builder, kept, definition->array, &lane, 1, ""), "");
    return kept == type ? value : LLVMBuildTrunc(group->builder, value, type, "");
}

LLVMValueRef group_scalar(struct group *group, LLVMValueRef value, LLVMValueRef lane)
{
    if (!nest_varies(group->nest, value))
        return group_uniform(group, value);
    struct definition *definition = map_get_pointer(&group->definitions, value);
    if (!definition)
        return evaluate_linear(group, value, lane);
    if (!LLVMIsConstant(lane))
        return read_lane(group, definition, LLVMTypeOf(value), lane);
    struct bundle bundle = fetch(group, definition);
    return group_extract(group, &bundle, LLVMConstIntGetZExtValue(lane));
}

/* A linear value has no definition: it is worked out where it is used. */
struct bundle group_wide(struct group *group, LLVMValueRef value)
{
    const struct nest *nest = group->nest;
    struct definition *definition = map_get_pointer(&group->definitions, value);
    if (definition && nest_varies(nest, value))
        return fetch(group, definition);
    LLVMBuilderRef builder = group->builder;
    LLVMValueRef first = group_splat(group, group_scalar(group, value, word(0))), numbers[MAX_LANES];
    const struct scev *stride;
    bool is_linear = nest_varies(nest, value) &&
                     spread_of_value(nest, value, LLVMGetInstructionParent(value), &stride) == SPREAD_LINEAR;
    LLVMValueRef step = is_linear ? scev_expand(nest->flow, stride, nest->place) : NULL;
    for (unsigned lane = 0; step && lane < group->lanes; lane++)
        numbers[lane] = LLVMConstInt(
            LLVMTypeOf(step), lane & (UINT64_MAX >> (64 - LLVMGetIntTypeWidth(LLVMTypeOf(step)))), false);
    struct bundle bundle = step ? group_collect(group, numbers) : (struct bundle){0};
    for (unsigned part = 0; part < group->form.parts; part++) {
        LLVMValueRef ahead =
            step ? LLVMBuildMul(builder, bundle.parts[part], group_splat(group, step), "") : NULL;
        bundle.parts[part] = !ahead ? first
                             : ir_kind(value) == LLVMPointerTypeKind
                                 ? emit_offset(builder, first, ahead)
                                 : LLVMBuildAdd(builder, first, ahead, "");
    }
    return bundle;
}

LLVMValueRef group_copy(const struct group *group, LLVMValueRef instruction, const LLVMValueRef *operands)
{
    LLVMValueRef copy = vector_copy_loosely(instruction);
    for (int i = 0; operands && i < LLVMGetNumOperands(copy); i++)
        LLVMSetOperand(copy, i, operands[i]);
    LLVMInsertIntoBuilder(group->builder, copy);
    return copy;
}

static bool keeps_scalar(const struct nest *nest, LLVMValueRef instruction, unsigned index)
{
    return !nest_varies(nest, LLVMGetOperand(instruction, index)) &&
           (ir_opcode(instruction) == LLVMGetElementPtr ||
            (ir_opcode(instruction) == LLVMSelect && index == 0) ||
            (ir_is_call(instruction) &&
             (index == LLVMGetNumArgOperands(instruction) ||
              (vector_has_intrinsic(instruction) && vector_keeps_scalar(instruction, index)))));
}

/* NULL if it has no vector form. */
static LLVMValueRef emit_vector(const struct group *group, LLVMValueRef model, LLVMValueRef *operands)
{
    LLVMBuilderRef builder = group->builder;
    LLVMTypeRef type = group_type(group, LLVMTypeOf(model));
    if (LLVMIsABinaryOperator(model))
        return LLVMBuildBinOp(builder, ir_opcode(model), operands[0], operands[1], "");
    /* As scalar code does. Programs rely on its wrapping, although C does not promise that. */
    if ((LLVMIsAFPToSIInst(model) || LLVMIsAFPToUIInst(model)) && LLVMGetIntTypeWidth(LLVMTypeOf(model)) < 32)
        return LLVMBuildTrunc(builder, LLVMBuildFPToSI(builder, operands[0], group_type(group, int_type), ""),
                              type, "");
    if (LLVMIsACastInst(model))
        return LLVMBuildCast(builder, ir_opcode(model), operands[0], type, "");
    switch (ir_opcode(model)) {
    case LLVMICmp:
        return LLVMBuildICmp(builder, LLVMGetICmpPredicate(model), operands[0], operands[1], "");
    case LLVMFCmp:
        return LLVMBuildFCmp(builder, LLVMGetFCmpPredicate(model), operands[0], operands[1], "");
    case LLVMSelect:
        return LLVMBuildSelect(builder, operands[0], operands[1], operands[2], "");
    case LLVMFNeg:
        return LLVMBuildFNeg(builder, operands[0], "");
    case LLVMFreeze:
        return LLVMBuildFreeze(builder, operands[0], "");
    case LLVMGetElementPtr:
        return LLVMBuildGEP2(builder, LLVMGetGEPSourceElementType(model), operands[0], operands + 1,
                             LLVMGetNumOperands(model) - 1, "");
    default:
        for (unsigned i = 0; vector_has_intrinsic(model) && i < LLVMGetNumArgOperands(model); i++)
            if (vector_keeps_scalar(model, i) && nest_varies(group->nest, LLVMGetOperand(model, i)))
                return NULL;
        return vector_has_intrinsic(model) ? vector_emit_intrinsic(builder, model, type, operands) : NULL;
    }
}

static struct bundle replicate(struct group *group, LLVMValueRef instruction)
{
    LLVMValueRef results[MAX_LANES], *operands = allocate(LLVMGetNumOperands(instruction), sizeof *operands);
    for (unsigned lane = 0; lane < group->lanes; lane++) {
        for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
            operands[i] = group_scalar(group, LLVMGetOperand(instruction, i), word(lane));
        /* No function sets errno for this argument. */
        for (unsigned i = 0; floats_errno_values(instruction) && group->present.parts[0] &&
                             i < LLVMGetNumArgOperands(instruction);
             i++)
            operands[i] = LLVMBuildSelect(
                group->builder, LLVMBuildICmp(group->builder, LLVMIntULT, word(lane), group->count, ""),
                operands[i], LLVMConstReal(LLVMTypeOf(operands[i]), 1), "");
        results[lane] = group_copy(group, instruction, operands);
    }
    free((void *)operands);
    return group_collect(group, results);
}

/* Where exceptions can be seen, a lane that is off computes on ones. What follows from them within a block is
   harmless, unless it is a divisor or the like. */
static LLVMValueRef tame(const struct group *group, LLVMValueRef user, LLVMValueRef operand,
                         LLVMValueRef wide, unsigned part)
{
    bool computes =
        floats_raise_easily(user) ||
        (ir_opcode(user) != LLVMSelect && ir_opcode(user) != LLVMFNeg && ir_opcode(user) != LLVMBitCast);
    bool is_tame = !nest_varies(group->nest, operand) ||
                   (LLVMIsABinaryOperator(operand) && LLVMGetInstructionParent(operand) == group->block);
    LLVMTypeKind kind = ir_kind(operand);
    if (!group->mask.parts[0] || (kind != LLVMFloatTypeKind && kind != LLVMDoubleTypeKind) || !computes ||
        (is_tame && !floats_raise_easily(user) && !nest_is_root(user)) || !floats_mind_flags(group->function))
        return wide;
    /* LLVM would move the operation into the arms of a select. */

    LLVMBuilderRef builder = group->builder;
    LLVMValueRef one = group_splat(group, LLVMConstReal(LLVMTypeOf(operand), 1));
    return emit_intrinsic(
        builder, "llvm.arithmetic.fence", LLVMTypeOf(wide),
        VALUES(LLVMBuildSelect(builder, mask_bits(group, group->mask.parts[part]), wide, one, "")));
}

/* The instruction gives the same result as the library. errno is set once, after the group. */
static struct bundle take_roots(struct group *group, LLVMValueRef call)
{
    LLVMBuilderRef builder = group->builder;
    struct bundle values = group_wide(group, LLVMGetOperand(call, 0)), signs;
    for (unsigned part = 0; part < group->form.parts; part++) {
        LLVMTypeRef type = LLVMTypeOf(values.parts[part]);
        values.parts[part] = tame(group, call, LLVMGetOperand(call, 0), values.parts[part], part);
        signs.parts[part] = LLVMBuildFCmp(builder, LLVMRealOLT, values.parts[part], LLVMConstNull(type), "");
        values.parts[part] = emit_intrinsic(builder, "llvm.sqrt", type, VALUES(values.parts[part]));
    }
    signs = mask_where(group, signs, true);
    LLVMValueRef all = LLVMBuildLoad2(builder, mask_type(group), group->negatives, "");
    for (unsigned part = 0; part < group->form.parts; part++)
        all = LLVMBuildOr(builder, all, signs.parts[part], "");
    LLVMBuildStore(builder, all, group->negatives);
    group->root = call;
    return values;
}

void group_report_negatives(struct group *group)
{
    if (!group->root)
        return;
    LLVMBuilderRef builder = group->builder;
    struct bundle negatives;
    for (unsigned part = 0; part < group->form.parts; part++)
        negatives.parts[part] = LLVMBuildLoad2(builder, mask_type(group), group->negatives, "");
    LLVMBasicBlockRef next = emit_if(builder, mask_any(group, negatives));
    LLVMValueRef slot = group_slot(group, LLVMTypeOf(group->root));
    LLVMSetVolatile(LLVMBuildStore(builder, LLVMConstReal(LLVMTypeOf(group->root), -1), slot), true);
    LLVMValueRef negative = LLVMBuildLoad2(builder, LLVMTypeOf(group->root), slot, "");
    LLVMSetVolatile(negative, true);
    group_copy(group, group->root, (LLVMValueRef[]){negative, ir_callee(group->root)});
    LLVMBuildBr(builder, next);
    LLVMPositionBuilderAtEnd(builder, next);
}

/* A part of a complex product that the runtime makes. That is rare, so a loop over the lanes keeps the code
 * small. */
static struct bundle take_products(struct group *group, LLVMValueRef part)
{
    enum { FACTORS = 4 };
    LLVMBuilderRef builder = group->builder;
    LLVMValueRef call = floats_product_of(part), arrays[FACTORS], operands[FACTORS + 1],
                 done = group_slot(group, word_type);
    LLVMTypeRef type = LLVMTypeOf(part), wide = group_type(group, type);
    uint64_t size = size_of(LLVMGetGlobalParent(group->function), wide);
    for (unsigned i = 0; i < FACTORS; i++) {
        struct bundle factor = group_wide(group, LLVMGetOperand(call, i));
        arrays[i] = group_slot(group, LLVMArrayType2(wide, group->form.parts));
        for (unsigned k = 0; k < group->form.parts; k++)
            emit_store(builder, tame(group, call, LLVMGetOperand(call, i), factor.parts[k], k), arrays[i],
                       k * size);
    }
    emit_store(builder, word(0), done, 0);
    LLVMBasicBlockRef again = LLVMAppendBasicBlockInContext(context, group->function, ""),
                      after = LLVMAppendBasicBlockInContext(context, group->function, "");
    LLVMBuildBr(builder, again);
    LLVMPositionBuilderAtEnd(builder, again);
    LLVMValueRef lane = emit_load(builder, word_type, done, 0);
    for (unsigned i = 0; i < FACTORS; i++)
        operands[i] = emit_load(builder, type, LLVMBuildGEP2(builder, type, arrays[i], &lane, 1, ""), 0);
    operands[FACTORS] = ir_callee(call);
    LLVMValueRef product = group_copy(group, call, operands), result = group_copy(group, part, NULL);
    LLVMSetOperand(result, 0, product);
    emit_store(builder, result, LLVMBuildGEP2(builder, type, *arrays, &lane, 1, ""), 0);
    LLVMBuildCondBr(builder, emit_equal(builder, emit_add_to(builder, done, 0, word(1)), word(group->lanes)),
                    after, again);
    LIST_ADD(*group->copies, (struct loop_copy){again, flow_loop_of(group->nest->flow, group->block), true});
    LLVMPositionBuilderAtEnd(builder, after);
    struct bundle bundle = {0};
    for (unsigned k = 0; k < group->form.parts; k++)
        bundle.parts[k] = emit_load(builder, wide, *arrays, k * size);
    return bundle;
}

static struct bundle widen(struct group *group, LLVMValueRef instruction)
{
    unsigned count = LLVMGetNumOperands(instruction);
    if (count > MAX_OPERANDS || floats_errno_values(instruction))
        return replicate(group, instruction);
    struct bundle inputs[MAX_OPERANDS] = {0}, bundle = {0};
    for (unsigned i = 0; i < count; i++)
        if (!keeps_scalar(group->nest, instruction, i))
            inputs[i] = group_wide(group, LLVMGetOperand(instruction, i));
    for (unsigned part = 0; part < group->form.parts; part++) {
        LLVMValueRef operands[MAX_OPERANDS] = {0};
        for (unsigned i = 0; i < count; i++)
            operands[i] = inputs[i].parts[0] ? inputs[i].parts[part]
                                             : group_uniform(group, LLVMGetOperand(instruction, i));
        for (unsigned i = 0; i < count; i++)
            if (inputs[i].parts[0])
                operands[i] = tame(group, instruction, LLVMGetOperand(instruction, i), operands[i], part);
        /* A lane that is off must not trap. */
        if (is_division(instruction) && group->mask.parts[0] && !bridge_is_speculatable(instruction))
            operands[1] =
                LLVMBuildSelect(group->builder, mask_bits(group, group->mask.parts[part]), operands[1],
                                group_splat(group, LLVMConstInt(LLVMTypeOf(instruction), 1, false)), "");
        bundle.parts[part] = group->form.width == 1 ? group_copy(group, instruction, operands)
                                                    : emit_vector(group, instruction, operands);
        if (!bundle.parts[part])
            return replicate(group, instruction);
        /* In such a lane the result may be poison, which must not reach a mask or a branch. */
        if (group->mask.parts[0] &&
            (LLVMIsAFPToSIInst(instruction) || LLVMIsAFPToUIInst(instruction) ||
             ir_opcode(instruction) == LLVMShl || ir_opcode(instruction) == LLVMLShr ||
             ir_opcode(instruction) == LLVMAShr || ir_calls(instruction, "llvm.c") ||
             ir_calls(instruction, "llvm.abs")) &&
            !(LLVMIsABinaryOperator(instruction) && LLVMIsConstant(operands[1])))
            bundle.parts[part] = LLVMBuildFreeze(group->builder, bundle.parts[part], "");
    }
    return bundle;
}

void group_compute(struct group *group, LLVMValueRef instruction)
{
    const struct nest *nest = group->nest;
    const struct scev *stride;
    enum spread spread = spread_of_value(nest, instruction, group->block, &stride);
    if (nest_ignores(instruction) || spread == SPREAD_LINEAR)
        return;
    if (ir_opcode(instruction) == LLVMAlloca) {
        /* Only distances from it matter. */
        group_define(group, instruction, (struct bundle){{LLVMConstNull(pointer_type)}});
    } else if (spread == SPREAD_VARYING && floats_product_of(instruction)) {
        if (!ir_is_call(instruction))
            group_define(group, instruction, take_products(group, instruction));
    } else if (spread == SPREAD_VARYING) {
        group_define(group, instruction,
                     nest_is_root(instruction) ? take_roots(group, instruction) : widen(group, instruction));
    } else {
        LLVMValueRef copy = vector_copy_loosely(instruction);
        for (int i = 0; i < LLVMGetNumOperands(copy); i++)
            LLVMSetOperand(copy, i, group_uniform(group, LLVMGetOperand(copy, i)));
        LLVMInsertIntoBuilder(group->builder, copy);
        group_define(group, instruction, (struct bundle){{copy}});
    }
}
