#include "specializer/passes/lanes/group.h"

LLVMTypeRef mask_type(const struct group *group)
{
    return group_type(group, LLVMIntTypeInContext(context, group->mask_bits));
}

LLVMValueRef mask_bits(const struct group *group, LLVMValueRef part)
{
    return group->mask_bits == 1
               ? part
               : LLVMBuildICmp(group->builder, LLVMIntSLT, part, LLVMConstNull(mask_type(group)), "");
}

struct bundle mask_current(const struct group *group)
{
    struct bundle mask = group->mask;
    for (unsigned part = 0; !group->mask.parts[0] && part < group->form.parts; part++)
        mask.parts[part] = LLVMConstAllOnes(mask_type(group));
    return mask;
}

struct bundle mask_where(const struct group *group, struct bundle conditions, bool outcome)
{
    LLVMBuilderRef builder = group->builder;
    struct bundle mask = mask_current(group);
    for (unsigned part = 0; part < group->form.parts; part++) {
        LLVMValueRef holds = LLVMBuildSExtOrBitCast(builder, conditions.parts[part], mask_type(group), "");
        mask.parts[part] =
            LLVMBuildAnd(builder, mask.parts[part], outcome ? holds : LLVMBuildNot(builder, holds, ""), "");
    }
    return mask;
}

static LLVMValueRef fold(const struct group *group, struct bundle mask, LLVMOpcode opcode)
{
    LLVMValueRef all = mask.parts[0];
    for (unsigned part = 1; part < group->form.parts; part++)
        all = LLVMBuildBinOp(group->builder, opcode, all, mask.parts[part], "");
    return LLVMBuildBitCast(group->builder, mask_bits(group, all),
                            LLVMIntTypeInContext(context, group->form.width), "");
}

LLVMValueRef mask_any(const struct group *group, struct bundle mask)
{
    return LLVMBuildIsNotNull(group->builder, fold(group, mask, LLVMOr), "");
}

LLVMValueRef mask_all(const struct group *group, struct bundle mask)
{
    LLVMValueRef bits = fold(group, mask, LLVMAnd);
    return emit_equal(group->builder, bits, LLVMConstAllOnes(LLVMTypeOf(bits)));
}

LLVMValueRef mask_as_number(const struct group *group, struct bundle mask)
{
    LLVMBuilderRef builder = group->builder;
    LLVMTypeRef type = LLVMIntTypeInContext(context, align_up(group->lanes, 64));
    LLVMValueRef number = LLVMConstNull(type);
    for (unsigned part = 0; part < group->form.parts; part++) {
        LLVMValueRef bits = LLVMBuildBitCast(builder, mask_bits(group, mask.parts[part]),
                                             LLVMIntTypeInContext(context, group->form.width), "");
        number = LLVMBuildOr(builder, number,
                             LLVMBuildShl(builder, LLVMBuildZExt(builder, bits, type, ""),
                                          LLVMConstInt(type, (uint64_t)part * group->form.width, false), ""),
                             "");
    }
    return number;
}

void mask_give_up_if(const struct group *group, LLVMValueRef condition)
{
    LLVMBasicBlockRef next = LLVMAppendBasicBlockInContext(context, group->function, "");
    set_likely(
        LLVMBuildCondBr(group->builder, LLVMBuildNot(group->builder, condition, ""), next, group->give_up));
    LLVMPositionBuilderAtEnd(group->builder, next);
}
