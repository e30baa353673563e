#include "lifter/closure/cloneable.h"
#include "common/base/options.h"
#include "common/base/text.h"
#include "common/ir/bitcode.h"
#include "common/ir/fast_math.h"
#include "common/ir/ir.h"
#include "common/protocol/packed_format.h"
#include "targets/target.h"

#include <stdlib.h>

static const char *const unsupported_attributes[] = {
    "naked",
    "returns_twice",
    "presplitcoroutine",
    "safestack",
    "shadowcallstack",
    "sanitize_address",
    "sanitize_hwaddress",
    "sanitize_memory",
    "sanitize_thread",
    "sanitize_type",
    "split-stack",
    "fentry-call",
    "no_caller_saved_registers",
    "instrument-function-entry-inlined",

};

/* These would see the clone's frame or address, or need tables that only the original has. */
static const char *const unsupported_calls[] = {
    "llvm.returnaddress",
    "llvm.addressofreturnaddress",
    "llvm.frameaddress",
    "llvm.sponentry",
    "llvm.localescape",
    "llvm.eh.sjlj.",
    "llvm.eh.return",
    "llvm.eh.dwarf.cfa",
    "llvm.eh.unwind.init",
    "llvm.read_register",
    "llvm.read_volatile_register",
    "llvm.write_register",
    "llvm.experimental.stackmap",
    "llvm.experimental.patchpoint",
    "llvm.xray.",
    "__sanitizer_cov_",
    "__cyg_profile_func_",
};

static const char *const environment_calls[] = {"llvm.experimental.constrained.", "llvm.set.rounding",
                                                "llvm.x86.sse.ldmxcsr"};

static LLVMAttributeRef attribute_of(LLVMValueRef function, const char *name)
{
    unsigned kind = ir_attribute_kind(name);
    return kind ? LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, kind)
                : LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, strlen(name));
}

/* Called from a clone, it would see an address in the clone. */
static bool reads_return_address(LLVMValueRef callee)
{
    static const char reader[] = "llvm.returnaddress";
    if (!LLVMGetNamedFunction(LLVMGetGlobalParent(callee), reader))
        return false;
    free(bitcode_materialize(callee));
    FOR_BODY (call, callee)
        if (ir_calls(call, reader))
            return true;
    return false;
}

static bool returns_twice(LLVMValueRef call)
{
    return LLVMGetCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex,
                                        ir_attribute_kind("returns_twice")) ||
           (ir_callee(call) && attribute_of(ir_callee(call), "returns_twice"));
}

static bool is_setjmp(LLVMValueRef callee)
{
    return word_index(ir_name(callee), "setjmp|_setjmp|sigsetjmp|__sigsetjmp") >= 0 &&
           attribute_of(callee, "returns_twice");
}

bool body_returns_once(LLVMValueRef body, struct refusal *why)
{
    FOR_BODY (call, body)
        if (ir_is_call(call) && returns_twice(call))
            return refuse(why, REASON_UNSUPPORTED, "%s, which returns twice",
                          ir_name(LLVMGetCalledValue(call)));
    return true;
}

static bool check_call(LLVMValueRef call, struct refusal *why)
{
    LLVMValueRef callee = LLVMGetCalledValue(call);
    if (LLVMIsAInlineAsm(callee) &&
        !target_can_copy_assembly(LLVMGetInlineAsmAsmString(callee, &(size_t){0})))
        return refuse(why, REASON_UNSUPPORTED, "inline assembly");
    if (LLVMIsACallInst(call) && LLVMGetTailCallKind(call) == LLVMTailCallKindMustTail)
        return refuse(why, REASON_UNSUPPORTED, "musttail");
    if (returns_twice(call) && !is_setjmp(callee))
        return refuse(why, REASON_UNSUPPORTED, "%s, which returns twice", ir_name(callee));
    if (LLVMIsAFunction(callee) && reads_return_address(callee))
        return refuse(why, REASON_UNSUPPORTED, "%s, which reads its return address", ir_name(callee));
    for (size_t i = 0; i < COUNT_OF(unsupported_calls); i++)
        if (ir_calls(call, unsupported_calls[i]))
            return refuse(why, REASON_UNSUPPORTED, "%s", ir_name(callee));
    for (size_t i = 0; i < COUNT_OF(environment_calls); i++)
        if (ir_calls(call, environment_calls[i]))
            return refuse(why, REASON_STRICT_FP, "%s", ir_name(callee));
    return true;
}

static bool check_signature(LLVMValueRef body, struct refusal *why)
{
    unsigned convention = LLVMGetFunctionCallConv(body);
    if (LLVMIsFunctionVarArg(LLVMGlobalGetValueType(body)))
        return refuse(why, REASON_UNSUPPORTED, "variable arguments");
    if (convention != LLVMCCallConv && convention != LLVMFastCallConv)
        return refuse(why, REASON_UNSUPPORTED, "a special calling convention");
    if (LLVMHasPrefixData(body) || LLVMHasPrologueData(body) || LLVMGetGC(body))
        return refuse(why, REASON_UNSUPPORTED, "data beside its code");
    for (size_t i = 0; i < COUNT_OF(unsupported_attributes); i++)
        if (attribute_of(body, unsupported_attributes[i]))
            return refuse(why, REASON_UNSUPPORTED, "%s", unsupported_attributes[i]);
    return !attribute_of(body, "strictfp") || refuse(why, REASON_STRICT_FP, "%s", "");
}

bool body_is_cloneable(LLVMValueRef body, struct refusal *why)
{
    if (!check_signature(body, why))
        return false;
    const char *around = text_attribute(body, LOOP_FAST_MATH);
    if (*around && !options.fast_math)
        return refuse(why, REASON_FAST_MATH, "%s", around);
    FOR_BODY (instruction, body) {
        if (ir_opcode(instruction) == LLVMCallBr)
            return refuse(why, REASON_UNSUPPORTED, "asm goto");
        if (ir_opcode(instruction) == LLVMIndirectBr)
            return refuse(why, REASON_UNSUPPORTED, "computed goto through a variable");
        if (ir_is_call(instruction) && !check_call(instruction, why))
            return false;
        const char *flag = options.fast_math ? NULL : fast_math_effect(instruction);
        if (flag)
            return refuse(why, REASON_FAST_MATH, "%s", flag);
    }
    return true;
}
