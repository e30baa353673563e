#include "specializer/passes/prepare/floats.h"

#include "common/base/options.h"
#include "common/base/text.h"
#include "common/ir/slice.h"
#include "targets/x86_64/levels.h"

#include <stdlib.h>

#define SEAL "autojit.seal."
enum { LEAST_NORMAL_BITS = 1 << 23 };

static LLVMTypeKind element_kind(LLVMTypeRef type)
{
    return LLVMGetTypeKind(LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type);
}

static bool is_float(LLVMTypeRef type)
{
    LLVMTypeKind kind = element_kind(type);
    return (kind >= LLVMHalfTypeKind && kind <= LLVMPPC_FP128TypeKind) || kind == LLVMBFloatTypeKind;
}

static void replace(LLVMValueRef instruction, LLVMValueRef value)
{
    LLVMReplaceAllUsesWith(instruction, value);
    LLVMInstructionEraseFromParent(instruction);
}

/* Only then can two equal operands of a maximum differ. */
static bool may_be_negative_zero(LLVMValueRef value, struct value_map *visited)
{
    LLVMBool inexact;
    if (LLVMIsAConstantFP(value))
        return !LLVMIsNull(value) && LLVMConstRealGetDouble(value, &inexact) == 0;
    if (ir_calls(value, "llvm.fabs.") || ir_opcode(value) == LLVMSIToFP || ir_opcode(value) == LLVMUIToFP ||
        map_get(visited, value) != 0)
        return false;
    map_set(visited, value, 1);
    bool picks = ir_opcode(value) == LLVMPHI || floats_is_extreme(value), may = !picks;
    for (int i = 0; picks && i < source_count(value); i++)
        may = may || may_be_negative_zero(LLVMGetOperand(value, i), visited);
    return may;
}

bool floats_is_extreme(LLVMValueRef value)
{
    return ir_calls(value, "llvm.maxnum.") || ir_calls(value, "llvm.minnum.");
}

bool floats_order_matters(LLVMValueRef extreme)
{
    struct value_map visited = {0};
    bool matters = may_be_negative_zero(extreme, &visited);
    map_clear(&visited);
    return matters;
}

static bool is_plainly_a_number(LLVMValueRef operand, LLVMValueRef user)
{
    return LLVMIsConstant(operand) ||
           ((ir_opcode(operand) == LLVMSIToFP || ir_opcode(operand) == LLVMUIToFP) &&
            LLVMGetInstructionParent(operand) == LLVMGetInstructionParent(user));
}

/* LLVM may give either zero for fmax(0.0, -0.0). Its code generator gives the first operand, unless it can
   see that the second is no NaN; this spells that out. */
static void fix_extreme(LLVMValueRef call)
{
    BUILDER(builder);
    emit_before(builder, call);
    LLVMValueRef a = LLVMGetOperand(call, 0), b = LLVMGetOperand(call, 1);
    LLVMRealPredicate beats = ir_calls(call, "llvm.maxnum.") ? LLVMRealOGT : LLVMRealOLT;
    if (is_plainly_a_number(b, call)) {
        replace(call, LLVMBuildSelect(builder, LLVMBuildFCmp(builder, beats, a, b, ""), a, b, ""));
        return;
    }
    LLVMValueRef best = LLVMBuildSelect(builder, LLVMBuildFCmp(builder, beats, b, a, ""), b, a, "");
    replace(call, LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealUNO, a, a, ""), b, best, ""));
}

