#include "specializer/passes/lanes/lanes.h"

#include "specializer/passes/gate/widen.h"
#include "specializer/passes/lanes/carried.h"
#include "specializer/passes/lanes/cost.h"
#include "specializer/passes/lanes/widen.h"
#include "specializer/passes/loops/unroll.h"
#include "specializer/passes/prepare/floats.h"
#include "targets/x86_64/machine.h"

#include <math.h>

enum { MOST_NESTS = 12, LEAST_TRIPS = 2 };
/* The gains from which lanes are the first guess, and from which they are worth a try in tuning. */
static const double SURE_GAIN = 1.25, DOUBTFUL_GAIN = 0.8;
static const double LEAST_SHARE = 0.02, MINOR_SAVING = 0.1; /* of the function's time */

struct pick {
    LLVMBasicBlockRef header;
    struct lane_form form;
    double saved; /* cycles in a call */
    bool is_tile;
};
typedef LIST(struct pick) picks;

struct chooser {
    struct flow *flow;
    struct finishing *how;
    double all_cycles;
    bool may_tile;
};

static double visits_of(struct loop *loop)
{
    struct loop *parent = loop_shape(loop).parent;
    return parent ? visits_of(parent) * MAX(loop_hint(parent, HINT_MEAN), 1) : 1;
}

static unsigned setting(const struct finishing *how, enum knob knob)
{
    return how->variant.settings[knob];
}

/* LLVM's own vectorizer has an innermost loop, unless that has something that it cannot do. */
static bool is_ours(struct flow *flow, struct loop *loop)
{
    bool is = !loop_shape(loop).innermost || floats_need_masks(flow, loop) ||
              floats_are_carried_in_order(loop) || cost_has_unbounded_overlap(flow, loop);
    FOR_NEST (instruction, loop)
        is |= nest_is_root(instruction) || floats_product_of(instruction);
    return is;
}

static unsigned find_tile(const struct chooser *chooser, const struct nest *inner)
{
    unsigned height = chooser->may_tile ? cost_tile_height(inner) : 0;
    struct loop *loop = inner->shape.parent;
    if (!height || loop_hint(loop, HINT_LANED) || !reach_allows(chooser->how->reach, loop, FORM_TILE))
        return 0;
    struct nest outer;
    bool fits = nest_open(&outer, chooser->flow, loop) && !outer.masked.count &&
                outer.tail == LLVMGetBasicBlockTerminator(outer.shape.latch);
    nest_close(&outer);
    chooser->how->traits |= fits ? TILES : 0;
    return !fits || setting(chooser->how, KNOB_TILE) == TILE_NONE ? 0
           : setting(chooser->how, KNOB_TILE) == TILE_TALLER      ? height * 3 / 2
                                                                  : height;
}

static struct pick weigh(const struct chooser *chooser, const struct nest *nest, double cycles)
{
    struct finishing *how = chooser->how;
    unsigned lanes = setting(how, KNOB_LANES);
    struct estimate vectors = cost_in_lanes(nest, variant_vector_bits(how->variant)),
                    scalars = cost_in_lanes(nest, 0);
    bool jams = scalars.cycles < vectors.cycles;
    struct estimate best = jams ? scalars : vectors, other = jams ? vectors : scalars;
    double gain = cycles / best.cycles;
    if (gain < (lanes == LANES_FORCED ? DOUBTFUL_GAIN : SURE_GAIN)) {
        how->traits |= gain >= DOUBTFUL_GAIN && cycles * visits_of(nest->loop) > chooser->all_cycles / 4
                           ? DOUBTFUL_LANES
                           : 0;
        return (struct pick){0};
    }
    how->traits |= other.cycles < 2 * best.cycles ? JAMS : 0;
    struct pick pick = {nest->shape.header,
                        (lanes == LANES_JAMMED && other.cycles < 2 * best.cycles ? other : best).form,
                        visits_of(nest->loop) * cycles * fmax(1 - 1 / gain, 0.01), false};
    unsigned parts = pick.form.parts;
    pick.form.parts = lanes == LANES_MORE    ? MIN(parts + (parts + 1) / 2 + (parts == 2), MAX_PARTS)
                      : lanes == LANES_FEWER ? MAX(parts * 2 / 3, 1 + (pick.form.width == 1))
                                             : parts;
    unsigned height = pick.form.width > 1 ? find_tile(chooser, nest) : 0;
    return height ? (struct pick){loop_shape(nest->shape.parent).header, {1, height}, pick.saved, true}
                  : pick;
}

