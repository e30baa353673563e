#include "specializer/passes/prepare/early.h"

#include "common/base/options.h"
#include "common/ir/bitcode.h"
#include "common/ir/slice.h"
#include "specializer/passes/prepare/floats.h"
#include "targets/x86_64/levels.h"
#include "targets/x86_64/machine.h"

enum { MOST_UNROLLED_TRIPS = 512 }; /* at -O3, after vectorizing */

static bool may_be_unrolled(struct flow *flow, LLVMValueRef instruction)
{
    struct loop *loop = flow_loop_of(flow, LLVMGetInstructionParent(instruction));
    return loop && loop_most_trips(flow, loop) && loop_most_trips(flow, loop) <= MOST_UNROLLED_TRIPS;
}

/* Whether unrolling could make it a constant. */
static bool may_become_constant(struct flow *flow, LLVMValueRef value, struct value_map *visited)
{
    if (LLVMIsConstant(value) || map_get(visited, value) != 0)
        return true;
    map_set(visited, value, 1);
    if (ir_opcode(value) == LLVMLoad) {
        LLVMValueRef table = access_origin(value);
        return table && LLVMIsAGlobalVariable(table) && LLVMIsGlobalConstant(table) &&
               may_become_constant(flow, access_pointer(value), visited);
    }
    bool may = source_count(value) >= 0 && (ir_opcode(value) != LLVMPHI || may_be_unrolled(flow, value));
    for (int i = 0; may && i < source_count(value); i++)
        may = may_become_constant(flow, LLVMGetOperand(value, i), visited);
    return may;
}

/* LLVM folds a * b + c with one rounding, and a product of constants with its own. It folds library functions
   with the compiler's library. Whether it did depends on a level of optimization that the IR does not record.
 */
static bool may_have_been_folded(struct flow *flow, LLVMValueRef call, bool has_fma)
{
    bool fuses = ir_calls(call, "llvm.fmuladd.");
    if (!ir_callee(call) || !LLVMCanValueUseFastMathFlags(call) || !may_be_unrolled(flow, call) ||
        !(fuses || (name_is_library_function(ir_name(ir_callee(call))) && !ir_calls(call, "sqrt"))))
        return false;
    struct value_map visited = {0};
    bool may = true;
    for (unsigned i = 0; may && i < LLVMGetNumArgOperands(call) - (fuses && has_fma); i++)
        may = may_become_constant(flow, LLVMGetOperand(call, i), &visited);
    map_clear(&visited);
    return may;
}

static bool is_carried(struct loop *loop, LLVMValueRef value)
{
    FOR_USES (use, value)
        if (ir_opcode(LLVMGetUser(use)) == LLVMPHI &&
            LLVMGetInstructionParent(LLVMGetUser(use)) == loop_shape(loop).header)
            return true;
    return false;
}

/* Such a pragma let the vectorizer reorder sums. */
static bool reorders_floats(struct loop *loop)
{
    bool found = false;
    if (loop_hint(loop, "llvm.loop.vectorize.enable") || loop_hint(loop, "llvm.loop.vectorize.width") > 1)
        FOR_INSTRUCTIONS (phi, loop_shape(loop).header)
            found |= ir_opcode(phi) == LLVMPHI && LLVMCanValueUseFastMathFlags(phi);
    return found && !options.fast_math;
}

bool early_catch_up(LLVMValueRef body, struct refusal *why)
{
    struct flow *flow = flow_open(body);
    bool has_fma = has_feature(text_attribute(body, "target-features"), "fma"), known = true,
         has_peak = false;
    FOR_LOOPS (loop, flow)
        if (reorders_floats(loop))
            known = refuse(why, REASON_FAST_MATH, "a pragma lets a sum be reordered");
    FOR_BODY (call, body) {
        struct loop *loop = ir_is_call(call) ? flow_loop_of(flow, LLVMGetInstructionParent(call)) : NULL;
        if (loop && !options.fast_math && may_have_been_folded(flow, call, has_fma))
            known = refuse(why, REASON_UNSUPPORTED,
                           "a short loop of floats that the compiler may have worked out");
        has_peak |= loop && floats_is_extreme(call) && is_carried(loop, call) && floats_order_matters(call);
    }
    flow_close(flow);
    /* The vectorizer takes a running maximum in another order, which decides between zeros. */
    if (known && has_peak)
        run_passes(body, "loop(loop-rotate),loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg");
    return known;
}
