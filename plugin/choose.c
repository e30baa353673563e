/* Which functions and loops get a site. Every run pays for a site, so it goes only where a clone could gain.
 */
#include "common/base/demangle.h"
#include "common/ir/fast_math.h"
#include "plugin/plugin.h"

#include <stdlib.h>
#include <sys/param.h>

/* Work is counted in simple instructions. */
enum {
    CALL_WORK = 10,
    DIVISION_WORK = 12,
    MIN_ITERATION_WORK = CALL_WORK + 3, /* a counted loop around one call */
    MIN_FUNCTION_SIZE = 40,
    MAX_UNROLLED_TRIPS = 16, /* such a loop may vanish later, and has too few back edges to enter by */
    MAX_LOOP_SIZE = 5000,
};

static bool is_real_call(LLVMValueRef instruction)
{
    LLVMValueRef callee = ir_callee(instruction);
    return ir_is_call(instruction) && !(callee && LLVMGetIntrinsicID(callee));
}

static bool is_variable_division(LLVMValueRef instruction)
{
    LLVMOpcode opcode = ir_opcode(instruction);
    return (opcode == LLVMUDiv || opcode == LLVMSDiv || opcode == LLVMURem || opcode == LLVMSRem) &&
           !LLVMIsConstant(LLVMGetOperand(instruction, 1));
}

static bool is_variable_copy(LLVMValueRef instruction)
{
    return LLVMIsAMemIntrinsic(instruction) && !LLVMIsConstant(LLVMGetOperand(instruction, 2));
}

static bool is_cold(LLVMValueRef function)
{
    return has_attribute(function, "cold") || has_attribute(function, "minsize");
}

bool choose_entry(LLVMValueRef function, bool has_loops)
{
    if (is_cold(function))
        return false;
    FOR_BODY (instruction, function)
        if (is_variable_division(instruction) || (is_real_call(instruction) && !ir_callee(instruction)))
            return true;
    return has_loops || ir_size(function) >= MIN_FUNCTION_SIZE;
}

static bool has_few_trips(struct flow *flow, struct loop *loop)
{
    unsigned trips = loop_most_trips(flow, loop);
    return trips && trips <= MAX_UNROLLED_TRIPS;
}

/* How a function is reached, as far as its module shows. */
struct calling {
    unsigned loops; /* around its least nested call, those of the callers included; 0 if that is unknown */
    bool once;      /* it is main, or only code that runs once calls it */
};

struct chooser {
    struct value_map callings, nestings; /* by function; the loops around a call, within its function */
    struct calling *storage, *next;
};

static struct calling calling_of(struct chooser *chooser, LLVMValueRef function)
{
    struct calling *known = map_get_pointer(&chooser->callings, function);
    if (known)
        return *known;
    known = chooser->next++; /* recursion finds it unknown */
    map_set_pointer(&chooser->callings, function, known);
    if (!LLVMGetFirstUse(function))
        return *known = (struct calling){.once = demangle_is_main(ir_name(function))};
    struct calling calling = {MAX_DEPTH, true};
    FOR_USES (use, function) {
        LLVMValueRef call = LLVMGetUser(use);
        if (ir_callee(call) != function)
            return *known;
        LLVMBasicBlockRef block = LLVMGetInstructionParent(call);
        struct calling caller = calling_of(chooser, LLVMGetBasicBlockParent(block));
        caller.loops += (unsigned)map_get(&chooser->nestings, call);
        calling =
            (struct calling){MIN(calling.loops, caller.loops), calling.once && caller.once && !caller.loops};
    }
    return *known = calling;
}

static void note_nestings(struct chooser *chooser, LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    FOR_BODY (call, function) {
        if (!ir_callee(call) || !is_emitted(ir_callee(call)))
            continue;
        unsigned count = 0;
        for (struct loop *loop = flow_loop_of(flow, LLVMGetInstructionParent(call)); loop;
             loop = loop_shape(loop).parent)
            count += !has_few_trips(flow, loop);
        map_set(&chooser->nestings, call, count);
    }
    flow_close(flow);
}

struct chooser *chooser_new(LLVMModuleRef module)
{
    struct chooser *chooser = allocate(1, sizeof *chooser);
    size_t count = 0;
    FOR_FUNCTIONS (function, module) {
        count++;
        if (may_have_loops(function))
            note_nestings(chooser, function);
    }
    chooser->storage = chooser->next = allocate(count, sizeof *chooser->storage);
    FOR_FUNCTIONS (function, module)
        if (is_emitted(function))
            calling_of(chooser, function);
    return chooser;
}

void chooser_free(struct chooser *chooser)
{
    map_clear(&chooser->callings);
    map_clear(&chooser->nestings);
    free(chooser->storage);
    free(chooser);
}

struct weight {
    size_t size;
    size_t work;     /* that every iteration does */
    unsigned height; /* 0 for a loop without subloops */
    bool calls, divides;
};