static struct pick consider(const struct chooser *chooser, struct loop *loop, char *blocker)
{
    const struct reach *reach = chooser->how->reach;
    double cycles = cost_as_it_is(chooser->flow, loop);
    if (loop_hint(loop, HINT_LANED) || loop_hint(loop, HINT_TRIPS) < LEAST_TRIPS ||
        cycles * visits_of(loop) < LEAST_SHARE * chooser->all_cycles)
        return (struct pick){0};
    if (!is_ours(chooser->flow, loop)) {
        if (loop_size(loop) <= SMALL_LOOP)
            return (struct pick){0};
        if (loop_suits_vectorizer(chooser->flow, loop) && setting(chooser->how, KNOB_LANES) != LANES_FORCED) {
            chooser->how->traits |= DOUBTFUL_LANES;
            return (struct pick){0};
        }
    }
    struct nest nest;
    struct pick pick = {0};
    bool is_open = nest_open(&nest, chooser->flow, loop),
         is_barred = !reach_allows(reach, loop, FORM_WIDE) && !reach_allows(reach, loop, FORM_NARROW);
    if (is_open && !is_barred)
        pick = weigh(chooser, &nest, cycles);
    if (!pick.header)
        (void)snprintf(blocker, 2 * BLOCKER_SIZE,
                       *nest.blocker && !(is_open && is_barred) ? "no lanes, because of %s"
                       : is_barred
                           ? "no lanes, because its iterations overlapped or were too few in rehearsal%.0s"
                           : "lanes did not seem to pay%.0s",
                       nest.blocker);
    nest_close(&nest);
    return pick;
}

/* Adds the best picks for a loop and those in it, and returns what they save. */
static double choose(const struct chooser *chooser, struct loop *loop, picks *chosen)
{
    if (loop_hint(loop, HINT_COLD) || loop_hint(loop, HINT_VECTORIZED))
        return 0;
    size_t earlier = chosen->count;
    double inside = 0;
    FOR_LOOPS (inner, chooser->flow)
        if (loop_shape(inner).parent == loop)
            inside += choose(chooser, inner, chosen);
    char blocker[2 * BLOCKER_SIZE] = "";
    struct pick own = consider(chooser, loop, blocker);
    if (*blocker && inside == 0)
        finishing_note(chooser->how, loop, false, "%s", blocker);
    bool is_close = own.saved > 0 && inside > 0 && fmin(own.saved, inside) > 0.7 * fmax(own.saved, inside);
    chooser->how->traits |= is_close ? OTHER_ORDER : 0;
    if ((own.saved > 1.02 * inside) == (is_close && setting(chooser->how, KNOB_ORDER)))
        return inside;
    chosen->count = earlier;
    LIST_ADD(*chosen, own);
    return own.saved;
}

/* Only the forms that the captured calls will reach are made. */
static struct widening plan_forms(const struct nest *nest, struct pick pick, const struct finishing *how)
{
    struct widening forms = {pick.form, pick.is_tile ? (struct lane_form){0} : cost_narrow_form(pick.form),
                             false, pick.is_tile, false};
    bool is_budgeted = how->is_loop_root && !nest->shape.parent;
    unsigned lanes = pick.form.width * pick.form.parts, most = loop_hint(nest->loop, HINT_TRIPS),
             fixed = loop_trips(nest->flow, nest->loop);
    unsigned others = nest->leaves_last + (nest->leaves_last && nest->scratches.count),
             taken = (fixed ? fixed : most) - others;
    if (!pick.is_tile && (taken < lanes || !reach_allows(how->reach, nest->loop, FORM_WIDE)))
        forms.wide.parts = 0;
    bool is_steady = !is_budgeted && (fixed || most == loop_hint(nest->loop, HINT_MEAN));
    unsigned rest = forms.wide.parts ? taken % lanes : taken;
    if ((is_steady && rest < 2) || (forms.wide.parts && !nest->ends.count) ||
        !reach_allows(how->reach, nest->loop, FORM_NARROW))
        forms.narrow.parts = 0;
    else if (fixed && forms.narrow.parts && rest % pick.form.width == 0 && rest < lanes)
        forms = (struct widening){forms.wide, {pick.form.width, rest / pick.form.width}, true, false, false};
    return forms;
}

static void describe(const struct nest *nest, struct widening forms, struct finishing *how)
{
    struct lane_form form = forms.wide.parts ? forms.wide : forms.narrow;
    bool has_tail = nest->tail != LLVMGetBasicBlockTerminator(nest->shape.latch);
    char *lanes = form.width == 1
                      ? format("%u iterations are jammed%s", form.parts, forms.is_tile ? " into a tile" : "")
                      : format("%u iterations run as lanes, in %u vector%s of %u", form.width * form.parts,
                               form.parts, form.parts == 1 ? "" : "s", form.width);
    finishing_note(how, nest->loop, true, "%s%s%s%s%s", lanes, nest->masked.count ? ", under masks" : "",
                   nest->scratches.count ? ", each with its own scratch" : "",
                   !has_tail                    ? ""
                   : nest_has_sparse_tail(nest) ? "; those that take a branch end in order, because of "
                                                : "; the end of each runs in order, because of ",
                   has_tail ? nest->blocker : "");
    free(lanes);
}

/* What is left of the original runs only a few iterations, unless a check fails. */
static void retire(struct flow *flow, const struct nest *nest, bool keeps_inner)
{
    FOR_LOOPS (loop, flow)
        if (loop == nest->loop || (!keeps_inner && loop_holds(nest->loop, loop_shape(loop).header))) {
            loop_set_hint(loop, HINT_LANED, 1);
            loop_set_hint(loop, HINT_COLD, !keeps_inner);
        }
}

