#include "specializer/passes/prepare/counters.h"

enum { HALF = 32, MAX_DEPTH = 4 };

/* The word whose low half this is the extension of, or NULL. */
static LLVMValueRef extended(LLVMValueRef value)
{
    LLVMOpcode opcode = ir_opcode(value);
    if (opcode == LLVMAnd && LLVMGetOperand(value, 1) == word(UINT32_MAX))
        return LLVMGetOperand(value, 0);
    LLVMValueRef shifted =
        opcode == LLVMAShr && LLVMGetOperand(value, 1) == word(HALF) ? LLVMGetOperand(value, 0) : NULL;
    return shifted && ir_opcode(shifted) == LLVMShl && LLVMGetOperand(shifted, 1) == word(HALF)
               ? LLVMGetOperand(shifted, 0)
               : NULL;
}

static bool only_low_half_is_used(LLVMValueRef phi)
{
    bool is = LLVMTypeOf(phi) == word_type;
    FOR_USES (use, phi) {
        LLVMValueRef user = LLVMGetUser(use);
        is = is && ((ir_opcode(user) == LLVMShl && LLVMGetOperand(user, 1) == word(HALF) &&
                     !LLVMGetNSW(user) && !LLVMGetNUW(user)) ||
                    extended(user) == phi);
    }
    return is;
}

/* A value with the same low half, which takes the phi as it is. NULL if it does not follow from it by sums.
 */
static LLVMValueRef emit_uncut(LLVMValueRef value, LLVMValueRef phi, unsigned depth)
{
    BUILDER(builder);
    if (extended(value) == phi)
        return phi;
    if (depth && ir_opcode(value) == LLVMPHI && LLVMCountIncoming(value) == 1)
        return emit_uncut(LLVMGetIncomingValue(value, 0), phi, depth - 1);
    for (unsigned i = 0; depth && ir_opcode(value) == LLVMAdd && i < 2; i++) {
        LLVMValueRef term = emit_uncut(LLVMGetOperand(value, i), phi, depth - 1);
        if (!term)
            continue;
        emit_before(builder, value);
        return LLVMBuildAdd(builder, term, LLVMGetOperand(value, !i), "");
    }
    return NULL;
}

bool counters_uncut(LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    bool changed = false;
    FOR_LOOPS (loop, flow)
        FOR_PHIS (phi, loop_shape(loop).header)
            for (unsigned i = 0; only_low_half_is_used(phi) && i < LLVMCountIncoming(phi); i++) {
                LLVMValueRef next = emit_uncut(LLVMGetIncomingValue(phi, i), phi, MAX_DEPTH);
                if (next)
                    LLVMSetOperand(phi, i, next);
                changed |= next != NULL;
            }
    flow_close(flow);
    return changed;
}
