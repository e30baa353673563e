#include "specializer/passes/prepare/devectorize.h"

#include "common/ir/emit.h"

#include <stdlib.h>

/* An unrolled remainder has a few blocks of prologue before it. */
enum { PROLOGUE_DEPTH = 4 };

static bool starts_in(LLVMValueRef value, LLVMBasicBlockRef block, unsigned depth)
{
    if (ir_opcode(value) != LLVMPHI || depth == 0)
        return false;
    bool found = LLVMGetInstructionParent(value) == block;
    for (unsigned i = 0; !found && i < LLVMCountIncoming(value); i++)
        found = starts_in(LLVMGetIncomingValue(value, i), block, depth - 1);
    return found;
}

/* A vector loop counts from a constant. Only a remainder takes all its starting values from a join. */
static bool resumes_at(struct loop *loop, LLVMBasicBlockRef join)
{
    bool resumes = false;
    FOR_INSTRUCTIONS (phi, loop_shape(loop).header)
        for (unsigned i = 0; ir_opcode(phi) == LLVMPHI && i < LLVMCountIncoming(phi); i++) {
            LLVMValueRef start = LLVMGetIncomingValue(phi, i);
            if (loop_holds(loop, LLVMGetIncomingBlock(phi, i)))
                continue;
            if (LLVMIsConstant(start))
                return false;
            resumes |= starts_in(start, join, PROLOGUE_DEPTH);
        }
    return resumes;
}

static bool leads_to_vector_loop(struct flow *flow, LLVMBasicBlockRef way, struct loop *remainder)
{
    size_t count;
    struct loop **loops = flow_loops(flow, &count);
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        struct loop_shape shape = loop_shape(loops[i]);
        if (loops[i] == remainder || !flow_dominates(flow, way, shape.header))
            continue;
        if (!loop_hint(loops[i], HINT_VECTORIZED) || shape.parent != loop_shape(remainder).parent)
            return false;
        found = true;
    }
    return found;
}

/* Then the remainder's own vector code lies after `join`, and whatever comes before is another loop. */
static bool has_vectors_between(struct flow *flow, LLVMBasicBlockRef join, LLVMBasicBlockRef header)
{
    size_t count;
    for (LLVMBasicBlockRef *block = flow_blocks(flow, &count); *block != header; block++)
        if (flow_dominates(flow, join, *block))
            FOR_INSTRUCTIONS (instruction, *block)
                if (ir_kind(instruction) == LLVMVectorTypeKind ||
                    (ir_opcode(instruction) == LLVMStore &&
                     ir_kind(LLVMGetOperand(instruction, 0)) == LLVMVectorTypeKind))
                    return true;
    return false;
}

static bool bypass_vector_loop(struct flow *flow, struct loop *remainder)
{
    LLVMBasicBlockRef join = loop_shape(remainder).header;
    for (unsigned depth = 0; depth < PROLOGUE_DEPTH && (join = flow_dominator(flow, join)); depth++) {
        LLVMBasicBlockRef check = flow_dominator(flow, join);
        LLVMValueRef branch = check ? LLVMGetBasicBlockTerminator(check) : NULL;
        if (!branch || ir_opcode(branch) != LLVMBr || !LLVMIsConditional(branch) ||
            !resumes_at(remainder, join) || has_vectors_between(flow, join, loop_shape(remainder).header))
            continue;
        for (unsigned side = 0; side < 2; side++) {
            LLVMBasicBlockRef other = LLVMGetSuccessor(branch, !side);
            if (LLVMGetSuccessor(branch, side) == join && flow_dominator(flow, other) == check &&
                leads_to_vector_loop(flow, other, remainder)) {
                LLVMSetCondition(branch, LLVMConstInt(bit_type, side == 0, false));
                return true;
            }
        }
    }
    return false;
}

void devectorize(LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    size_t count;
    struct loop **loops = flow_loops(flow, &count);
    LIST(struct loop *) remainders = {0};
    for (size_t i = 0; i < count; i++)
        if (loop_hint(loops[i], HINT_VECTORIZED) && bypass_vector_loop(flow, loops[i]))
            LIST_ADD(remainders, loops[i]);
    FOR_LIST (remainder, remainders)
        loop_clear_hints(*remainder);
    free(remainders.items);
    flow_close(flow);
}