static bool apply(LLVMValueRef function, struct pick pick, bool is_minor, struct finishing *how)
{
    struct flow *flow = flow_open(function);
    struct nest nest;
    struct loop *loop = flow_loop_of(flow, pick.header);
    bool is_open = nest_open(&nest, flow, loop) && !loop_hint(loop, HINT_LANED);
    struct widening forms = is_open ? plan_forms(&nest, pick, how) : (struct widening){0};
    bool applies = forms.wide.parts || forms.narrow.parts,
         is_budgeted = how->is_loop_root && !nest.shape.parent;
    if (applies) {
        forms.is_minor = is_minor;
        describe(&nest, forms, how);
        if (is_budgeted)
            how->least_budget =
                MAX(how->least_budget,
                    forms.wide.width * forms.wide.parts * (pick.is_tile ? 2 : 1) + (pick.is_tile ? 1 : 5));
        unsigned trips = loop_hint(loop, HINT_TRIPS);
        retire(flow, &nest,
               pick.is_tile && (is_budgeted || nest.leaves_last || trips != loop_hint(loop, HINT_MEAN) ||
                                trips % pick.form.parts));
        widen_nest(&nest, forms, how->reach);
    }
    nest_close(&nest);
    flow_close(flow);
    return applies;
}

static int by_saving(const void *left, const void *right)
{
    double a = ((const struct pick *)left)->saved, b = ((const struct pick *)right)->saved;
    return (a < b) - (a > b);
}

static bool apply_best(LLVMValueRef function, struct finishing *how)
{
    bool changed = false, has_tile = true;
    carried_postpone(function);
    for (unsigned round = 0; has_tile && round < 2; round++) {
        run_passes(function, "loop-simplify,lcssa");
        struct chooser chooser = {flow_open(function), how, 0, !round};
        picks chosen = {0};
        FOR_LOOPS (loop, chooser.flow)
            chooser.all_cycles += loop_shape(loop).parent || round ? 0 : cost_as_it_is(chooser.flow, loop);
        FOR_LOOPS (loop, chooser.flow)
            if (!loop_shape(loop).parent)
                choose(&chooser, loop, &chosen);
        flow_close(chooser.flow);
        if (chosen.count)
            qsort(chosen.items, chosen.count, sizeof *chosen.items, by_saving);
        has_tile = false;
        double saved = 0;
        FOR_LIST (pick, chosen)
            saved += pick->saved;
        /* Lanes on what is left could change little. */
        how->traits &= saved > chooser.all_cycles / 2 ? ~DOUBTFUL_LANES : ~0U;
        for (size_t i = 0; i < MIN(chosen.count, MOST_NESTS); i++) {
            bool applied = apply(function, chosen.items[i],
                                 chosen.items[i].saved < MINOR_SAVING * chooser.all_cycles, how);
            changed |= applied;
            has_tile |= applied && chosen.items[i].is_tile;
            if (applied)
                run_passes(function, "loop-simplify,lcssa");
        }
        if (chosen.count)
            run_passes(function, "sroa<modify-cfg>,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
                                 "adce,loop-mssa(loop-rotate,licm<allowspeculation>)");
        free(chosen.items);
    }
    how->traits |= changed ? HAS_LANES : 0;
    return changed;
}

/* Short vectors come from structures that are passed by value, and from the build's packing of straight code.
 */
static bool needs_lowering(LLVMValueRef function)
{
    enum { SHORT_VECTOR = 16, FEW_CASES = 8 };
    struct flow *flow = flow_open(function);
    bool needs = false;
    FOR_BLOCKS (block, function) {
        struct loop *loop = flow_loop_of(flow, block);
        FOR_INSTRUCTIONS (instruction, block)
            needs |=
                loop && loop_hint(loop, HINT_TRIPS) && !loop_hint(loop, HINT_COLD) &&
                (ir_opcode(instruction) == LLVMSwitch
                     ? LLVMGetNumSuccessors(instruction) <= FEW_CASES
                     : ir_kind(instruction) == LLVMVectorTypeKind &&
                           size_of(LLVMGetGlobalParent(function), LLVMTypeOf(instruction)) <= SHORT_VECTOR);
    }
    flow_close(flow);
    return needs;
}

bool lanes_apply(LLVMValueRef *function, struct finishing *how)
{
    if (setting(how, KNOB_LANES) == LANES_NONE)
        return false;
    if (!needs_lowering(*function))
        return apply_best(*function, how);
    /* Without lanes, the function is better as it was. */
    LLVMValueRef lowered = bridge_copy_function(*function, NULL, 0);
    run_passes(lowered,
               "scalarizer<load-store>,instcombine<no-verify-fixpoint>,early-cse<memssa>,adce,lower-switch");
    restore_casts(lowered);
    bool changed = apply_best(lowered, how);
    LLVMDeleteFunction(changed ? *function : lowered);
    *function = changed ? lowered : *function;
    return changed;
}
