#include "specializer/passes/optimize.h"

#include "common/ir/slice.h"
#include "specializer/model/hints.h"
#include "specializer/passes/gate/widen.h"
#include "specializer/passes/lanes/lanes.h"
#include "specializer/passes/loops/compact.h"
#include "specializer/passes/loops/edges.h"
#include "specializer/passes/loops/joins.h"

#include "specializer/passes/loops/transpose.h"
#include "specializer/passes/loops/unroll.h"
#include "specializer/passes/loops/unswitch.h"
#include "specializer/passes/loops/updates.h"
#include "specializer/passes/prepare/counters.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/passes/superblocks.h"
#include "targets/x86_64/levels.h"
#include "targets/x86_64/machine.h"

#include <stdio.h>
#include <sys/param.h>

enum { MAX_LAYERS = 8 };
static const struct unroll_limits unroll_limits[] = {{16, 600, 2500, 6000}, {5, 150, 150, 4000}};

/* Vectorizing a loop with a large body and few trips takes long, and hides it from the packing of straight
 * code. */
enum { LARGE_BODY = 64, WHOLE_ROUND = 32, MANY_TRIPS = 400, HUGE_BODY = 1500, LARGE_FUNCTION = 120 };

#define COMBINE "instcombine<no-verify-fixpoint>"
/* Nothing here duplicates or merges loads through phis, which would hide them from hoist_guards(). */
#define FOLD "sroa<modify-cfg>,early-cse<memssa>,sccp,simplifycfg," COMBINE ",simplifycfg,sroa<modify-cfg>"
#define ROTATE "loop-mssa(loop-rotate,licm<allowspeculation>)"
#define LOOPS ROTATE ",loop(indvars,loop-deletion)"
#define SCALAR                                                                                              \
    "sroa<modify-cfg>,early-cse<memssa>,simplifycfg,jump-threading,correlated-propagation," COMBINE         \
    ",reassociate,"                                                                                         \
    "loop-mssa(licm<allowspeculation>,simple-loop-unswitch<no-nontrivial;trivial>),gvn,bdce,memcpyopt,dse," \
    "aggressive-instcombine,loop(indvars,loop-idiom,loop-deletion),adce,simplifycfg," COMBINE
#define TIDY                                                                                            \
    "simplifycfg<forward-switch-cond;switch-range-to-icmp;switch-to-lookup;no-keep-loops;hoist-common-" \
    "insts;sink-common-insts>"
#define LAST \
    "loop-mssa(licm<allowspeculation>),instsimplify,div-rem-pairs,simplifycfg<speculate-unpredictables>"

/* Unrolls from the inside out, running `passes` after each layer. */
static void unroll_layers(LLVMValueRef function, struct variant variant, const char *passes)
{
    for (unsigned layer = 0; layer < MAX_LAYERS; layer++) {
        if (!unroll_layer(function, unroll_limits[variant.settings[KNOB_UNROLL]]))
            break;
        run_passes(function, passes);
    }
}

void optimize_fold(LLVMValueRef function, struct variant variant)
{
    run_passes(function, FOLD "," LOOPS);
    bool changed = counters_uncut(function);
    changed |= join_stores(function);
    if (unswitch_choices(function) || changed)
        run_passes(function, FOLD "," LOOPS);
    unroll_layers(function, variant, FOLD);
}

void optimize_edges(LLVMValueRef function)
{
    run_passes(function, "loop-simplify");
    restore_casts(function);
    if (split_edges(function))
        run_passes(function, FOLD "," LOOPS);
}

#define HINT_UNROLL "llvm.loop.unroll.count"

static bool is_even_chance(double chance)
{
    return chance > 0.15 && chance < 0.85;
}

/* The vectorizer's costs know nothing of mispredictions. They are right about a store that only some lanes
 * make. */
static bool guesses_badly(struct flow *flow, struct loop *loop)
{
    struct loop_shape shape = loop_shape(loop);
    bool guesses = false, suits = shape.innermost && shape.latch;
    FOR_NEST (instruction, loop) {
        LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
        guesses |= ir_opcode(instruction) == LLVMBr && !exit_condition(flow, block) &&
                   is_even_chance(chance_taken(instruction, 0));
        suits = suits && (!bridge_may_write(instruction) || flow_dominates(flow, block, shape.latch));
    }
    return guesses && suits && loop_suits_vectorizer(flow, loop);
}

static void hint_loops(LLVMValueRef function, struct variant variant)
{
    struct flow *flow = flow_open(function);
    size_t count;
    struct loop **loops = flow_loops(flow, &count);
    unsigned mode = variant.settings[KNOB_LOOPS];
    for (struct loop **loop = loops; loop < loops + count; loop++) {
        bool cold = loop_hint(*loop, HINT_COLD);
        size_t size = loop_size(*loop);
        unsigned trips = loop_trips(flow, *loop), seen = trips ? trips : loop_hint(*loop, HINT_TRIPS);
        if (cold || size > LARGE_BODY || (trips && floats_could_fold(*loop)))
            loop_set_hint(*loop, HINT_UNROLL, 1);
        if (!cold && loop_shape(*loop).innermost && !loop_hint(*loop, HINT_LANED)) {
            bool awaits_packing = mode != LOOPS_FORCED && variant.settings[KNOB_UNROLL] != UNROLL_LESS &&
                                  size > LARGE_BODY && !loop_suits_vectorizer(flow, *loop);
            cold = size > HUGE_BODY || awaits_packing;
        }
        if (cold)
            loop_set_hint(*loop, "llvm.loop.vectorize.width", 1);
        else if (mode != LOOPS_FORCED && guesses_badly(flow, *loop))
            loop_set_hint(*loop, "llvm.loop.vectorize.enable", 1);
        else if (mode == LOOPS_FORCED && loop_shape(*loop).innermost)
            loop_set_hint(*loop, "llvm.loop.vectorize.width", seen && seen < 8 ? 4 : 8);
        if (cold || size > LARGE_BODY)
            loop_set_hint(*loop, "llvm.loop.interleave.count", 1);
        /* What several vectors at a time leave over is scalar, and may be most of a short loop. */
        if (!cold && seen && seen < MANY_TRIPS && (!trips || trips % WHOLE_ROUND))
            loop_set_hint(*loop, "llvm.loop.interleave.count", 1);
    }
    flow_close(flow);
}

