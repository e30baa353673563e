#include "specializer/passes/loops/updates.h"

#include "common/ir/slice.h"
#include "common/ir/vector.h"
#include "specializer/model/hints.h"
#include "specializer/passes/loops/unroll.h"
#include "specializer/passes/prepare/floats.h"
#include "targets/x86_64/machine.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_COUNT = 3, MOST_COUNT = 6, LEAST_INNER_TRIPS = 8, LARGEST_BODY = 24, MOST_ROUNDS = 8 };

/* The nearest loop around the store's own that comes back to the same elements, each once; or NULL. */
static struct loop *find_repeater(struct flow *flow, LLVMValueRef store)
{
    const struct scev *address = scev_of(flow, access_pointer(store));
    double extent = (double)access_size(store);
    for (struct loop *loop = flow_loop_of(flow, LLVMGetInstructionParent(store)); loop_shape(loop).parent;
         loop = loop_shape(loop).parent) {
        double step = (double)llabs(scev_step(flow, address, loop));
        if (step < extent)
            return NULL;
        address = scev_shape(flow, address).operands[0];
        if (scev_is_invariant(flow, address, loop_shape(loop).parent))
            return loop_shape(loop).parent;
        extent = loop_trips(flow, loop) ? step * loop_trips(flow, loop) : INFINITY;
    }
    return NULL;
}

static bool reads_own(struct flow *flow, LLVMValueRef load, LLVMValueRef store)
{
    return ir_opcode(load) == LLVMLoad && LLVMTypeOf(load) == LLVMTypeOf(LLVMGetOperand(store, 0)) &&
           LLVMGetInstructionParent(load) == LLVMGetInstructionParent(store) &&
           bridge_comes_before(load, store) &&
           scev_of(flow, access_pointer(load)) == scev_of(flow, access_pointer(store));
}

/* It counts, and within the outer loop it does so alike each time. */
static bool is_counter(struct flow *flow, LLVMValueRef phi, struct loop *outer)
{
    struct loop *loop = flow_loop_of(flow, LLVMGetInstructionParent(phi));
    const struct scev *walk =
        is_word_sized(phi) || ir_kind(phi) == LLVMPointerTypeKind ? scev_of(flow, phi) : NULL;
    const struct scev *backedges = loop_is_simplified(loop) ? scev_exact_backedges(flow, loop) : NULL;
    return walk && backedges && loop_shape(loop).header == LLVMGetInstructionParent(phi) &&
           scev_step(flow, walk, loop) &&
           scev_is_invariant(flow, scev_shape(flow, walk).operands[0], outer) &&
           scev_is_invariant(flow, backedges, outer);
}

/* The one call of the math library that each iteration makes at its own level, or NULL. Its copies keep their
   order, so errno ends up as it would have; and no access of floats can be to errno. */
static LLVMValueRef find_factor(struct flow *flow, struct loop *outer)
{
    LLVMValueRef factor = NULL;
    FOR_NEST (instruction, outer) {
        if (is_plain_access(instruction) &&
            is_word_sized(ir_opcode(instruction) == LLVMStore ? LLVMGetOperand(instruction, 0) : instruction))
            return NULL;
        if (floats_errno_values(instruction) &&
            flow_loop_of(flow, LLVMGetInstructionParent(instruction)) == outer)
            factor = instruction;
    }
    return factor;
}

static bool can_jam(struct flow *flow, LLVMValueRef store, struct loop *outer)
{
    LLVMValueRef factor = find_factor(flow, outer);
    bool can =
        !factor || flow_dominates(flow, LLVMGetInstructionParent(factor), LLVMGetInstructionParent(store));
    FOR_NEST (instruction, outer) {
        LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
        LLVMOpcode opcode = ir_opcode(instruction);
        FOR_USES (use, instruction)
            can &= loop_holds(outer, LLVMGetInstructionParent(LLVMGetUser(use)));
        if (opcode == LLVMPHI)
            can = can && is_counter(flow, instruction, outer);
        else if (opcode == LLVMBr)
            can = can &&
                  (!LLVMIsConditional(instruction) || loop_shape(flow_loop_of(flow, block)).latch == block);
        else if (opcode == LLVMLoad)
            can = can && is_plain_access(instruction) &&
                  (reads_own(flow, instruction, store) ||
                   !vector_may_meet(flow, outer, store, access_pointer(store), instruction,
                                    access_pointer(instruction)));
        else
            can =
                can && (instruction == store || instruction == factor || bridge_is_speculatable(instruction));
    }
    return can;
}

struct jam {
    struct flow *flow;
    struct loop *outer;
    LLVMValueRef store, element; /* the latter as the earlier iterations have left it */
    unsigned ahead;              /* iterations of the outer loop */
    struct value_map copies;
};

static LLVMValueRef emit_advanced(LLVMBuilderRef builder, const struct jam *jam, LLVMValueRef phi)
{
    LLVMValueRef distance = word(jam->ahead * scev_step(jam->flow, scev_of(jam->flow, phi), jam->outer));
    return is_word_sized(phi)
               ? LLVMBuildAdd(builder, phi, LLVMBuildTruncOrBitCast(builder, distance, LLVMTypeOf(phi), ""),
                              "")
               : LLVMBuildGEP2(builder, byte_type, phi, &distance, 1, "");
}

