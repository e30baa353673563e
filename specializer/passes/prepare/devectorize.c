#include "specializer/passes/prepare/devectorize.h"

#include "common/base/options.h"
#include "common/ir/slice.h"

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

/* What a loop does, in terms that vectorizing leaves alone. */
struct sketch {
    struct value_map origins[2]; /* of its loads, and of its stores */
    struct value_map bound;      /* what its exit compares with */
    uint64_t operations;         /* a bit for each dear or floating-point opcode */
    bool has_vectors, carries_floats;
};

static void add_to_sketch(struct sketch *sketch, struct flow *flow, struct loop *loop)
{
    FOR_NEST (instruction, loop) {
        LLVMOpcode opcode = ir_opcode(instruction);
        if (is_plain_access(instruction) && access_origin(instruction))
            map_set(&sketch->origins[opcode == LLVMStore], access_origin(instruction), 1);
        if (opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul || opcode == LLVMFDiv ||
            is_division(instruction))
            sketch->operations |= 1ULL << opcode;
        sketch->has_vectors |=
            ir_kind(instruction) == LLVMVectorTypeKind ||
            (opcode == LLVMStore && ir_kind(LLVMGetOperand(instruction, 0)) == LLVMVectorTypeKind);
        sketch->carries_floats |= opcode == LLVMPHI && LLVMCanValueUseFastMathFlags(instruction);
        if (instruction == exit_condition(flow, LLVMGetInstructionParent(instruction)))
            for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
                LLVMValueRef side = LLVMGetOperand(instruction, i);
                if (!LLVMIsAInstruction(side) || !loop_holds(loop, LLVMGetInstructionParent(side)))
                    slice_add(&sketch->bound, side, false);
            }
    }
}

static bool is_within(const struct value_map *part, const struct value_map *whole, bool only_leaves)
{
    for (size_t i = 0; i < part->capacity; i++) {
        LLVMValueRef value = (LLVMValueRef)part->entries[i].key;
        if (value && (!only_leaves || source_count(value) < 0 || ir_opcode(value) == LLVMPHI) &&
            map_get(whole, value) == 0)
            return false;
    }
    return true;
}

/* The precondition for skipping a vector loop: the remainder does the same work, towards the same end. A loop
   of the program's own that comes before a vectorized one has another end, or a remainder of its own. Floats
   that are carried along may have been taken in another order. */
static bool is_twin(struct flow *flow, struct loop *loop, struct loop *remainder)
{
    struct sketch sketches[2] = {0}, *vector = sketches, *scalar = sketches + 1;
    add_to_sketch(vector, flow, loop);
    add_to_sketch(scalar, flow, remainder);
    bool is_twin =
        loop_hint(loop, HINT_VECTORIZED) && loop_shape(loop).parent == loop_shape(remainder).parent &&
        (!vector->carries_floats || options.fast_math) && !(vector->operations & ~scalar->operations) &&
        is_within(&scalar->bound, &vector->bound, true) &&
        (scalar->bound.count || !vector->bound.count || !loop_most_trips(flow, remainder) ||
         loop_most_trips(flow, remainder) > INT16_MAX);
    for (unsigned stores = 0; stores < 2; stores++)
        is_twin &= is_within(&vector->origins[stores], &scalar->origins[stores], false);
    /* Only a vector loop counts from a constant. */
    bool counts = false;
    FOR_INSTRUCTIONS (phi, loop_shape(loop).header)
        for (unsigned i = 0; ir_opcode(phi) == LLVMPHI && i < LLVMCountIncoming(phi); i++)
            counts |= LLVMIsConstant(LLVMGetIncomingValue(phi, i));
    is_twin &= vector->has_vectors || counts;
    for (struct sketch *sketch = sketches; sketch < sketches + 2; sketch++) {
        map_clear(&sketch->origins[0]);
        map_clear(&sketch->origins[1]);
        map_clear(&sketch->bound);
    }
    return is_twin;
}

/* Whether the way holds twins of the remainder, and nothing else that has an effect without vectors. */
static bool leads_to_twins(struct flow *flow, LLVMBasicBlockRef way, struct loop *remainder)
{
    bool found = false;
    size_t count;
    LLVMBasicBlockRef *blocks = flow_blocks(flow, &count);
    for (size_t i = 0; i < count; i++) {
        struct loop *loop = flow_loop_of(flow, blocks[i]);
        if (!flow_dominates(flow, way, blocks[i]))
            continue;
        if (loop != loop_shape(remainder).parent) {
            if (!loop || (loop_shape(loop).header == blocks[i] && !is_twin(flow, loop, remainder)))
                return false;
            found = true;
            continue;
        }
        FOR_INSTRUCTIONS (instruction, blocks[i])
            if (bridge_may_write(instruction) && !ir_calls(instruction, "llvm.") &&
                !(ir_opcode(instruction) == LLVMStore &&
                  ir_kind(LLVMGetOperand(instruction, 0)) == LLVMVectorTypeKind))
                return false;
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
                leads_to_twins(flow, other, remainder)) {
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
