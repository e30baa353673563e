#include "specializer/passes/lanes/cost.h"

#include "common/ir/vector.h"
#include "specializer/passes/lanes/carried.h"
#include "specializer/passes/lanes/spread.h"
#include "specializer/passes/loops/transpose.h"
#include "specializer/passes/loops/unroll.h"
#include "specializer/passes/prepare/floats.h"
#include "targets/x86_64/levels.h"

#include <math.h>

enum { CACHE_LINE = 64, LARGEST_CODE = 3000, WINDOW = 100, LEAST_VECTOR_TRIPS = 8, TILE_HEIGHT = 4 };

/* Cycles, on a recent out-of-order core. */
static const double SCALAR_OP = 0.3, VECTOR_OP = 0.4, DIVISION = 4.5, FAR_LINE = 1.5, MISPREDICTION = 14,
                    GATHERED = 0.8, SPILL = 0.7, ENTRY = 4, SYSTEM_CALLS = 1500;

static double trips_of(struct loop *loop)
{
    return loop_hint(loop, HINT_COLD) ? 0 : MAX(loop_hint(loop, HINT_MEAN), 1);
}

static bool is_dear(LLVMValueRef instruction)
{
    return ir_opcode(instruction) == LLVMFDiv || nest_is_root(instruction) ||
           ir_calls(instruction, "llvm.sqrt.") ||
           (is_division(instruction) && !LLVMIsConstant(LLVMGetOperand(instruction, 1)));
}

static bool is_free(LLVMValueRef instruction)
{
    LLVMOpcode opcode = ir_opcode(instruction);
    return opcode == LLVMPHI || opcode == LLVMGetElementPtr || opcode == LLVMTrunc || opcode == LLVMFreeze ||
           nest_ignores(instruction) || ir_calls(instruction, "autojit.");
}

/* Other intrinsics become calls of the library, one for each lane. */
static bool is_instruction(LLVMValueRef call)
{
    static const char *const dear[] = {"llvm.sin", "llvm.cos",  "llvm.tan",  "llvm.exp", "llvm.log",
                                       "llvm.pow", "llvm.asin", "llvm.acos", "llvm.atan"};
    for (size_t i = 0; i < COUNT_OF(dear); i++)
        if (ir_calls(call, dear[i]))
            return false;
    return ir_calls(call, "llvm.") || ir_calls(call, "autojit.");
}

static double latency_of(LLVMValueRef instruction)
{
    LLVMOpcode opcode = ir_opcode(instruction);
    bool is_long = opcode == LLVMMul || opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul ||
                   ir_calls(instruction, "llvm.fma") || is_division(instruction);
    return is_dear(instruction) ? 15 : opcode == LLVMLoad ? 5 : is_long ? 3.5 : is_free(instruction) ? 0 : 1;
}

/* The bytes by which the access moves in each iteration of its own loop: a line where that is unknown, 0 if
 * it jumps about. */
static int64_t step_of(struct flow *flow, LLVMValueRef access, bool *jumps)
{
    struct loop *loop = flow_loop_of(flow, LLVMGetInstructionParent(access));
    const struct scev *address = scev_of(flow, access_pointer(access));
    struct scev_shape shape = scev_shape(flow, address);
    *jumps = !scev_is_invariant(flow, address, loop) && (shape.kind != SCEV_ADDREC || shape.loop != loop);
    if (*jumps || shape.loop != loop)
        return 0;
    struct scev_shape step = scev_shape(flow, shape.operands[1]);
    return step.least == step.most ? llabs(step.least) : CACHE_LINE;
}

bool cost_has_unbounded_overlap(struct flow *flow, struct loop *loop)
{
    FOR_NEST (access, loop) {
        bool jumps = false;
        if (is_plain_access(access))
            step_of(flow, access, &jumps);
        FOR_NEST (other, loop)
            if (jumps && is_plain_access(other) &&
                (ir_opcode(access) == LLVMStore || ir_opcode(other) == LLVMStore) &&
                vector_may_meet(flow, loop, access, access_pointer(access), other, access_pointer(other)))
                return true;
    }
    return false;
}