static unsigned find_traits(LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    unsigned traits = 0;
    FOR_BLOCKS (block, function) {
        struct loop *loop = flow_loop_of(flow, block);
        bool vectorized = loop && loop_hint(loop, HINT_VECTORIZED);
        if (loop && loop_shape(loop).innermost && !loop_hint(loop, HINT_COLD) && !loop_hint(loop, HINT_LANED))
            traits |= vectorized ? VECTOR_LOOPS : SCALAR_LOOPS;
    }
    flow_close(flow);
    return traits;
}

static size_t count_vectors(LLVMValueRef function, uint64_t least_bytes)
{
    size_t count = 0;
    FOR_BODY (instruction, function)
        count += ir_kind(instruction) == LLVMVectorTypeKind &&
                 size_of(LLVMGetGlobalParent(function), LLVMTypeOf(instruction)) >= least_bytes;
    return count;
}

/* Counts them, and with `mark` asks for conditional moves. */
static size_t find_choices(LLVMValueRef function, bool mark)
{
    struct flow *flow = flow_open(function);
    size_t count = 0, loops;
    flow_loops(flow, &loops);
    FOR_BODY (choice, function) {
        struct loop *loop = flow_loop_of(flow, LLVMGetInstructionParent(choice));
        if (loop ? loop_hint(loop, HINT_VECTORIZED) || loop_hint(loop, HINT_COLD) : loops > 0)
            continue;
        bool branches = ir_opcode(choice) == LLVMBr && LLVMIsConditional(choice);
        double chance = branches || ir_opcode(choice) == LLVMSelect ? chance_taken(choice, 0) : 0;
        if (!is_even_chance(chance) && (branches || chance >= 0 || ir_kind(choice) == LLVMVectorTypeKind))
            continue;
        count++;
        if (mark)
            set_mark(choice, "unpredictable");
    }
    flow_close(flow);
    return count;
}

LLVMValueRef optimize_finish(LLVMValueRef function, struct finishing *how)
{
    struct variant variant = how->variant;
    bool cautious = how->cautious;
    /* Loops that waited for a gate are packed before values get forwarded into single lanes of them. */
    bool packs = !cautious && !variant.settings[KNOB_STRAIGHT];
    if (unroll_layer(function, unroll_limits[variant.settings[KNOB_UNROLL]])) {
        run_passes(function, FOLD);
        if (packs)
            reach_pack(function);
    }
    bool branchless = variant.settings[KNOB_BRANCHLESS];
    if (branchless && find_choices(function, true))
        run_passes(function, "simplifycfg<speculate-unpredictables>");
    run_passes(function, SCALAR);
    unroll_layers(function, variant, SCALAR);
    floats_unseal(function);
    run_passes(function, ROTATE);
    restore_casts(function);
    if (!cautious && lanes_apply(&function, how)) {
        run_passes(function, "jump-threading,simplifycfg,early-cse<memssa>," ROTATE "," COMBINE
                             ",simplifycfg,loop-simplify");
        restore_casts(function);
        transpose_accesses(function);
    }
    if (!cautious && variant.settings[KNOB_LOOPS] != LOOPS_SCALAR) {
        compact_strided_loads(function, how);
        updates_jam(function, how);
    }
    hint_loops(function, variant);
    unsigned traits = ir_size(function) > LARGE_FUNCTION ? LARGE : 0;
    if (finishing_vectorize(function, how))
        run_passes(function, COMBINE ",early-cse");
    traits |= find_traits(function);

    run_passes(function, cautious ? TIDY : "loop-simplify,lcssa,loop-load-elim," TIDY);
    size_t vectors = count_vectors(function, 1);
    if (packs) {
        reach_pack(function);
        run_passes(function, "vector-combine," COMBINE);
    }
    traits |= !(traits & VECTOR_LOOPS) && count_vectors(function, 1) > vectors ? PACKED : 0;
    run_passes(function, "loop-unroll<O2>,sroa<preserve-cfg>,early-cse," COMBINE "," LAST);
    traits |= find_choices(function, branchless) ? CHOICES : 0;
    how->traits |= traits | (count_vectors(function, variant_vector_bits(variant) / 8) ? WIDE : 0);
    return function;
}

void optimize_part(LLVMValueRef function, double least_frequency)
{
    run_passes(function, SCALAR ",simplifycfg<switch-range-to-icmp;switch-to-lookup;no-keep-loops>");
    superblocks_form(function, least_frequency);
    run_passes(function, "simplifycfg<no-keep-loops>,early-cse," COMBINE);
    floats_unseal(function);
    reach_pack(function);
    run_passes(function, "vector-combine," COMBINE ",div-rem-pairs,simplifycfg<no-keep-loops>");
}

void optimize_as_built(LLVMValueRef function)
{
    run_passes(function, FOLD "," ROTATE ",loop-vectorize," COMBINE "," TIDY
                              ",slp-vectorizer,loop-unroll<O2>," COMBINE "," LAST);
}
