/* The function through which a site calls its slot. It takes the live values from memory and keeps the
   registers, so that the loop's own are allocated as if there were no call. */
#include "plugin/plugin.h"

#include <llvm-c/Comdat.h>
#include <stdlib.h>

static LLVMValueRef declare_door(const struct plan *plan)
{
    LLVMContextRef context = context_of(plan->function);
    LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
    char *name = format("%s.door", ir_name(plan->outlined));
    LLVMValueRef door =
        LLVMAddFunction(LLVMGetGlobalParent(plan->function), name,
                        LLVMFunctionType(LLVMInt32TypeInContext(context), &pointer, 1, false));
    free(name);
    LLVMSetLinkage(door, LLVMPrivateLinkage); /* a symbol would match the patterns in config files */
    LLVMSetComdat(door, LLVMGetComdat(plan->function));
    /* At a landing pad, the unwinder restores only the usual registers. */
    if (!plan->landing_pad)
        LLVMSetFunctionCallConv(door, LLVMPreserveMostCallConv);
    inherit_attributes(door, plan->function);
    static const char *const own[] = {"noinline", "minsize", "optsize"};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        LLVMAddAttributeAtIndex(door, LLVMAttributeFunctionIndex, new_attribute(door, own[i], 0));
    if (has_attribute(plan->outlined, "nounwind"))
        LLVMAddAttributeAtIndex(door, LLVMAttributeFunctionIndex, new_attribute(door, "nounwind", 0));
    return door;
}

LLVMValueRef build_slot_load(LLVMBuilderRef builder, const struct plan *plan)
{
    LLVMValueRef target = LLVMBuildLoad2(builder, LLVMTypeOf(plan->slot), plan->slot, "");
    LLVMSetVolatile(target, true);
    return target;
}

void keep_strictness(const struct plan *plan, LLVMValueRef call)
{
    if (has_attribute(plan->outlined, "strictfp"))
        LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, new_attribute(call, "strictfp", 0));
}

static LLVMValueRef build_call(LLVMBuilderRef builder, const struct plan *plan, LLVMValueRef target,
                               LLVMValueRef results)
{
    LLVMContextRef context = context_of(target);
    value_list arguments = {0};
    LIST_ADD(arguments, LLVMConstInt(LLVMInt64TypeInContext(context), INT64_MAX, false));
    LIST_ADD(arguments, results);
    size_t end = 0;
    FOR_LIST (value, plan->live)
        LIST_ADD(arguments, LLVMBuildLoad2(builder, LLVMTypeOf(*value),
                                           build_result_address(builder, results, &end, *value), ""));
    if (plan->landing_pad)
        LLVMBuildStore(builder, LLVMConstNull(LLVMInt32TypeInContext(context)), results);
    LLVMValueRef call = LLVMBuildCall2(builder, LLVMGlobalGetValueType(plan->outlined), target,
                                       arguments.items, arguments.count, "");
    for (unsigned i = 0; i < arguments.count; i++)
        if (is_narrow(arguments.items[i]))
            LLVMAddCallSiteAttribute(call, i + 1, new_attribute(call, "zeroext", 0));
    keep_strictness(plan, call);
    free(arguments.items);
    return call;
}

/* The slot is read again, so that the site can compare it in memory. It may be null by now. */
LLVMValueRef add_door(const struct plan *plan)
{
    LLVMValueRef door = declare_door(plan);
    LLVMContextRef context = context_of(door);
    LLVMBasicBlockRef entry = LLVMAppendBasicBlockInContext(context, door, ""),
                      open = LLVMAppendBasicBlockInContext(context, door, ""),
                      shut = LLVMAppendBasicBlockInContext(context, door, "");
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, entry);
    LLVMValueRef target = build_slot_load(builder, plan);
    LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, target, ""), shut, open);
    LLVMPositionBuilderAtEnd(builder, open);
    LLVMBuildRet(builder, build_call(builder, plan, target, LLVMGetParam(door, 0)));
    LLVMPositionBuilderAtEnd(builder, shut);
    LLVMBuildRet(builder, LLVMConstNull(LLVMInt32TypeInContext(context)));
    LLVMDisposeBuilder(builder);
    return door;
}
