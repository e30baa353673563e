#include "specializer/passes/loops/unroll.h"

#include "common/ir/slice.h"
#include "specializer/passes/gate/disjoint.h"
#include "specializer/passes/gate/guards.h"
#include "specializer/passes/prepare/floats.h"

#include <stdlib.h>

/* Where unrolling lets most of the body fold away, far more of it is allowed. */
enum {
    FOLDING_TRIPS = 256,
    FOLDING_SIZE = 24000,
    PEEL_TRIPS = 5,
    TRIANGLE_TRIPS = 16,
    VECTOR_TRIPS = 8,
    FEW_TRIPS = 32
};

struct body {
    size_t size;
    bool walks_table, calls, uses_stack;
};

size_t loop_size(struct loop *loop)
{
    struct loop_shape shape = loop_shape(loop);
    size_t size = 0;
    for (size_t i = 0; i < shape.block_count; i++)
        FOR_INSTRUCTIONS (instruction, shape.blocks[i])
            size += ir_opcode(instruction) != LLVMPHI && ir_opcode(instruction) != LLVMGetElementPtr &&
                    !ir_calls(instruction, EXPECT);
    return size;
}

bool loop_suits_vectorizer(struct flow *flow, struct loop *loop)
{
    unsigned trips = loop_trips(flow, loop) ? loop_trips(flow, loop) : loop_hint(loop, HINT_TRIPS);
    bool suits = !trips || trips >= FEW_TRIPS;
    FOR_NEST (access, loop)
        suits = suits && !(is_plain_access(access) &&
                           (uint64_t)llabs(scev_step(flow, scev_of(flow, access_pointer(access)), loop)) >
                               SHORT_RECORD * access_size(access));
    return suits;
}

static struct body inspect(struct flow *flow, struct loop *loop)
{
    struct loop_shape shape = loop_shape(loop);
    struct body body = {.size = loop_size(loop)};
    for (size_t i = 0; i < shape.block_count; i++)
        FOR_INSTRUCTIONS (instruction, shape.blocks[i]) {
            if (ir_calls(instruction, EXPECT))
                body.walks_table |= !LLVMIsConstant(LLVMGetOperand(instruction, 1)) &&
                                    flow_loop_of(flow, shape.blocks[i]) == loop;
            LLVMValueRef origin = is_plain_access(instruction) ? access_origin(instruction) : NULL;
            body.uses_stack |= origin && ir_opcode(origin) == LLVMAlloca;
            body.calls |= ir_is_call(instruction) && !ir_calls(instruction, "llvm.") &&
                          !ir_calls(instruction, "autojit.") && shape.latch &&
                          flow_dominates(flow, shape.blocks[i], shape.latch);
        }
    return body;
}

/* Whether the loop's length follows from the counters of the loops around it. */
static bool is_closed(struct flow *flow, struct loop *loop)
{
    struct loop_shape shape = loop_shape(loop);
    struct value_map nothing = {0};
    for (size_t i = 0; i < shape.block_count; i++) {
        LLVMValueRef condition = exit_condition(flow, shape.blocks[i]);
        if (condition && !follows_from(condition, NULL, &nothing))
            return false;
    }
    return true;
}

/* Whether its inner loops are short, and will have constant counts once it is unrolled itself. */
static bool is_triangular(struct flow *flow, struct loop *outer)
{
    struct loop_shape shape = loop_shape(outer);
    bool varies = false;
    for (size_t i = 0; i < shape.block_count; i++) {
        struct loop *inner = flow_loop_of(flow, shape.blocks[i]);
        if (inner == outer || loop_shape(inner).header != shape.blocks[i] || loop_hint(inner, HINT_COLD))
            continue;
        if (!is_closed(flow, inner) || loop_hint(inner, HINT_TRIPS) > TRIANGLE_TRIPS)
            return false;
        varies |= !loop_trips(flow, inner);
    }
    return varies;
}

static bool may_overlap(struct flow *flow, LLVMValueRef store, LLVMValueRef access)
{
    LLVMValueRef bases[2];
    int64_t distance;
    const struct scev *first = scev_of_pointer(flow, LLVMGetOperand(store, 1), &bases[0]);
    const struct scev *second = scev_of_pointer(flow, access_pointer(access), &bases[1]);
    if (!first || !second || !flow_may_clobber(flow, store, access))
        return false;
    return bases[0] == bases[1] ? !scev_distance(flow, first, second, &distance)
                                : !is_separated(store) || !is_separated(access);
}