/* Such accesses can be packed into one. */
static bool has_neighbour_in_block(struct flow *flow, LLVMValueRef access)
{
    const struct scev *address = scev_of(flow, access_pointer(access));
    int64_t distance;
    FOR_INSTRUCTIONS (other, LLVMGetInstructionParent(access))
        if (ir_opcode(other) == ir_opcode(access) &&
            scev_distance(flow, address, scev_of(flow, access_pointer(other)), &distance) &&
            (uint64_t)llabs(distance) == access_size(access))
            return true;
    return false;
}

/* Neighbours share the cost of their line. */
static double share_of_line(struct flow *flow, LLVMValueRef access)
{
    return has_neighbour_in_block(flow, access) ? fmin((double)access_size(access) / 8, 1) : 1;
}

/* Whether the load may read what an earlier iteration of its loop has stored. */
static bool is_fed_back(struct flow *flow, struct loop *loop, LLVMValueRef load)
{
    int64_t distance;
    const struct scev *address = scev_of(flow, access_pointer(load));
    FOR_NEST (store, loop)
        if (ir_opcode(store) == LLVMStore && access_origin(store) == access_origin(load)) {
            bool is_near = scev_distance(flow, scev_of(flow, access_pointer(store)), address, &distance);
            if (!is_near || distance || scev_is_invariant(flow, address, loop))
                return true;
        }
    return false;
}

struct recurrence {
    double latency;   /* of the longest chain from one iteration to the next */
    unsigned carried; /* values that are no counters */
    bool is_ordered;  /* LLVM cannot vectorize along it */
};

static struct recurrence find_recurrence(struct flow *flow, struct loop *loop)
{
    struct recurrence found = {0};
    struct value_map depths = {0};
    FOR_PHIS (phi, loop_shape(loop).header) {
        LLVMValueRef next = phi_from(phi, loop_shape(loop).latch);
        bool is_integer = is_word_sized(phi) || ir_kind(phi) == LLVMPointerTypeKind;
        if (!next || (is_integer && scev_shape(flow, scev_of(flow, phi)).loop == loop))
            continue;
        map_set(&depths, phi, 1);
        found.carried++;
        LLVMValueRef link = phi;
        while (is_integer && link != next && LLVMGetFirstUse(link) &&
               !LLVMGetNextUse(LLVMGetFirstUse(link)) && (link == phi || ir_opcode(link) == LLVMAdd))
            link = LLVMGetUser(LLVMGetFirstUse(link));
        bool reduces = is_integer && link == next && ir_opcode(next) != LLVMSelect;
        found.is_ordered |= !reduces && ir_opcode(next) != LLVMLoad && !floats_may_regroup(next);
    }
    FOR_NEST (instruction, loop) {
        double depth = ir_opcode(instruction) == LLVMLoad && loop_shape(loop).innermost &&
                               loop_shape(loop).block_count <= 2 && is_fed_back(flow, loop, instruction)
                           ? 3
                           : 0;
        found.is_ordered |= depth > 0;
        for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
            depth = fmax(depth, map_get(&depths, LLVMGetOperand(instruction, i)));
        if (depth > 0 && map_get(&depths, instruction) == 0)
            map_set(&depths, instruction, depth + latency_of(instruction));
        if (ir_opcode(instruction) == LLVMStore && depth > 0 && !found.carried)
            found.latency = fmax(found.latency, depth);
    }
    FOR_PHIS (phi, loop_shape(loop).header)
        if (phi_from(phi, loop_shape(loop).latch))
            found.latency = fmax(found.latency, map_get(&depths, phi_from(phi, loop_shape(loop).latch)) - 1);
    map_clear(&depths);
    return found;
}

static unsigned data_bits(LLVMValueRef instruction)
{
    LLVMValueRef value = ir_opcode(instruction) == LLVMStore || LLVMIsACmpInst(instruction)
                             ? LLVMGetOperand(instruction, 0)
                             : instruction;
    return ir_kind(value) == LLVMVoidTypeKind
               ? 0
               : 8 * size_of(LLVMGetGlobalParent(function_of(instruction)), LLVMTypeOf(value));
}

