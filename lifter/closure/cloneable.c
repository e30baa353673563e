#include "lifter/closure/cloneable.h"
#include "common/base/options.h"
#include "common/base/text.h"
#include "common/ir/bitcode.h"
#include "common/ir/ir.h"
#include "lifter/binary/names.h"

#include <ctype.h>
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

static const char *const harmless_instructions[] = {"pause", "nop", "rep", "mfence", "lfence", "sfence"};

static LLVMAttributeRef attribute_of(LLVMValueRef function, const char *name)
{
    unsigned kind = ir_attribute_kind(name);
    return kind ? LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, kind)
                : LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, strlen(name));
}

static bool attribute_holds(LLVMValueRef function, const char *name, const char *word)
{
    unsigned length = 0;
    LLVMAttributeRef attribute = attribute_of(function, name);
    const char *value = attribute ? LLVMGetStringAttributeValue(attribute, &length) : "";
    return memmem(value, length, word, strlen(word));
}

/* Assembly with any operand or directive could own data or name a symbol, and the IR would not show it. */
static bool is_harmless(LLVMValueRef assembly)
{
    size_t length = 0;
    const char *text = LLVMGetInlineAsmAsmString(assembly, &length);
    for (size_t at = 0; at < length;) {
        struct name word = {text + at, 0};
        while (at < length && !isspace((unsigned char)text[at]) && text[at] != ';')
            word.length++, at++;
        bool is_known = !word.length;
        for (size_t i = 0; i < COUNT_OF(harmless_instructions); i++)
            is_known |= name_equals(word, name_of(harmless_instructions[i]));
        if (!is_known)
            return false;
        at++;
    }
    return true;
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
    if (LLVMIsAInlineAsm(callee) && !is_harmless(callee))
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

static bool is_arithmetic(LLVMValueRef value)
{
    LLVMOpcode opcode = ir_opcode(value);
    return opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul || opcode == LLVMFDiv ||
           ir_calls(value, "llvm.fmuladd.") || ir_calls(value, "llvm.fma.") ||
           ir_calls(value, "llvm.vector.reduce.f");
}

/* Whether its result can meet more arithmetic in registers; with `sums`, only additions count. */
static bool feeds_arithmetic(LLVMValueRef value, bool sums, unsigned depth)
{
    FOR_USES (use, value) {
        LLVMValueRef user = LLVMGetUser(use);
        LLVMOpcode opcode = ir_opcode(user);
        bool passes_on = opcode == LLVMPHI || opcode == LLVMSelect || opcode == LLVMFNeg ||
                         opcode == LLVMFPExt || opcode == LLVMShuffleVector || opcode == LLVMExtractElement ||
                         opcode == LLVMInsertElement;
        if (passes_on ? !depth || feeds_arithmetic(user, sums, depth - 1)
                      : is_arithmetic(user) && (!sums || (opcode != LLVMFMul && opcode != LLVMFDiv)))
            return true;
    }
    return false;
}

/* The compiler's flag that may have changed this instruction's result in a way that its IR does not show, or
 * NULL. */
static const char *flag_with_effect(LLVMValueRef instruction, bool has_fma)
{
    enum { DEPTH = 4 };
    LLVMFastMathFlags flags =
        LLVMCanValueUseFastMathFlags(instruction) ? LLVMGetFastMathFlags(instruction) : 0;
    bool is_call = ir_calls(instruction, "llvm.") && !ir_calls(instruction, "llvm.fabs.");
    if (flags & LLVMFastMathAllowReassoc && is_arithmetic(instruction) &&
        (is_call || feeds_arithmetic(instruction, false, DEPTH)))
        return "-ffast-math or -fassociative-math";
    if (flags & LLVMFastMathAllowReciprocal && ir_opcode(instruction) == LLVMFDiv)
        return "-ffast-math or -freciprocal-math";
    if (flags & LLVMFastMathApproxFunc &&
        (is_call || (ir_callee(instruction) && name_is_library_function(ir_name(ir_callee(instruction))))))
        return "-ffast-math or -fapprox-func";
    if (flags & (LLVMFastMathNoSignedZeros | LLVMFastMathNoNaNs) &&
        (ir_calls(instruction, "llvm.maxnum.") || ir_calls(instruction, "llvm.minnum.")))
        return "-ffast-math, -fno-signed-zeros or -ffinite-math-only";
    if (flags & LLVMFastMathAllowContract && has_fma && ir_opcode(instruction) == LLVMFMul &&
        feeds_arithmetic(instruction, true, DEPTH))
        return "-ffp-contract=fast, on a target with FMA";
    return NULL;
}

bool body_is_cloneable(LLVMValueRef body, struct refusal *why)
{
    if (!check_signature(body, why))
        return false;
    bool has_fma = attribute_holds(body, "target-features", "+fma");
    FOR_BODY (instruction, body) {
        if (ir_opcode(instruction) == LLVMCallBr)
            return refuse(why, REASON_UNSUPPORTED, "asm goto");
        if (ir_opcode(instruction) == LLVMIndirectBr)
            return refuse(why, REASON_UNSUPPORTED, "computed goto through a variable");
        if (ir_is_call(instruction) && !check_call(instruction, why))
            return false;
        const char *flag = options.fast_math ? NULL : flag_with_effect(instruction, has_fma);
        if (flag)
            return refuse(why, REASON_FAST_MATH, "%s", flag);
    }
    return true;
}