/* What the value will be in a later iteration of the outer loop. */
static LLVMValueRef emit_later(LLVMBuilderRef builder, struct jam *jam, LLVMValueRef value)
{
    LLVMValueRef copy = map_get_pointer(&jam->copies, value);
    if (copy || !LLVMIsAInstruction(value) || !loop_holds(jam->outer, LLVMGetInstructionParent(value)))
        return copy ? copy : value;
    if (ir_opcode(value) == LLVMPHI) {
        copy = LLVMGetInstructionParent(value) == loop_shape(jam->outer).header
                   ? emit_advanced(builder, jam, value)
                   : value;
    } else if (reads_own(jam->flow, value, jam->store)) {
        copy = jam->element;
    } else {
        copy = LLVMInstructionClone(value);
        for (int i = 0; i < LLVMGetNumOperands(copy); i++)
            LLVMSetOperand(copy, i, emit_later(builder, jam, LLVMGetOperand(copy, i)));
        LLVMInsertIntoBuilder(builder, copy);
    }
    map_set_pointer(&jam->copies, value, copy);
    return copy;
}

static void apply(struct jam jam, unsigned count, unsigned rounds)
{
    BUILDER(builder);
    struct loop_shape shape = loop_shape(jam.outer);
    LLVMValueRef first = jam.element = LLVMGetOperand(jam.store, 0),
                 branch = LLVMGetBasicBlockTerminator(shape.latch);
    LLVMValueRef factor = find_factor(jam.flow, jam.outer),
                 after_factor = factor ? LLVMGetNextInstruction(factor) : NULL;
    for (jam.ahead = 1; jam.ahead < count; jam.ahead++) {
        if (factor) {
            emit_before(builder, after_factor);
            emit_later(builder, &jam, factor);
        }
        emit_before(builder, jam.store);
        jam.element = emit_later(builder, &jam, first);
        map_clear(&jam.copies);
    }
    LLVMSetOperand(jam.store, 0, jam.element);
    emit_before(builder, branch);
    FOR_PHIS (phi, shape.header)
        LLVMSetOperand(phi, LLVMGetIncomingBlock(phi, 1) == shape.latch, emit_advanced(builder, &jam, phi));
    emit_before(builder, LLVMGetFirstInstruction(shape.header));
    LLVMValueRef done = LLVMBuildPhi(builder, word_type, "");
    emit_before(builder, branch);
    LLVMValueRef steps[] = {word(0), LLVMBuildAdd(builder, done, word(1), "")};
    LLVMAddIncoming(done, steps, (LLVMBasicBlockRef[]){shape.preheader, shape.latch}, COUNT_OF(steps));
    LLVMSetCondition(
        branch, LLVMBuildICmp(builder, LLVMGetSuccessor(branch, 0) == shape.header ? LLVMIntNE : LLVMIntEQ,
                              steps[1], word(rounds), ""));
}

/* The count that leaves the fewest iterations over. */
static unsigned choose_count(unsigned trips)
{
    unsigned best = LEAST_COUNT;
    for (unsigned count = LEAST_COUNT + 1; count <= MOST_COUNT; count++)
        best = trips % count <= trips % best ? count : best;
    return best;
}

static bool jam_next(LLVMValueRef function, const struct finishing *how)
{
    struct flow *flow = flow_open(function);
    bool changed = false;
    FOR_LOOPS (loop, flow) {
        if (loop_shape(loop).block_count > 1 || loop_hint(loop, HINT_COLD) || loop_hint(loop, HINT_MINOR) ||
            loop_hint(loop, HINT_VECTORIZED) || loop_hint(loop, HINT_MEAN) < LEAST_INNER_TRIPS ||
            loop_size(loop) > LARGEST_BODY)
            continue;
        LLVMValueRef store = NULL;
        FOR_NEST (instruction, loop)
            store = ir_opcode(instruction) == LLVMStore && is_plain_access(instruction) ? instruction : store;
        struct loop *outer = store ? find_repeater(flow, store) : NULL;
        unsigned trips = outer ? loop_trips(flow, outer) : 0, count = choose_count(trips);
        if (trips < LEAST_COUNT || loop_hint(outer, HINT_LANED) || !loop_is_simplified(outer) ||
            !can_jam(flow, store, outer))
            continue;
        /* What is left over goes first; the loop is then found again. */
        if (trips % count) {
            changed = loop_peel(flow, outer, trips % count);
            break;
        }
        finishing_note(how, outer, true, "%u iterations are jammed, to update each element once", count);
        loop_set_hint(outer, HINT_LANED, 1);
        apply((struct jam){.flow = flow, .outer = outer, .store = store}, count, trips / count);
        changed = true;
        break;
    }
    flow_close(flow);
    return changed;
}

void updates_jam(LLVMValueRef function, const struct finishing *how)
{
    for (unsigned i = 0; i < MOST_ROUNDS && jam_next(function, how); i++)
        run_passes(function, "instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm<allowspeculation>),"
                             "loop(indvars),adce,loop-simplify");
}
