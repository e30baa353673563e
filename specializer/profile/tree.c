#include "specializer/profile/tree.h"

#include "common/base/options.h"
#include "specializer/codegen/compile.h"
#include "specializer/passes/prepare/devectorize.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/passes/prepare/rejoin.h"
#include "specializer/passes/prepare/temporaries.h"
#include "specializer/profile/builtins.h"
#include "specializer/profile/demand.h"

#include <stdlib.h>
#include <sys/param.h>

/* Calls this far apart gain nothing by being inlined. If the callee is hot, it becomes a root itself. */
enum { RARE_CALL_NS = 4 * US };
enum { BYTES_PER_INSTRUCTION = 12, SMALL_BODY = 60, LARGE_BODY = 1500, SLOW_CALL_NS = 2 * US };
enum { SMALL_FRAME = 128 }; /* bytes */

/* Such a pragma let the original's vectorizer reorder sums, in a way that this IR does not show. */
static bool reorders_floats(LLVMValueRef body)
{
    struct flow *flow = flow_open(body);
    size_t count;
    struct loop **loops = flow_loops(flow, &count);
    bool found = false;
    for (size_t i = 0; i < count; i++)
        if (loop_hint(loops[i], "llvm.loop.vectorize.enable") ||
            loop_hint(loops[i], "llvm.loop.vectorize.width") > 1)
            FOR_INSTRUCTIONS (phi, loop_shape(loops[i]).header)
                found |= ir_opcode(phi) == LLVMPHI && LLVMCanValueUseFastMathFlags(phi);
    flow_close(flow);
    return found && !options.fast_math;
}

static bool prepare(struct tree *tree, LLVMValueRef body)
{
    if (map_get(&tree->prepared, body) != 0)
        return true;
    if (reorders_floats(body))
        return false;
    map_set(&tree->prepared, body, 1);
    floats_fix_rounding(body);
    builtins_prepare(tree, body);
    floats_seal(body);
    keep_allocations(body);
    if (!tree->cautious)
        devectorize(body);
    return true;
}

static const struct root *root_of_callee(const struct tree *tree, LLVMValueRef callee)
{
    return roots_find(tree->roots, closure_callee(tree->closure, callee));
}

/* A callee that is slow and has a clone of its own gains nothing from being inlined. */
static bool is_better_alone(const struct tree *tree, LLVMValueRef callee)
{
    const struct root *root = root_of_callee(tree, callee);
    return root == tree->root || (root && root_head(root) && root_head(root)->after.ns > SLOW_CALL_NS);
}

/* Another target is safe to mix in only where it cannot change how values are passed or what may be run. */
static bool can_share_target(LLVMValueRef function, LLVMValueRef body)
{
    return strcmp(text_attribute(function, "target-features"), text_attribute(body, "target-features")) ==
               0 ||
           is_portable(body);
}

static bool calls_function(const struct tree *tree, LLVMValueRef body, const struct function *function)
{
    FOR_BODY (call, body)
        if (ir_callee(call) && closure_callee(tree->closure, ir_callee(call)) == function)
            return true;
    return false;
}

bool calls_root(const struct tree *tree, LLVMValueRef body)
{
    return calls_function(tree, body, tree->root->function);
}

/* However rare the first call of a hot recursion is, each level may have values of its own, which only its
   callers can tell apart. */
static bool starts_recursion(const struct tree *tree, LLVMValueRef callee)
{
    const struct root *root = root_of_callee(tree, callee);
    LLVMValueRef body = root && root->call_ns > 0 && root->call_ns < RARE_CALL_NS
                            ? closure_body(tree->closure, callee)
                            : NULL;
    return body && calls_function(tree, body, root->function);
}

/* Once inlined, a buffer is on the stack for the whole call: where it is not needed, and at each level of a
   recursion. */
static bool bloats_frame(const struct tree *tree, LLVMValueRef body, bool is_hot)
{
    uint64_t bytes = 0;
    FOR_INSTRUCTIONS (slot, LLVMGetEntryBasicBlock(body))
        if (ir_opcode(slot) == LLVMAlloca && LLVMIsAConstantInt(LLVMGetOperand(slot, 0)))
            bytes += size_of(LLVMGetGlobalParent(body), LLVMGetAllocatedType(slot)) *
                     LLVMConstIntGetZExtValue(LLVMGetOperand(slot, 0));
    return bytes > SMALL_FRAME && (!is_hot || calls_root(tree, tree->function) || calls_root(tree, body));
}