void floats_fix_rounding(LLVMValueRef function)
{
    BUILDER(builder);
    const char *features = text_attribute(function, "target-features");
    bool has_fma = has_feature(features, "fma") || has_feature(features, "fma4");
    static const char *const licences[] = {"unsafe-fp-math", "no-nans-fp-math", "no-infs-fp-math",
                                           "no-signed-zeros-fp-math", "approx-func-fp-math"};
    for (size_t i = 0; !options.fast_math && i < COUNT_OF(licences); i++)
        LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, licences[i],
                                         strlen(licences[i]));
    FOR_BODY (instruction, function) {
        /* The lifter has let through only those flags that had no effect on the original. */
        if (LLVMCanValueUseFastMathFlags(instruction))
            bridge_clear_fast_math(instruction, !options.fast_math ? LLVMFastMathAll
                                                : has_fma          ? 0
                                                                   : LLVMFastMathAllowContract);
        if (floats_is_extreme(instruction) && !LLVMGetFastMathFlags(instruction) &&
            floats_order_matters(instruction)) {
            fix_extreme(instruction);
            continue;
        }
        if (!ir_calls(instruction, "llvm.fmuladd."))
            continue;
        LLVMTypeRef type = LLVMTypeOf(instruction);
        LLVMValueRef a = LLVMGetOperand(instruction, 0), b = LLVMGetOperand(instruction, 1);
        LLVMValueRef c = LLVMGetOperand(instruction, 2);
        bool fused = element_kind(type) == LLVMHalfTypeKind
                         ? has_feature(features, "avx512fp16")
                         : has_fma && (element_kind(type) == LLVMFloatTypeKind ||
                                       element_kind(type) == LLVMDoubleTypeKind);
        emit_before(builder, instruction);
        replace(instruction, fused ? emit_intrinsic(builder, "llvm.fma", type, VALUES(a, b, c))
                                   : LLVMBuildFAdd(builder, LLVMBuildFMul(builder, a, b, ""), c, ""));
    }
}

bool floats_may_regroup(LLVMValueRef value)
{
    return value && LLVMIsAInstruction(value) && LLVMCanValueUseFastMathFlags(value) &&
           LLVMGetFastMathFlags(value) & LLVMFastMathAllowReassoc;
}

bool floats_are_carried_in_order(struct loop *loop)
{
    struct loop_shape shape = loop_shape(loop);
    bool are = false;
    FOR_PHIS (phi, shape.header)
        are |= shape.latch && LLVMCanValueUseFastMathFlags(phi) &&
               !floats_may_regroup(phi_from(phi, shape.latch));
    return are;
}

unsigned floats_errno_values(LLVMValueRef instruction)
{
    static const char domain[] = "sqrt|sqrtf|sin|sinf|cos|cosf|tan|tanf|asin|asinf|acos|acosf|fmod|fmodf",
                      range[] = "exp|expf|exp2|exp2f|expm1|expm1f|sinh|sinhf|cosh|coshf|tanh|tanhf|atan|"
                                "atanf|atan2|atan2f|hypot|hypotf|erf|erff|erfc|erfcf",
                      either[] = "log|logf|log2|log2f|log10|log10f|log1p|log1pf|pow|powf";
    LLVMValueRef callee = ir_opcode(instruction) == LLVMCall ? ir_callee(instruction) : NULL;
    if (!callee || !LLVMCanValueUseFastMathFlags(instruction) || !has_attribute(callee, "memory") ||
        has_attribute(callee, "nobuiltin"))
        return 0;
    const char *name = ir_name(callee);
    return word_index(name, domain) >= 0   ? 1
           : word_index(name, range) >= 0  ? 2
           : word_index(name, either) >= 0 ? 3
                                           : 0;
}

LLVMValueRef floats_product_of(LLVMValueRef value)
{
    LLVMValueRef call = ir_opcode(value) == LLVMExtractValue || ir_opcode(value) == LLVMExtractElement
                            ? LLVMGetOperand(value, 0)
                            : value;
    return ir_opcode(call) == LLVMCall && ir_callee(call) &&
                   word_index(ir_name(ir_callee(call)), "__mulsc3|__muldc3") >= 0
               ? call
               : NULL;
}

void floats_purify_products(LLVMValueRef function)
{
    static const char *const promises[] = {"memory", "nounwind", "willreturn", "nosync"};
    FOR_BODY (call, function)
        for (size_t i = 0; floats_product_of(call) == call && i < COUNT_OF(promises); i++)
            LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                                     LLVMCreateEnumAttribute(context, ir_attribute_kind(promises[i]), 0));
}

bool floats_are_used(LLVMValueRef function)
{
    FOR_BODY (instruction, function) {
        LLVMOpcode opcode = ir_opcode(instruction);
        bool moves = opcode == LLVMPHI || opcode == LLVMSelect ||
                     (ir_is_call(instruction) && !ir_calls(instruction, "llvm."));
        if ((LLVMCanValueUseFastMathFlags(instruction) && !moves) || opcode == LLVMFPToSI ||
            opcode == LLVMFPToUI || opcode == LLVMSIToFP || opcode == LLVMUIToFP)
            return true;
    }
    return false;
}