/* The share of its loop's iterations that come to it, by the branches above it. */
static double chance_of(struct flow *flow, LLVMBasicBlockRef block)
{
    struct loop_shape loop = loop_shape(flow_loop_of(flow, block));
    double chance = 1;
    for (LLVMBasicBlockRef above; block != loop.header; block = above) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(above = flow_dominator(flow, block));
        bool is_only_way = !LLVMGetNextUse(LLVMGetFirstUse(LLVMBasicBlockAsValue(block)));
        for (unsigned way = 0; is_only_way && way < LLVMGetNumSuccessors(branch); way++)
            if (LLVMGetSuccessor(branch, way) == block && chance_taken(branch, way) >= 0 &&
                !exit_condition(flow, above))
                chance *= chance_taken(branch, way);
    }
    return chance;
}

/* No captured call came to it. */
static bool is_rare(struct flow *flow, LLVMBasicBlockRef block)
{
    return chance_of(flow, block) < (double)NEVER_WEIGHT / LEAST_TAKEN_WEIGHT / 16;
}

/* For one iteration, without the loops in it. */
static double cost_own(struct flow *flow, struct loop *loop, LLVMValueRef from, const struct nest *nest)
{
    struct recurrence recurrence =
        loop_shape(loop).innermost ? find_recurrence(flow, loop) : (struct recurrence){0};
    bool vectorizes = loop_shape(loop).innermost && !recurrence.is_ordered &&
                      trips_of(loop) >= LEAST_VECTOR_TRIPS && scev_max_backedges(flow, loop) && !nest &&
                      (loop_size(loop) <= SMALL_LOOP || loop_suits_vectorizer(flow, loop)) &&
                      !cost_has_unbounded_overlap(flow, loop);
    double operations = 0, dear = 0, scattered = 0, misses = 0;
    unsigned widest = 8;
    FOR_NEST (instruction, loop) {
        if (flow_loop_of(flow, LLVMGetInstructionParent(instruction)) != loop || is_free(instruction) ||
            (nest && nest_position(nest, instruction) < nest_position(nest, from)))
            continue;
        vectorizes &=
            !ir_is_call(instruction) || ir_calls(instruction, "llvm.") || ir_calls(instruction, "autojit.");
        if (is_rare(flow, LLVMGetInstructionParent(instruction)))
            continue;
        bool jumps = false;
        int64_t step = is_plain_access(instruction) ? step_of(flow, instruction, &jumps) : 0;
        operations +=
            ir_is_call(instruction) && !is_dear(instruction) && !is_instruction(instruction) ? 80 : 1;
        dear += is_dear(instruction);
        scattered += step >= CACHE_LINE && loop_shape(loop).innermost
                         ? FAR_LINE * share_of_line(flow, instruction)
                         : 0;
        int64_t size = data_bits(instruction) / 8;
        bool is_packed =
            step > size && (step <= SHORT_RECORD * size || has_neighbour_in_block(flow, instruction));
        misses += is_packed              ? GATHERED * (double)size / (step <= SHORT_RECORD * size ? 16 : 8)
                  : jumps || step > size ? GATHERED
                                         : 0;
        widest = is_plain_access(instruction) ? MAX(widest, data_bits(instruction)) : widest;
        double chance =
            ir_opcode(instruction) == LLVMBr && !exit_condition(flow, LLVMGetInstructionParent(instruction))
                ? chance_taken(instruction, 0)
                : 0;
        scattered += chance > 0 ? MISPREDICTION * fmin(chance, 1 - chance) / 2 : 0;
    }
    double throughput = fmax(operations * SCALAR_OP, dear * DIVISION),
           width = (double)clone_target()->vector_bits / widest;
    if (vectorizes)
        return fmin(throughput, 1.3 * throughput / width + misses) + scattered;
    /* The processor overlaps the chains of short loops by itself. */
    return fmax(throughput + scattered,
                recurrence.latency * fmin(1, 0.3 + trips_of(loop) * operations / WINDOW));
}

static double cost_of_children(struct flow *flow, struct loop *loop, const struct nest *nest)
{
    double cycles = 0;
    FOR_LOOPS (inner, flow)
        if (loop_shape(inner).parent == loop &&
            (!nest || nest_position(nest, loop_shape(inner).header) > nest_position(nest, nest->tail)))
            cycles += cost_as_it_is(flow, inner) * (nest && inner == nest->shared_loop ? 0.2 : 1);
    return cycles;
}

