#include "specializer/optimize.h"

#include "specializer/compile.h"
#include "specializer/floats.h"
#include "specializer/probe.h"
#include "specializer/unroll.h"
#include "targets/levels.h"

#include <stdio.h>
#include <sys/param.h>

enum { MAX_LAYERS = 8 };
enum { LOOPS_BY_COST, LOOPS_SCALAR, LOOPS_FORCED };

/* In the order in which tuning tries them. */
static const struct {
    enum knob knob;
    uint8_t setting;
    const char *name;
} changes[] = {
    {KNOB_LOOPS, LOOPS_SCALAR, "scalar-loops"},
    {KNOB_WIDTH, 1, "half-width"},
    {KNOB_LOOPS, LOOPS_FORCED, "vector-loops"},
    {KNOB_UNROLL, 1, "unroll-less"},
    {KNOB_UNROLL, 2, "unroll-more"},
    {KNOB_STRAIGHT, 1, "no-packing"},
};

static const struct unroll_limits unroll_limits[] = {{16, 2500, 8000}, {5, 150, 4000}, {64, 8000, 20000}};

#define COMBINE "instcombine<no-verify-fixpoint>"
/* Nothing here duplicates or merges loads through phis, which would hide them from hoist_guards(). */
#define FOLD "sroa<modify-cfg>,early-cse<memssa>,sccp,simplifycfg," COMBINE ",simplifycfg,sroa<modify-cfg>"
#define LOOPS "loop-mssa(loop-rotate,licm<allowspeculation>),loop(indvars,loop-deletion)"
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

void optimize_fold(LLVMValueRef function, struct variant variant)
{
    run_passes(function, FOLD "," LOOPS);
    for (unsigned layer = 0; layer < MAX_LAYERS; layer++) {
        if (!unroll_layer(function, unroll_limits[variant.settings[KNOB_UNROLL]]))
            break;
        run_passes(function, FOLD);
    }
}

static void hint_loops(LLVMValueRef function, unsigned setting)
{
    struct flow *flow = flow_open(function);
    size_t count;
    struct loop **loops = flow_loops(flow, &count);
    for (size_t i = 0; i < count; i++) {
        if (loop_hint(loops[i], HINT_COLD)) {
            loop_set_hint(loops[i], "llvm.loop.isvectorized", 1);
            loop_set_hint(loops[i], "llvm.loop.unroll.count", 1);
        } else if (setting == LOOPS_FORCED && loop_shape(loops[i]).innermost) {
            loop_set_hint(loops[i], "llvm.loop.vectorize.width", 8);
        }
    }
    flow_close(flow);
}

void optimize_finish(LLVMValueRef function, struct variant variant, bool cautious)
{
    run_passes(function, SCALAR);
    for (unsigned layer = 0; layer < MAX_LAYERS; layer++) {
        if (!unroll_layer(function, unroll_limits[variant.settings[KNOB_UNROLL]]))
            break;
        run_passes(function, SCALAR);
    }
    floats_unseal(function);
    hint_loops(function, variant.settings[KNOB_LOOPS]);
    run_passes(function, "loop-mssa(loop-rotate,licm<allowspeculation>)");
    if (!cautious && variant.settings[KNOB_LOOPS] != LOOPS_SCALAR)
        run_passes(function, "loop-vectorize,loop-load-elim," COMBINE ",early-cse");
    run_passes(function, TIDY);
    if (!cautious && !variant.settings[KNOB_STRAIGHT])
        run_passes(function, "slp-vectorizer,vector-combine," COMBINE);
    run_passes(function, "loop-unroll<O2>,sroa<preserve-cfg>,early-cse," COMBINE "," LAST);
}

void optimize_as_built(LLVMValueRef function)
{
    run_passes(function, FOLD ",loop-mssa(loop-rotate,licm<allowspeculation>),loop-vectorize," COMBINE
                              "," TIDY ",slp-vectorizer,loop-unroll<O2>," COMBINE "," LAST);
}

unsigned variant_vector_bits(struct variant variant)
{
    return MAX(clone_target()->vector_bits >> variant.settings[KNOB_WIDTH], 128);
}

bool variant_change(struct variant base, unsigned index, struct variant *changed)
{
    if (index >= COUNT_OF(changes))
        return false;
    *changed = base;
    changed->settings[changes[index].knob] = changes[index].setting;
    return true;
}

void variant_name(struct variant variant, char *name, size_t capacity)
{
    size_t used = 0;
    for (size_t i = 0; i < COUNT_OF(changes) && used < capacity; i++)
        if (variant.settings[changes[i].knob] == changes[i].setting)
            used += snprintf(name + used, capacity - used, "%s%s", used ? "," : "", changes[i].name);
    if (!used)
        (void)snprintf(name, capacity, "default");
}