bool floats_round_freely(LLVMValueRef function)
{
    FOR_BODY (instruction, function)
        if (LLVMCanValueUseFastMathFlags(instruction) && LLVMGetFastMathFlags(instruction))
            return true;
    return false;
}

void floats_constrain(LLVMValueRef function)
{
    static const char *const changes[][2] = {{"round.tonearest", "round.dynamic"},
                                             {"fpexcept.ignore", "fpexcept.strict"}};
    FOR_BODY (call, function)
        for (size_t change = 0;
             ir_calls(call, "llvm.experimental.constrained.") && change < COUNT_OF(changes); change++)
            for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
                if (LLVMGetOperand(call, i) ==
                    LLVMMDStringInContext(context, changes[change][0], strlen(changes[change][0])))
                    LLVMSetOperand(
                        call, i,
                        LLVMMDStringInContext(context, changes[change][1], strlen(changes[change][1])));
}

static LLVMValueRef emit_seal(LLVMBuilderRef builder, LLVMValueRef value)
{
    char *type = LLVMPrintTypeToString(LLVMTypeOf(value)), *name = format(SEAL "%s", type);
    LLVMValueRef call = emit_call(builder, name, LLVMTypeOf(value), MEMORY_NONE, VALUES(value));
    set_attribute(ir_callee(call), "willreturn");
    set_attribute(ir_callee(call), "speculatable");
    LLVMDisposeMessage(type);
    free(name);
    return call;
}

/* A stored or joined zero stays visible, so that clearing memory stays recognizable; may_fold() covers its
 * uses. */
static bool is_telling_constant(LLVMValueRef instruction, LLVMValueRef value)
{
    return is_float(LLVMTypeOf(value)) && LLVMIsConstant(value) && !LLVMIsUndef(value) &&
           (!LLVMIsNull(value) || ir_is_call(instruction) || ir_opcode(instruction) == LLVMRet);
}

/* Whether a constant in this operand can travel to arithmetic elsewhere. */
static bool passes_on(LLVMValueRef instruction, LLVMValueRef operand)
{
    LLVMValueRef test = ir_opcode(instruction) == LLVMSelect ? LLVMGetOperand(instruction, 0) : NULL;
    if (test) /* A clamp must keep its shape, to become a minimum or a maximum. */
        return ir_opcode(test) != LLVMFCmp || LLVMGetOperand(test, 1) != operand;
    return ir_opcode(instruction) == LLVMPHI || ir_opcode(instruction) == LLVMStore ||
           ir_opcode(instruction) == LLVMRet ||
           (ir_is_call(instruction) && !ir_calls(instruction, "llvm.") && !ir_calls(instruction, SEAL));
}

static bool converts_integer(LLVMValueRef instruction)
{
    LLVMOpcode opcode = ir_opcode(instruction);
    return (opcode == LLVMSIToFP || opcode == LLVMUIToFP || opcode == LLVMBitCast) &&
           is_float(LLVMTypeOf(instruction)) && !is_float(LLVMTypeOf(LLVMGetOperand(instruction, 0)));
}

static bool holds_float(LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) == LLVMArrayTypeKind)
        return holds_float(LLVMGetElementType(type));
    for (unsigned i = 0; LLVMGetTypeKind(type) == LLVMStructTypeKind && i < LLVMCountStructElementTypes(type);
         i++)
        if (holds_float(LLVMStructGetTypeAtIndex(type, i)))
            return true;
    return is_float(type);
}

/* A zero may still arrive through memory or a join, and pass through arithmetic. It does harm beside a
   constant, when it is subtracted, and as a divisor. */
static bool may_fold(LLVMValueRef instruction, LLVMValueRef operand)
{
    LLVMOpcode opcode = ir_opcode(instruction), source = ir_opcode(operand);
    if ((opcode != LLVMFAdd && opcode != LLVMFSub && opcode != LLVMFMul && opcode != LLVMFDiv &&
         opcode != LLVMFRem) ||
        LLVMIsConstant(operand) || ir_calls(operand, SEAL))
        return false;
    LLVMValueRef right = LLVMGetOperand(instruction, 1);
    if ((opcode == LLVMFDiv || opcode == LLVMFRem) && operand == right)
        return true;
    return (source == LLVMPHI || source == LLVMSelect || source == LLVMLoad) &&
           (LLVMIsConstant(LLVMGetOperand(instruction, 0)) || LLVMIsConstant(right) ||
            (opcode == LLVMFSub && operand == right && source != LLVMLoad));
}