double cost_as_it_is(struct flow *flow, struct loop *loop)
{
    if (loop_hint(loop, HINT_COLD) || !loop_shape(loop).latch)
        return 0;
    double leaving =
        scev_max_backedges(flow, loop) && scev_exact_backedges(flow, loop) ? ENTRY : MISPREDICTION;
    return leaving + trips_of(loop) * (cost_own(flow, loop, NULL, NULL) + cost_of_children(flow, loop, NULL));
}

/* What one iteration of a loop takes for a group, as far as that does not depend on the form. */
struct tally_of_work {
    double runs;                 /* in a group */
    double uniform, vector_bits; /* operations, and the bits of one lane that they work on */
    double scalars, dear,
        whole; /* operations on lanes: all that are not accesses, divisions, and accesses side by side */
    double gathered, far_bytes, far_lines; /* accesses lane by lane; and those that walk down a column */
    double transposed;                     /* how much of `gathered` vectors can save */
    struct recurrence recurrence;
};

struct model {
    LIST(struct tally_of_work) loops;
    double by_bits[5]; /* the work on 8 to 128 bits */
    double size;
};

/* Whether its lane goes on to the element next to it, so that the two can be moved at once (transpose.h). */
static bool has_neighbour(const struct nest *nest, const struct lane_access *access)
{
    struct loop *loop = flow_loop_of(nest->flow, LLVMGetInstructionParent(access->instruction));
    return (loop != nest->loop && loop_shape(loop).block_count == 1 &&
            (uint64_t)llabs(scev_step(nest->flow, scev_of(nest->flow, access->pointer), loop)) ==
                access_size(access->instruction)) ||
           has_neighbour_in_block(nest->flow, access->instruction);
}

static void count_access(const struct nest *nest, struct tally_of_work *work, LLVMValueRef instruction,
                         bool is_masked)
{
    const struct lane_access *access = memory_access(nest, instruction, ir_opcode(instruction) == LLVMStore);
    int64_t stride, size = data_bits(instruction) / 8;
    bool jumps;
    bool is_far = !access->scratches &&
                  loop_shape(flow_loop_of(nest->flow, LLVMGetInstructionParent(instruction))).innermost &&
                  step_of(nest->flow, instruction, &jumps) >= CACHE_LINE;
    work->uniform += access->is_bounded ? 0 : 2;
    if (access->scratches ? access->spread == SPREAD_UNIFORM
                          : access->spread == SPREAD_LINEAR &&
                                nest_is_constant(nest, access->stride, &stride) && llabs(stride) == size) {
        work->whole += !access->writes ? 1 : is_masked && !access->scratches ? 10 : 2;
        work->far_bytes += is_far ? (double)size : 0;
    } else if (access->spread == SPREAD_UNIFORM) {
        work->uniform += 1 + (is_far ? FAR_LINE / SCALAR_OP : 0);
    } else {
        double each = (access->spread == SPREAD_LINEAR ? 1 : 1.5) + access->writes + (is_masked ? 1.5 : 0);
        work->gathered += each;
        work->transposed += is_masked || !has_neighbour(nest, access)
                                ? 0
                                : each * (1 - 1.2 / transpose_length(MIN(size, 8), MAX_LANES));
        work->far_lines += is_far ? share_of_line(nest->flow, instruction) : 0;
    }
}

static unsigned count_seen_ways(struct flow *flow, LLVMValueRef phi)
{
    unsigned ways = 0;
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
        ways += !is_rare(flow, LLVMGetIncomingBlock(phi, i));
    return ways;
}