static bool try_inline(struct tree *tree, LLVMValueRef call, size_t most, size_t *size)
{
    LLVMValueRef callee = ir_callee(call);
    if (!callee || LLVMGetIntrinsicID(callee) || ir_calls(call, "autojit.") ||
        fusion_holds_back(tree, callee))
        return false;
    /* Lifting a body takes time, so its machine code is asked first. */
    const struct function *function = closure_callee(tree->closure, callee);
    if (function && function->code.end - function->code.start > most * BYTES_PER_INSTRUCTION)
        return false;
    LLVMValueRef body = closure_body(tree->closure, callee);
    if (!body || LLVMGlobalGetValueType(body) != LLVMGetCalledFunctionType(call) ||
        LLVMGetFunctionCallConv(body) != LLVMGetInstructionCallConv(call))
        return false;
    size_t added = ir_size(body);
    if (added > most || *size + added > MIN(TREE_LIMIT, options.max_instructions) ||
        !can_share_target(tree->function, body) || is_better_alone(tree, callee) ||
        bloats_frame(tree, body, most > SMALL_BODY) || !prepare(tree, body))
        return false;
    unsigned callee_operand = LLVMGetNumOperands(call) - 1;
    LLVMSetOperand(call, callee_operand, body);
    if (!bridge_inline(call)) {
        LLVMSetOperand(call, callee_operand, callee);
        return false;
    }
    add_line(tree->inlined, sizeof tree->inlined, function ? function->name : ir_name(callee));
    *size += added;
    return true;
}

/* A loop from `begin` to `end` gets its length as a value, which a guard can fix. */
static void expose_length(struct flow *flow, LLVMBasicBlockRef block)
{
    BUILDER(builder);
    LLVMValueRef test = exit_condition(flow, block), begin = NULL;
    if (!test || ir_opcode(test) != LLVMICmp || ir_kind(LLVMGetOperand(test, 0)) != LLVMPointerTypeKind)
        return;
    struct loop *loop = flow_loop_of(flow, block);
    struct loop_shape shape = loop_shape(loop);
    for (unsigned side = 0; shape.preheader && side < 2; side++) {
        int64_t step;
        LLVMValueRef end = LLVMGetOperand(test, side);
        LLVMValueRef cursor = bridge_strip_offset(test, LLVMGetOperand(test, !side), &step);
        if (ir_opcode(cursor) != LLVMPHI || LLVMGetInstructionParent(cursor) != shape.header ||
            (!LLVMIsAArgument(end) && ir_opcode(end) != LLVMLoad) ||
            (ir_opcode(end) && loop_holds(loop, LLVMGetInstructionParent(end))))
            continue;
        for (unsigned i = 0; i < LLVMCountIncoming(cursor); i++)
            if (LLVMGetIncomingBlock(cursor, i) == shape.preheader)
                begin = LLVMGetIncomingValue(cursor, i);
        emit_before(builder, LLVMGetBasicBlockTerminator(shape.preheader));
        LLVMSetOperand(
            test, side,
            emit_offset(builder, begin,
                        LLVMBuildSub(builder, emit_word(builder, end), emit_word(builder, begin), "")));
    }
}

void tree_tidy(struct tree *tree)
{
    size_t size = ir_size(tree->function);
    for (unsigned depth = 0, inlined = 1; inlined && depth < 4; depth++) {
        LIST(LLVMValueRef) calls = {0};
        FOR_BODY (instruction, tree->function)
            if (ir_callee(instruction) && ir_opcode(LLVMGetBasicBlockTerminator(
                                              LLVMGetInstructionParent(instruction))) != LLVMUnreachable)
                LIST_ADD(calls, instruction);
        inlined = 0;
        FOR_LIST (call, calls)
            inlined += size < TREE_LIMIT / 4 && try_inline(tree, *call, SMALL_BODY, &size);
        free(calls.items);
    }
    rejoin_integers(tree->function);
    run_passes(tree->function,
               "sroa<modify-cfg>,simplifycfg,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
               "adce,simplifycfg,loop-simplify,break-crit-edges");
    builtins_release(tree);
    struct flow *flow = flow_open(tree->function);
    FOR_BLOCKS (block, tree->function) {
        expose_length(flow, block);
        /* With hints on both branches, a back edge's own block would never be merged away again. */
        struct loop *loop = flow_loop_of(flow, block);
        if (loop && loop_shape(loop).latch && loop_shape(loop).latch != block)
            LLVMSetMetadata(LLVMGetBasicBlockTerminator(block), metadata_kind("llvm.loop"), NULL);
    }
    flow_close(flow);
}