/* LLVM copies floats as integers. Those of counters and flags are too small to be normal floats. */
static bool stores_float_bits(LLVMValueRef instruction)
{
    LLVMValueRef bits = ir_opcode(instruction) == LLVMStore ? LLVMGetOperand(instruction, 0) : NULL;
    return bits && LLVMIsAConstantInt(bits) && is_word_sized(bits) &&
           (LLVMConstIntGetSExtValue(bits) >= LEAST_NORMAL_BITS ||
            LLVMConstIntGetSExtValue(bits) < -LEAST_NORMAL_BITS);
}

void floats_seal(LLVMValueRef function)
{
    BUILDER(builder);
    FOR_GLOBALS (global, LLVMGetGlobalParent(function))
        if (LLVMGetInitializer(global) && holds_float(LLVMGlobalGetValueType(global)))
            LLVMSetExternallyInitialized(global, true);

    FOR_BODY (instruction, function) {
        if (converts_integer(instruction)) {
            emit_after(builder, instruction);
            LLVMValueRef seal = emit_seal(builder, instruction);
            LLVMReplaceAllUsesWith(instruction, seal);
            LLVMSetOperand(seal, 0, instruction);
        }
        for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
            LLVMValueRef operand = LLVMGetOperand(instruction, i);
            if (may_fold(instruction, operand)) {
                emit_before(builder, instruction);
                LLVMSetOperand(instruction, i, emit_seal(builder, operand));
            }
            if (!(is_telling_constant(instruction, operand) && passes_on(instruction, operand)) &&
                !(i == 0 && stores_float_bits(instruction)))
                continue;
            emit_before(builder, first_after_allocas(function));
            LLVMValueRef seal = emit_seal(builder, operand);
            /* A phi may name one predecessor twice, and must then agree with itself. */
            for (int same = i; same < LLVMGetNumOperands(instruction); same++)
                if (LLVMGetOperand(instruction, same) == operand)
                    LLVMSetOperand(instruction, same, seal);
        }
    }
}

LLVMValueRef floats_sealed_value(LLVMValueRef instruction)
{
    return ir_calls(instruction, SEAL) ? LLVMGetOperand(instruction, 0) : NULL;
}

void floats_unseal(LLVMValueRef function)
{
    BUILDER(builder);
    FOR_BODY (instruction, function) {
        LLVMValueRef value = floats_sealed_value(instruction);
        if (!value)
            continue;
        if (LLVMIsConstant(value)) {
            LLVMValueRef home =
                LLVMAddGlobal(LLVMGetGlobalParent(function), LLVMTypeOf(value), "autojit.float");
            LLVMSetInitializer(home, value);
            LLVMSetLinkage(home, LLVMPrivateLinkage);
            LLVMSetGlobalConstant(home, true);
            LLVMSetExternallyInitialized(home, true);
            emit_before(builder, instruction);
            value = emit_load(builder, LLVMTypeOf(value), home, 0);
        }
        replace(instruction, value);
    }
}

bool floats_could_fold(struct loop *loop)
{
    struct loop_shape shape = loop_shape(loop);
    for (size_t i = 0; i < shape.block_count; i++)
        FOR_INSTRUCTIONS (instruction, shape.blocks[i])
            if (converts_integer(instruction) &&
                follows_from(LLVMGetOperand(instruction, 0), NULL, &(struct value_map){0}))
                return true;
    return false;
}

bool floats_mind_flags(LLVMValueRef function)
{
    return *text_attribute(function, FLOATS_MIND_FLAGS);
}

bool floats_raise_easily(LLVMValueRef instruction)
{
    return ir_opcode(instruction) == LLVMFDiv || ir_opcode(instruction) == LLVMFPToSI ||
           ir_opcode(instruction) == LLVMFPToUI || ir_calls(instruction, "llvm.sqrt.");
}

bool floats_need_masks(struct flow *flow, struct loop *loop)
{
    struct loop_shape shape = loop_shape(loop);
    FOR_NEST (instruction, loop)
        if (floats_raise_easily(instruction) && shape.latch &&
            !flow_dominates(flow, LLVMGetInstructionParent(instruction), shape.latch))
            return floats_mind_flags(function_of(instruction));
    return false;
}