static void count_work(const struct nest *nest, struct model *model, struct loop *loop, double runs)
{
    struct tally_of_work work = {.runs = runs,
                                 .recurrence = loop_shape(loop).innermost && loop != nest->loop
                                                   ? find_recurrence(nest->flow, loop)
                                                   : (struct recurrence){0}};
    bool is_shared = loop == nest->shared_loop,
         is_parted = map_get(&nest->parted, loop_shape(loop).header) != 0;
    bool starts_together =
        is_shared || (loop_shape(loop).block_count == 1 && scev_exact_backedges(nest->flow, loop));
    /* Its lanes end close together, so most iterations need no mask. */
    bool is_triangular = starts_together && !is_shared &&
                         spread_follows(nest, scev_exact_backedges(nest->flow, loop), nest->loop);
    FOR_NEST (instruction, loop) {
        LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
        const struct scev *stride;
        if (flow_loop_of(nest->flow, block) != loop || nest_position(nest, block) == 0 ||
            !(is_shared || nest_in_head(nest, instruction)))
            continue;
        model->size++;
        if (is_rare(nest->flow, block))
            continue;
        enum spread spread = spread_of_value(nest, instruction, block, &stride);
        bool blends = ir_opcode(instruction) == LLVMPHI && block != loop_shape(loop).header &&
                      count_seen_ways(nest->flow, instruction) > 1;
        if (is_plain_access(instruction)) {
            count_access(nest, &work, instruction,
                         nest_is_masked(nest, instruction) &&
                             !(is_parted && starts_together && is_triangular));
        } else if (spread != SPREAD_VARYING || (is_free(instruction) && !blends)) {
            work.uniform += spread == SPREAD_UNIFORM && !is_free(instruction);
        } else if (ir_opcode(instruction) == LLVMBr || exit_condition(nest->flow, block) == instruction) {
            work.scalars += is_parted && starts_together ? 0 : nest_choice(nest, block) ? 2 : 0;
        } else {
            unsigned bits = MIN(MAX(data_bits(instruction), 8), 128);
            bool is_lanewise = is_division(instruction) && !LLVMIsConstant(LLVMGetOperand(instruction, 1));
            double weight = ir_opcode(instruction) == LLVMMul && bits == 64 ? 4
                            : is_division(instruction)                      ? 5
                                                                            : 1;
            work.gathered +=
                is_lanewise                                                                        ? 8
                : ir_is_call(instruction) && !is_dear(instruction) && !is_instruction(instruction) ? 34
                                                                                                   : 0;
            work.dear += is_dear(instruction) && !is_lanewise;
            work.scalars += weight;
            work.vector_bits += weight * bits;
            model->by_bits[MIN(__builtin_clz(8) - __builtin_clz(bits), 4)] +=
                runs * (LLVMCanValueUseFastMathFlags(instruction) ? 2 : 1);
        }
    }
    LIST_ADD(model->loops, work);
    FOR_LOOPS (inner, nest->flow)
        if (loop_shape(inner).parent == loop && nest_position(nest, loop_shape(inner).header) > 0 &&
            (inner == nest->shared_loop ||
             nest_in_head(nest, LLVMGetFirstInstruction(loop_shape(inner).header)))) {
            /* A group goes on until its slowest lane has finished. */
            bool straggles =
                map_get(&nest->parted, loop_shape(inner).header) != 0 && inner != nest->shared_loop;
            count_work(nest, model, inner,
                       runs * (straggles ? fmin(1.3 * trips_of(inner), loop_hint(inner, HINT_TRIPS))
                                         : trips_of(inner)));
        }
}

static double cost_of_group(const struct model *model, struct lane_form form)
{
    double cycles = 3 * ENTRY, lanes = form.width * form.parts,
           registers = clone_target()->level == LEVEL_V4 && form.width > 1 ? 28 : 13;
    FOR_LIST (work, model->loops) {
        double vectors =
            form.width == 1
                ? work->scalars * SCALAR_OP
                : fmax(work->scalars, work->vector_bits * form.width / clone_target()->vector_bits) *
                      VECTOR_OP;
        double own =
            work->uniform * SCALAR_OP +
            form.parts * (fmax(vectors, work->dear * DIVISION) + work->whole * SCALAR_OP) +
            lanes * (form.width == 1 ? work->gathered * 0.4 : (work->gathered - work->transposed) * GATHERED);
        own += FAR_LINE * (work->far_lines * lanes +
                           (work->far_bytes > 0 ? work->far_bytes * lanes / CACHE_LINE + 2 : 0));
        /* Beyond the registers, values go through the stack. So do addresses that are not at fixed distances.
         */
        own *= work->gathered * lanes > 24 ? 1.15 : 1;
        own += SPILL * fmax(form.parts * (work->recurrence.carried + 0.4) - registers, 0);
        cycles += work->runs * fmax(own, work->recurrence.latency * 1.2);
    }
    return cycles;
}

struct lane_form cost_narrow_form(struct lane_form wide)
{
    return (struct lane_form){wide.width, wide.width == 1 ? 0 : (wide.parts + 2) / 3};
}

