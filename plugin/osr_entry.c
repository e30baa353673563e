/* The OSR entry: the function through which a loop site calls its slot. It takes the live values from memory
   and keeps the registers, so that the loop's own are allocated as if there were no call. */
#include "plugin/plugin.h"

#include <llvm-c/Comdat.h>
#include <stdlib.h>

static LLVMValueRef declare(const struct plan *plan)
{
    LLVMContextRef context = context_of(plan->function);
    LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
    char *name = format("%s.osr", ir_name(plan->outlined));
    LLVMValueRef osr_entry =
        LLVMAddFunction(LLVMGetGlobalParent(plan->function), name,
                        LLVMFunctionType(LLVMInt32TypeInContext(context), &pointer, 1, false));
    free(name);
    LLVMSetLinkage(osr_entry, LLVMPrivateLinkage); /* a symbol would match the patterns in config files */
    LLVMSetComdat(osr_entry, LLVMGetComdat(plan->function));
    /* At a landing pad, the unwinder restores only the usual registers. */
    if (!plan->landing_pad)
        LLVMSetFunctionCallConv(osr_entry, LLVMPreserveMostCallConv);
    outline_inherit_attributes(osr_entry, plan->function);
    static const char *const own[] = {"noinline", "minsize", "optsize"};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        LLVMAddAttributeAtIndex(osr_entry, LLVMAttributeFunctionIndex, new_attribute(osr_entry, own[i], 0));
    if (has_attribute(plan->outlined, "nounwind"))
        LLVMAddAttributeAtIndex(osr_entry, LLVMAttributeFunctionIndex,
                                new_attribute(osr_entry, "nounwind", 0));
    return osr_entry;
}

LLVMValueRef osr_entry_load_slot(LLVMBuilderRef builder, const struct plan *plan)
{
    LLVMValueRef target = LLVMBuildLoad2(builder, LLVMTypeOf(plan->slot), plan->slot, "");
    LLVMSetVolatile(target, true);
    return target;
}

void osr_entry_keep_strictness(const struct plan *plan, LLVMValueRef call)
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
    FOR_LIST (value, plan->live) {
        LLVMValueRef load = LLVMBuildLoad2(builder, LLVMTypeOf(*value),
                                           plan_result_address(builder, results, &end, *value), "");
        /* Merged into wider loads, they would wait for the site's stores to reach the cache. */
        LLVMSetVolatile(load, true);
        LIST_ADD(arguments, load);
    }
    if (plan->landing_pad)
        LLVMBuildStore(builder, LLVMConstNull(LLVMInt32TypeInContext(context)), results);
    LLVMValueRef call = LLVMBuildCall2(builder, LLVMGlobalGetValueType(plan->outlined), target,
                                       arguments.items, arguments.count, "");
    for (unsigned i = 0; i < arguments.count; i++)
        if (is_narrow(arguments.items[i]))
            LLVMAddCallSiteAttribute(call, i + 1, new_attribute(call, "zeroext", 0));
    osr_entry_keep_strictness(plan, call);
    free(arguments.items);
    return call;
}

/* The slot is read again, so that the site can compare it in memory. It may be null by now. */
LLVMValueRef osr_entry_add(const struct plan *plan)
{
    LLVMValueRef osr_entry = declare(plan);
    LLVMContextRef context = context_of(osr_entry);
    LLVMBasicBlockRef entry = LLVMAppendBasicBlockInContext(context, osr_entry, ""),
                      open = LLVMAppendBasicBlockInContext(context, osr_entry, ""),
                      shut = LLVMAppendBasicBlockInContext(context, osr_entry, "");
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, entry);
    LLVMValueRef target = osr_entry_load_slot(builder, plan);
    LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, target, ""), shut, open);
    LLVMPositionBuilderAtEnd(builder, open);
    LLVMBuildRet(builder, build_call(builder, plan, target, LLVMGetParam(osr_entry, 0)));
    LLVMPositionBuilderAtEnd(builder, shut);
    LLVMBuildRet(builder, LLVMConstNull(LLVMInt32TypeInContext(context)));
    LLVMDisposeBuilder(builder);
    return osr_entry;
}