bool tree_plant(struct tree *tree, struct refusal *why)
{
    /* The clone counts, and calls the original, whatever the root promised. */
    static const char *const dropped[] = {"memory",       "nosync",    "nofree",      "willreturn",
                                          "speculatable", "norecurse", "cold",        "optsize",
                                          "minsize",      "optnone",   "alwaysinline"};
    LLVMValueRef function = tree->function = bridge_copy_function(closure_root(tree->closure), NULL, 0);
    if (ir_size(function) > options.max_instructions)
        return refuse(why, REASON_TOO_LARGE, "%zu instructions", ir_size(function));
    for (size_t i = 0; i < COUNT_OF(dropped); i++)
        drop_attribute(function, dropped[i]);
    if (!prepare(tree, function))
        return refuse(why, REASON_FAST_MATH, "a pragma lets a sum be reordered");
    tree_tidy(tree);
    return true;
}

struct hot_call {
    LLVMValueRef call;
    double count;
};

static int by_count(const void *left, const void *right)
{
    double a = ((const struct hot_call *)left)->count, b = ((const struct hot_call *)right)->count;
    return (a < b) - (a > b);
}

size_t find_targets(const struct profile *profile, size_t point, struct table_entry *targets)
{
    size_t count = 0;
    FOR_LIST (sighting, profile->sightings) {
        const struct observation *seen = sighting->seen[point];
        for (size_t i = 0; seen && i < seen->entry_count; i++) {
            size_t at = 0;
            while (at < count && targets[at].value != seen->entries[i].value)
                at++;
            if (at == MAX_TARGETS)
                return 0;
            count = MAX(count, at + 1);
            targets[at].value = seen->entries[i].value;
        }
    }
    return count;
}

bool tree_grow(struct tree *tree, const struct profile *profile)
{
    if (fusion_resolve_targets(tree, profile))
        return true;
    double least = (double)profile->sightings.count / 8;
    if (builtins_grow(tree, profile, least)) {
        tree_tidy(tree);
        return true;
    }
    LIST(struct hot_call) calls = {0};
    FOR_BODY (call, tree->function) {
        double count = map_get(&profile->counts, LLVMGetInstructionParent(call));
        if (ir_callee(call) && count >= least)
            LIST_ADD(calls, (struct hot_call){call, count});
    }
    bool grown = false;

    FOR_LIST (point, profile->points) {
        if (!point->call || ir_callee(point->call) || has_mark(point->call, PROMOTED))
            continue;
        double count = map_get(&profile->counts, LLVMGetInstructionParent(point->call));
        struct table_entry targets[MAX_TARGETS];
        size_t target_count =
            count >= least ? find_targets(profile, point - profile->points.items, targets) : 0;
        for (size_t i = 0; i < target_count; i++) {
            LLVMValueRef callee = closure_declare(tree->closure, targets[i].value);
            LLVMValueRef direct = callee ? bridge_promote_call(point->call, callee) : NULL;
            if (direct)
                LIST_ADD(calls, (struct hot_call){direct, count});
            grown |= direct != NULL;
        }
        set_mark(point->call, PROMOTED);
    }

    size_t size = ir_size(tree->function);
    if (calls.count)
        qsort(calls.items, calls.count, sizeof *calls.items, by_count);
    FOR_LIST (hot, calls) {
        /* A fused chain pays only once its state has folded into the call that finishes it. */
        bool pays = tree->fusion.count || profile->run_ns < hot->count * RARE_CALL_NS ||
                    starts_recursion(tree, ir_callee(hot->call));
        grown |= try_inline(tree, hot->call, pays ? LARGE_BODY : SMALL_BODY, &size);
    }
    free(calls.items);
    if (grown)
        tree_tidy(tree);
    return grown;
}