struct estimate cost_in_lanes(const struct nest *nest, unsigned vector_bits)
{
    static const unsigned choices[] = {1, 2, 3, 4, 6, 8};
    bool is_jammed = !vector_bits;
    struct model model = {0};
    count_work(nest, &model, nest->loop, 1);
    unsigned commonest = 3;
    for (unsigned i = 0; i < 4; i++)
        commonest = model.by_bits[i] > model.by_bits[commonest] ? i : commonest;
    double trips = trips_of(nest->loop), scalar = cost_as_it_is(nest->flow, nest->loop) / trips;
    unsigned width = is_jammed ? 1 : MIN(vector_bits >> (3 + commonest), MAX_LANES / MAX_PARTS);
    while (width > 2 && width >= 2 * trips)
        width /= 2;
    bool has_tail = nest->tail != LLVMGetBasicBlockTerminator(nest->shape.latch);
    double tail = has_tail ? 2 + cost_own(nest->flow, nest->loop, nest->tail, nest) +
                                 cost_of_children(nest->flow, nest->loop, nest)
                           : 0;
    /* The number of lanes that come to a sparse tail cannot be predicted. A new maximum soon gets rare. */
    double guessing = nest_has_sparse_tail(nest) ? MISPREDICTION : 0;
    tail *= chance_of(nest->flow, LLVMGetInstructionParent(nest->tail));
    if (!is_jammed && carried_are_picked(nest))
        tail = tail * fmin(4 * width * log(trips) / trips, 1) + 3 * VECTOR_OP / width;
    double chain = 0, asking = 0;
    FOR_LIST (access, nest->accesses)
        asking = access->is_premature ? SYSTEM_CALLS : asking;
    FOR_LIST (step, nest->chain)
        chain += is_dear(*step) ? DIVISION : is_free(*step) ? 0 : SCALAR_OP;
    if (nest->chain.count)
        tail += fmax(chain, nest->shape.innermost ? find_recurrence(nest->flow, nest->loop).latency : 0);
    double alone = nest->leaves_last * (nest->scratches.count ? 2.5 : 1),
           taken = fmax(trips - ceil(alone / 2), 1);
    struct estimate best = {{width, 0}, INFINITY};
    for (size_t i = is_jammed;
         i < COUNT_OF(choices) && (i == is_jammed || choices[i] * model.size <= LARGEST_CODE); i++) {
        struct lane_form form = {width, choices[i]}, narrow = cost_narrow_form(form);
        double lanes = width * form.parts, groups = floor(taken / lanes), rest = taken - groups * lanes;
        /* Where the length varies, the mean says nothing about what is left over. */
        if (loop_hint(nest->loop, HINT_TRIPS) != loop_hint(nest->loop, HINT_MEAN)) {
            rest = fmin(lanes / 2, taken);
            groups = (taken - rest) / lanes;
        }
        double rest_cycles =
            narrow.parts
                ? ceil(rest / (width * narrow.parts)) * 1.3 * cost_of_group(&model, narrow) + rest * tail
                : rest * scalar;
        double cycles = 2 * ENTRY + asking + alone * scalar +
                        groups * (cost_of_group(&model, form) + guessing + lanes * tail) + rest_cycles;
        if (cycles < 0.95 * best.cycles)
            best = (struct estimate){form, cycles};
    }
    free(model.loops.items);
    return best;
}

unsigned cost_tile_height(const struct nest *nest)
{
    struct loop *outer = nest->shape.parent;
    unsigned shared = 0, own = 0, carried = 1;
    FOR_LIST (access, nest->accesses) {
        struct loop *loop = flow_loop_of(nest->flow, LLVMGetInstructionParent(access->instruction));
        if (loop == nest->loop || access->spread == SPREAD_UNIFORM || !outer || !access->offset)
            continue;
        bool is_shared = !access->writes && !spread_follows(nest, access->offset, outer) &&
                         access->is_bounded &&
                         scev_is_invariant(nest->flow, scev_of(nest->flow, access->base), outer);
        shared += is_shared;
        own += !is_shared;
        carried = MAX(carried, find_recurrence(nest->flow, loop).carried);
    }
    return shared > own && carried <= 2 && !nest->scratches.count && trips_of(outer) >= 2 * TILE_HEIGHT
               ? TILE_HEIGHT / carried
               : 0;
}