static struct weight weigh(struct flow *flow, struct loop_shape loop)
{
    struct weight weight = {0};
    for (size_t i = 0; i < loop.block_count; i++) {
        bool always = flow_dominates(flow, loop.blocks[i], loop.latch);
        weight.height = MAX(weight.height, loop_shape(flow_loop_of(flow, loop.blocks[i])).depth - loop.depth);
        FOR_INSTRUCTIONS (instruction, loop.blocks[i]) {
            bool calls = is_real_call(instruction) || is_variable_copy(instruction);
            bool divides = is_variable_division(instruction);
            weight.size++, weight.calls |= calls, weight.divides |= divides;
            if (always && !LLVMIsAPHINode(instruction))
                weight.work += calls ? CALL_WORK : divides ? DIVISION_WORK : 1;
        }
    }
    return weight;
}

/* `outer` counts the loops around it that give a way in already: by a site, or by calling this function
 * again. */
static bool deserves_site(struct flow *flow, struct loop *loop, unsigned outer, bool once)
{
    if (!loop_is_simplified(loop) || loop_must_vectorize(loop) || has_few_trips(flow, loop))
        return false;
    struct weight weight = weigh(flow, loop_shape(loop));
    if (weight.size > MAX_LOOP_SIZE)
        return false;
    /* It may well be a small kernel's, where a site costs registers and the way in is never far. */
    if (outer && !once)
        return weight.height + weight.calls >= 2;
    /* Vectorization would be lost to a test, and a short iteration would feel it. */
    return weight.height ||
           ((weight.calls || (weight.divides && !outer)) && weight.work >= MIN_ITERATION_WORK);
}

/* Where no other site fits. A threaded interpreter lives by its registers, and a test anywhere disturbs them.
 */
static bool deserves_table(struct flow *flow, struct loop *loop, bool is_threaded)
{
    return loop_is_simplified(loop) && interpreter_dispatches(loop_shape(loop).header) &&
           (is_threaded || weigh(flow, loop_shape(loop)).size > MAX_LOOP_SIZE);
}

static const char *fast_math_in(struct loop *loop)
{
    const char *flag = NULL;
    struct loop_shape shape = loop_shape(loop);
    for (size_t i = 0; !flag && i < shape.block_count; i++)
        FOR_INSTRUCTIONS (instruction, shape.blocks[i])
            flag = flag ? flag : fast_math_effect_on(instruction);
    return flag;
}

/* A function that fast-math has changed is not cloned, so each loop of it that is exact needs a way in. */
static bool is_exact_part(const struct plan *plan, bool has_fast_math, const struct value_map *inexact)
{
    struct loop *parent = loop_shape(plan->loop).parent;
    return has_fast_math && !plan->fast_math && (!parent || map_get(inexact, parent) != 0) &&
           loop_is_simplified(plan->loop) && !has_few_trips(plan->flow, plan->loop) &&
           weigh(plan->flow, loop_shape(plan->loop)).size <= MAX_LOOP_SIZE;
}

void choose_loops(struct chooser *chooser, LLVMValueRef function, struct flow *flow, plan_list *plans)
{
    size_t count = 0, first = plans->count;
    struct loop **loops = flow_loops(flow, &count);
    if (!count || is_cold(function))
        return;
    bool is_threaded = interpreter_is_threaded(function), has_fast_math = false;
    FOR_BODY (instruction, function)
        has_fast_math = has_fast_math || fast_math_effect(instruction);
    struct calling calling = calling_of(chooser, function);
    struct value_map inexact = {0}; /* loops; a parent comes before its children */
    for (size_t i = 0; i < count; i++) {
        struct plan plan = {.function = function,
                            .flow = flow,
                            .loop = loops[i],
                            .depth = 1,
                            .line = loop_line(loops[i]),
                            .fast_math = has_fast_math ? fast_math_in(loops[i]) : NULL};
        map_set(&inexact, loops[i], plan.fast_math != NULL);
        for (size_t k = first; k < plans->count; k++)
            plan.depth += loop_holds(plans->items[k].loop, loop_shape(loops[i]).header);
        unsigned outer = calling.loops + plan.depth - 1;
        plan.is_dispatch = plan.depth <= MAX_DEPTH && deserves_table(flow, loops[i], is_threaded);
        bool has_site = plan.is_dispatch || (!is_threaded && outer < MAX_DEPTH &&
                                             deserves_site(flow, loops[i], outer, calling.once));
        plan.is_tested_once = !has_site && !is_threaded && plan.depth <= MAX_DEPTH &&
                              is_exact_part(&plan, has_fast_math, &inexact);
        if ((has_site || plan.is_tested_once) && plan_loop(&plan))
            LIST_ADD(*plans, plan);
        else
            plan_free(&plan);
    }
    map_clear(&inexact);
}