/* The loop vectorizer can check for overlap at run time. Once the loop is unrolled, nothing can. */
static bool may_overlap_itself(struct flow *flow, struct loop *loop)
{
    LLVMBasicBlockRef block = loop_shape(loop).header;
    FOR_INSTRUCTIONS (store, block)
        FOR_INSTRUCTIONS (access, block) {
            if (ir_opcode(store) != LLVMStore || loop_shape(loop).block_count > 2)
                break;
            if (is_plain_access(access) && may_overlap(flow, store, access))
                return true;
        }
    return false;
}

/* Once it is unrolled, LLVM shuffles the terms of such a sum, and they no longer line up in vectors. */
static bool sums_freely(struct loop *loop)
{
    bool sums = false;
    FOR_PHIS (phi, loop_shape(loop).header)
        sums |= floats_may_regroup(phi_from(phi, loop_shape(loop).latch));
    return sums;
}

struct step {
    struct loop *peeled, *unrolled;
    unsigned peels, trips;
};

static struct step choose(struct flow *flow, struct loop *loop, struct unroll_limits limits, size_t *size)
{
    struct loop_shape shape = loop_shape(loop);
    struct body body = inspect(flow, loop);
    unsigned trips = loop_trips(flow, loop), seen = loop_hint(loop, HINT_TRIPS);
    if (loop_hint(loop, HINT_COLD))
        return (struct step){0};
    if (body.walks_table) {
        unsigned count = trips ? trips : seen;
        if (!count || count > MAX_TABLE_ENTRIES || count * body.size > FOLDING_SIZE)
            return (struct step){0};
        return trips ? (struct step){.unrolled = loop, .trips = trips}
                     : (struct step){.peeled = loop, .peels = seen};
    }
    if (body.calls || (!shape.innermost && !is_triangular(flow, loop)))
        return (struct step){0};
    if (!trips && shape.innermost && seen && seen <= PEEL_TRIPS && shape.parent && is_closed(flow, loop)) {
        unsigned outer = loop_trips(flow, shape.parent);
        if (outer && outer <= FOLDING_TRIPS && limits.trips > PEEL_TRIPS &&
            outer * (inspect(flow, shape.parent).size + seen * body.size) <= FOLDING_SIZE)
            return (struct step){loop, shape.parent, seen, outer};
    }
    if (!trips && shape.innermost && loop_most_trips(flow, loop) <= 8)
        trips = loop_most_trips(flow, loop);
    size_t unrolled = trips * body.size;
    if (!trips || trips > limits.trips ||
        unrolled > (body.uses_stack ? limits.stack_loop_size : limits.loop_size) ||
        *size + unrolled > limits.function_size)
        return (struct step){0};
    if (trips >= VECTOR_TRIPS && shape.innermost && !body.uses_stack &&
        (sums_freely(loop) || may_overlap_itself(flow, loop)))
        return (struct step){0};
    *size += unrolled - body.size;
    return (struct step){.unrolled = loop, .trips = trips};
}

bool unroll_layer(LLVMValueRef function, struct unroll_limits limits)
{
    struct flow *flow = flow_open(function);
    size_t count, size = ir_size(function);
    struct loop **loops = flow_loops(flow, &count);
    struct value_map touched = {0};
    LIST(struct step) steps = {0};
    for (size_t i = count; i-- > 0;) {
        struct step step =
            map_get(&touched, loops[i]) != 0 ? (struct step){0} : choose(flow, loops[i], limits, &size);
        if (step.unrolled != loops[i] && map_get(&touched, step.unrolled) != 0)
            continue;
        if (step.peeled || step.unrolled)
            LIST_ADD(steps, step);
        for (struct loop *loop = loops[i]; loop && (step.peeled || step.unrolled);
             loop = loop_shape(loop).parent)
            map_set(&touched, loop, 1);
    }
    /* A parent that goes with one child takes its other children along, so they come first. */
    bool changed = false;
    for (unsigned pass = 0; pass < 2; pass++)
        FOR_LIST (step, steps) {
            if ((step->peeled && step->unrolled) != pass)
                continue;
            if (step->peeled) {
                changed |= loop_peel(flow, step->peeled, step->peels);
                loop_set_hint(step->peeled, HINT_COLD, 1);
            }
            if (step->unrolled)
                changed |= loop_unroll(flow, step->unrolled, step->trips);
        }
    free(steps.items);
    map_clear(&touched);
    flow_close(flow);
    return changed;
}
