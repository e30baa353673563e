/* Which functions and loops get a site. Every run pays for a site, so it goes only where a clone could gain.
 */
#include "plugin/plugin.h"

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

bool deserves_entry_site(LLVMValueRef function, bool has_loops)
{
    if (is_cold(function))
        return false;
    FOR_BODY (instruction, function)
        if (is_variable_division(instruction) || (is_real_call(instruction) && !ir_callee(instruction)))
            return true;
    return has_loops || ir_size(function) >= MIN_FUNCTION_SIZE;
}

/* For a loop without subloops: does every iteration do much work, some of which cannot be vectorized? */
static bool hides_a_test(struct pass *pass, struct loop *loop, unsigned depth)
{
    size_t count = 0, work = 0;
    const LLVMBasicBlockRef *blocks = loop_blocks(loop, &count);
    bool scalar = false;
    for (size_t i = 0; i < count; i++) {
        bool always = dominates(pass, blocks[i], loop_latch(loop));
        FOR_INSTRUCTIONS (instruction, blocks[i]) {
            bool call = is_real_call(instruction) || is_variable_copy(instruction);
            bool division = is_variable_division(instruction);
            scalar |= call || (division && depth == 1);
            if (always && !LLVMIsAPHINode(instruction))
                work += call ? CALL_WORK : division ? DIVISION_WORK : 1;
        }
    }
    return scalar && work >= MIN_ITERATION_WORK;
}

static bool deserves_site(struct pass *pass, struct loop *loop, unsigned depth)
{
    size_t children = 0, count = 0, size = 0;
    loop_children(loop, &children);
    if (!loop_preheader(loop) || loop_must_vectorize(loop) || (!children && !hides_a_test(pass, loop, depth)))
        return false;
    const LLVMBasicBlockRef *blocks = loop_blocks(loop, &count);
    for (size_t i = 0; i < count; i++)
        FOR_INSTRUCTIONS (instruction, blocks[i])
            size++;
    unsigned trips = loop_max_trips(pass, loop);
    return size <= MAX_LOOP_SIZE && (!trips || trips > MAX_UNROLLED_TRIPS);
}

/* A loop that gets no site does not count towards the depth of those inside it. */
static void choose_within(struct pass *pass, LLVMValueRef function, struct loop *loop, unsigned depth,
                          plan_list *plans)
{
    if (deserves_site(pass, loop, depth)) {
        struct plan plan = {.function = function, .loop = loop, .depth = depth, .line = loop_line(loop)};
        if (plan_loop(&plan)) {
            LIST_ADD(*plans, plan);
            depth++;
        } else {
            plan_free(&plan);
        }
    }
    size_t count = 0;
    struct loop *const *children = loop_children(loop, &count);
    for (size_t i = 0; depth <= MAX_DEPTH && i < count; i++)
        choose_within(pass, function, children[i], depth, plans);
}

/* A second return from setjmp would find the loop's state in a frame that is gone. */
static bool can_return_twice(LLVMValueRef function)
{
    unsigned kind = ir_attribute_kind("returns_twice");
    FOR_BODY (instruction, function)
        if (ir_is_call(instruction) &&
            (LLVMGetCallSiteEnumAttribute(instruction, LLVMAttributeFunctionIndex, kind) ||
             ir_calls(instruction, "llvm.eh.sjlj.setjmp") ||
             (ir_callee(instruction) && has_attribute(ir_callee(instruction), "returns_twice"))))
            return true;
    return false;
}

void choose_loops(struct pass *pass, LLVMValueRef function, struct loop *const *loops, size_t count,
                  plan_list *plans)
{
    if (!count || is_cold(function) || can_return_twice(function))
        return;
    while (count) /* LLVM lists the outermost loops last to first */
        choose_within(pass, function, loops[--count], 1, plans);
}
