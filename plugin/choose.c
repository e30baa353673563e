/* Which functions and loops get a site. Every run pays for a site, so it goes only where a clone could gain.
 */
#include "common/base/demangle.h"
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

bool deserves_entry_site(LLVMValueRef function, bool has_loops)
{
    if (is_cold(function))
        return false;
    FOR_BODY (instruction, function)
        if (is_variable_division(instruction) || (is_real_call(instruction) && !ir_callee(instruction)))
            return true;
    return has_loops || ir_size(function) >= MIN_FUNCTION_SIZE;
}

static bool has_few_trips(struct pass *pass, struct loop *loop)
{
    unsigned trips = loop_max_trips(pass, loop);
    return trips && trips <= MAX_UNROLLED_TRIPS;
}

/* How a function is reached, as far as its module shows. */
struct calling {
    unsigned loops; /* around its least nested call, those of the callers included; 0 if that is unknown */
    bool once;      /* it is main, or only code that runs once calls it */
};

struct chooser {
    struct pass *pass;
    struct map *callings;
    struct calling *storage, *next;
};

static struct calling calling_of(struct chooser *chooser, LLVMValueRef function)
{
    struct calling *known = map_get(chooser->callings, function);
    if (known)
        return *known;
    known = chooser->next++; /* recursion finds it unknown */
    map_put(chooser->callings, function, known);
    if (!LLVMGetFirstUse(function))
        return *known = (struct calling){.once = demangle_is_main(ir_name(function))};
    struct calling calling = {MAX_DEPTH, true};
    FOR_USES (use, function) {
        LLVMValueRef call = LLVMGetUser(use);
        if (ir_callee(call) != function)
            return *known;
        LLVMBasicBlockRef block = LLVMGetInstructionParent(call);
        struct calling caller = calling_of(chooser, LLVMGetBasicBlockParent(block));
        for (struct loop *loop = loop_around(chooser->pass, block); loop; loop = loop_parent(loop))
            caller.loops += !has_few_trips(chooser->pass, loop);
        calling =
            (struct calling){MIN(calling.loops, caller.loops), calling.once && caller.once && !caller.loops};
    }
    return *known = calling;
}

struct chooser *chooser_new(struct pass *pass, LLVMModuleRef module)
{
    size_t count = 0;
    FOR_FUNCTIONS (function, module)
        count++;
    struct chooser *chooser = allocate(1, sizeof *chooser);
    struct calling *storage = allocate(count, sizeof *storage);
    *chooser = (struct chooser){pass, map_new(), storage, storage};
    FOR_FUNCTIONS (function, module)
        if (is_emitted(function))
            calling_of(chooser, function);
    return chooser;
}

void chooser_free(struct chooser *chooser)
{
    map_free(chooser->callings);
    free(chooser->storage);
    free(chooser);
}

struct weight {
    size_t size;
    size_t work; /* that every iteration does */
    bool calls, divides;
};

static struct weight weigh(struct pass *pass, struct loop *loop)
{
    struct weight weight = {0};
    size_t count = 0;
    const LLVMBasicBlockRef *blocks = loop_blocks(loop, &count);
    for (size_t i = 0; i < count; i++) {
        bool always = dominates(pass, blocks[i], loop_latch(loop));
        FOR_INSTRUCTIONS (instruction, blocks[i]) {
            bool calls = is_real_call(instruction) || is_variable_copy(instruction);
            bool divides = is_variable_division(instruction);
            weight.size++, weight.calls |= calls, weight.divides |= divides;
            if (always && !LLVMIsAPHINode(instruction))
                weight.work += calls ? CALL_WORK : divides ? DIVISION_WORK : 1;
        }
    }
    return weight;
}

/* 0 for a loop without subloops. */
static unsigned height_of(struct loop *loop)
{
    size_t count = 0;
    unsigned height = 0;
    struct loop *const *children = loop_children(loop, &count);
    for (size_t i = 0; i < count; i++) {
        unsigned child = height_of(children[i]);
        height = MAX(height, child + 1);
    }
    return height;
}

/* `outer` counts the loops around it that give a way in already: by a site, or by calling this function
 * again. */
static bool deserves_site(struct pass *pass, struct loop *loop, unsigned outer, bool once)
{
    if (!loop_preheader(loop) || loop_must_vectorize(loop) || has_few_trips(pass, loop))
        return false;
    struct weight weight = weigh(pass, loop);
    unsigned height = height_of(loop);
    if (weight.size > MAX_LOOP_SIZE)
        return false;
    /* It may well be a small kernel's, where a site costs registers and the way in is never far. */
    if (outer && !once)
        return height + weight.calls >= 2;
    /* Vectorization would be lost to a test, and a short iteration would feel it. */
    return height || ((weight.calls || (weight.divides && !outer)) && weight.work >= MIN_ITERATION_WORK);
}

static void choose_within(struct pass *pass, LLVMValueRef function, struct calling calling, struct loop *loop,
                          unsigned depth, plan_list *plans)
{
    unsigned outer = calling.loops + depth - 1;
    if (outer >= MAX_DEPTH)
        return;
    if (deserves_site(pass, loop, outer, calling.once)) {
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
    for (size_t i = 0; i < count; i++)
        choose_within(pass, function, calling, children[i], depth, plans);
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

/* A threaded interpreter lives by its registers, and a site anywhere in it disturbs them. */
static bool is_threaded(LLVMValueRef function)
{
    FOR_BLOCKS (block, function)
        if (ir_opcode(LLVMGetBasicBlockTerminator(block)) == LLVMIndirectBr)
            return true;
    return false;
}

void choose_loops(struct chooser *chooser, LLVMValueRef function, struct loop *const *loops, size_t count,
                  plan_list *plans)
{
    if (!count || is_cold(function) || can_return_twice(function) || is_threaded(function))
        return;
    while (count) /* LLVM lists the outermost loops last to first */
        choose_within(chooser->pass, function, calling_of(chooser, function), loops[--count], 1, plans);
}
