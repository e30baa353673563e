#include "common/ir/signature.h"

#include <stdlib.h>

/* Only what decides where a value is passed. The rest are promises that a stand-in need not keep. */
static void copy_convention(LLVMValueRef model, LLVMValueRef to)
{
    static const char *const names[] = {"zeroext", "signext", "inreg", "sret", "nest", "alignstack", "byval"};
    void (*add)(LLVMValueRef, LLVMAttributeIndex, LLVMAttributeRef) =
        LLVMIsAFunction(to) ? LLVMAddAttributeAtIndex : LLVMAddCallSiteAttribute;
    for (unsigned index = 0; index <= LLVMCountParams(model); index++) {
        LLVMAttributeRef found = NULL;
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if ((found = LLVMGetEnumAttributeAtIndex(model, index, ir_attribute_kind(names[i]))))
                add(to, index, found);
        /* The last name was byval, whose alignment places the copy. */
        if (found && (found = LLVMGetEnumAttributeAtIndex(model, index, ir_attribute_kind("align"))))
            add(to, index, found);
    }
    (LLVMIsAFunction(to) ? LLVMSetFunctionCallConv
                         : LLVMSetInstructionCallConv)(to, LLVMGetFunctionCallConv(model));
}

void copy_target(LLVMValueRef from, LLVMValueRef to)
{
    static const char *const names[] = {"target-cpu",          "target-features", "tune-cpu",
                                        "prefer-vector-width", "frame-pointer",   "min-legal-vector-width"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (*text_attribute(from, names[i]))
            set_text_attribute(to, names[i], text_attribute(from, names[i]));
}

LLVMValueRef add_function_like(LLVMBuilderRef builder, LLVMValueRef model, const char *name)
{
    LLVMValueRef function = LLVMAddFunction(LLVMGetGlobalParent(model), name, LLVMGlobalGetValueType(model));
    copy_convention(model, function);
    copy_target(model, function);
    set_attribute(function, "uwtable");
    emit_block(builder, function);
    return function;
}

LLVMValueRef *arguments_of(LLVMValueRef function)
{
    LLVMValueRef *arguments = allocate(LLVMCountParams(function), sizeof *arguments);
    LLVMGetParams(function, arguments);
    return arguments;
}

LLVMValueRef emit_call_like(LLVMBuilderRef builder, LLVMValueRef model, LLVMValueRef callee,
                            LLVMValueRef *arguments)
{
    LLVMValueRef *own = arguments_of(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
    LLVMValueRef call = LLVMBuildCall2(builder, LLVMGlobalGetValueType(model), callee,
                                       arguments ? arguments : own, LLVMCountParams(model), "");
    copy_convention(model, call);
    free(own);
    return call;
}

void emit_return(LLVMBuilderRef builder, LLVMValueRef call)
{
    LLVMBuildRet(builder, ir_kind(call) == LLVMVoidTypeKind ? NULL : call);
}

void emit_jump(LLVMBuilderRef builder, LLVMValueRef callee, LLVMValueRef *arguments)
{
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder));
    LLVMValueRef call = emit_call_like(builder, function, callee, arguments);
    /* LLVM has miscompiled forced tail calls that copy a struct over itself. */
    bool copies = false;
    for (unsigned index = 1; index <= LLVMCountParams(function); index++)
        copies |= LLVMGetEnumAttributeAtIndex(function, index, ir_attribute_kind("byval")) != NULL;
    LLVMSetTailCallKind(call, copies ? LLVMTailCallKindNoTail : LLVMTailCallKindMustTail);
    emit_return(builder, call);
}
