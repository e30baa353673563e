#include "specializer/profile/tree.h"

#include "common/base/options.h"
#include "common/base/text.h"
#include "common/ir/bitcode.h"
#include "common/ir/signature.h"
#include "patcher/app.h"
#include "specializer/model/hints.h"
#include "specializer/passes/prepare/devectorize.h"
#include "specializer/passes/prepare/early.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/passes/prepare/promises.h"
#include "specializer/passes/prepare/rejoin.h"
#include "specializer/passes/prepare/temporaries.h"
#include "specializer/profile/builtins.h"
#include "specializer/profile/demand.h"
#include "specializer/replay/load.h"

#include <stdlib.h>
#include <sys/param.h>

enum { BYTES_PER_INSTRUCTION = 12, SLOW_CALL_NS = 2 * US, FEW_CASES = 4 };
enum { SMALL_FRAME = 128, LARGE_FRAME = 64 << 10 }; /* bytes */

static void mark_system_functions(const struct tree *tree, LLVMValueRef body)
{
    const struct function *allocator = function_at(app_facts()->runtime[RUNTIME_malloc]);
    if (!allocator || !strstr(image_path(allocator->image), "/libc.so.6"))
        return;
    FOR_BODY (call, body) {
        LLVMValueRef callee = ir_callee(call);
        const struct function *target =
            callee && word_index(ir_name(callee), ALLOCATORS "|" DEALLOCATORS) >= 0
                ? closure_callee(tree->closure, callee)
                : NULL;
        if (target &&
            (target->image == allocator->image || strstr(image_path(target->image), "/libstdc++.so.6")))
            set_text_attribute(callee, SYSTEM_FUNCTION, "true");
    }
}

LLVMValueRef tree_prepare(struct tree *tree, LLVMValueRef lifted, bool is_root, struct refusal *why)
{
    LLVMValueRef body = map_get_pointer(&tree->prepared, lifted);
    if (body)
        return body;
    body = bridge_copy_function(lifted, NULL, 0);
    if (*text_attribute(body, BODY_IS_EARLY) && !early_catch_up(body, why)) {
        LLVMDeleteFunction(body);
        return NULL;
    }
    if (!is_root)
        map_set_pointer(&tree->prepared, lifted, body);
    if (!tree->cautious)
        devectorize(body);
    promises_weaken(body, is_root);
    floats_fix_rounding(body);
    if (!tree->is_strict)
        floats_purify_products(body);
    builtins_prepare(tree, body);
    floats_seal(body);
    mark_system_functions(tree, body);
    keep_allocations(body);
    return body;
}

static const struct root *root_of_callee(const struct tree *tree, LLVMValueRef callee)
{
    return roots_find(tree->roots, closure_callee(tree->closure, callee));
}

static bool is_ordered_callee(const struct tree *tree, LLVMValueRef callee)
{
    const struct root *root = root_of_callee(tree, callee);
    return root && root_wants_caller(root);
}

/* A callee that is slow and has a clone of its own gains nothing from being inlined. One with many cases
 * would lose them. */
static bool is_better_alone(const struct tree *tree, LLVMValueRef callee)
{
    const struct root *root = root_of_callee(tree, callee);
    const struct clone *head = root ? root_head(root) : NULL;
    return (root && root->function == tree->root) ||
           (head && head->after.ns > SLOW_CALL_NS && !root_wants_caller(root)) ||
           (head && head->cases > FEW_CASES && clone_speedup(head) >= SPENT_GAIN);
}

bool tree_can_share_target(LLVMValueRef function, LLVMValueRef body)
{
    return strcmp(text_attribute(function, "target-features"), text_attribute(body, "target-features")) ==
               0 ||
           machine_is_portable(body);
}

bool tree_calls_out(LLVMValueRef function)
{
    FOR_BODY (call, function) {
        LLVMValueRef callee = ir_callee(call);
        if (ir_is_call(call) && !ir_calls(call, "llvm.") && !ir_calls(call, "autojit.") &&
            !LLVMIsAInlineAsm(LLVMGetCalledValue(call)) && !(callee && !LLVMIsDeclaration(callee)) &&
            !(callee && (has_attribute(callee, "noreturn") ||
                         (name_is_library_function(ir_name(callee)) && !ir_calls(call, "qsort")))))
            return true;
    }
    return false;
}

bool tree_needs_strictness(const struct tree *tree)
{
    bool sets = false;
    FOR_BODY (call, tree->function)
        sets |= ir_callee(call) && word_index(ir_name(ir_callee(call)), FLOAT_SETTERS) >= 0;
    return floats_are_used(tree->function) &&
           (sets || (tree->has_inlined_floats && tree_calls_out(tree->function) &&
                     program_imports(FLOAT_SETTERS, NOT_FLANG_RUNTIME)));
}

uint64_t tree_frame_size(LLVMValueRef body)
{
    uint64_t bytes = 0;
    FOR_INSTRUCTIONS (slot, LLVMGetEntryBasicBlock(body))
        if (ir_opcode(slot) == LLVMAlloca && LLVMIsAConstantInt(LLVMGetOperand(slot, 0)))
            bytes += size_of(LLVMGetGlobalParent(body), LLVMGetAllocatedType(slot)) *
                     LLVMConstIntGetZExtValue(LLVMGetOperand(slot, 0));
    return bytes;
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
    if (added > most || *size + added > MIN(tree->limit, options.max_instructions) ||
        !tree_can_share_target(tree->function, body) || is_better_alone(tree, callee) ||
        tree_frame_size(body) > (most > SMALL_BODY ? LARGE_FRAME : SMALL_FRAME) ||
        promises_bind_thread(body) || !(body = tree_prepare(tree, body, false, &(struct refusal){0})))
        return false;
    unsigned callee_operand = LLVMGetNumOperands(call) - 1;
    LLVMSetOperand(call, callee_operand, body);
    if (!bridge_inline(call)) {
        LLVMSetOperand(call, callee_operand, callee);
        return false;
    }
    add_line(tree->inlined, sizeof tree->inlined, function ? function->name : ir_name(callee));
    tree->has_inlined_floats |= floats_are_used(body);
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
    if (tree->is_strict)
        floats_constrain(tree->function);
    rejoin_integers(tree->function);
    run_passes(
        tree->function,
        "sroa<modify-cfg>,jump-threading,simplifycfg,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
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

/* LLVM constrains the floating-point operations of whatever is inlined into a `strictfp` function. */
static LLVMValueRef make_strict(LLVMValueRef body)
{
    bridge_strip_debug(body);
    LLVMValueRef function = bridge_copy_function(body, NULL, 0);
    set_attribute(function, "strictfp");
    BUILDER(builder);
    LLVMPositionBuilderAtEnd(builder,
                             LLVMInsertBasicBlockInContext(context, LLVMGetEntryBasicBlock(function), ""));
    LLVMValueRef call = emit_call_like(builder, body, body, NULL);
    emit_return(builder, call);
    run_passes(function, "unreachableblockelim");
    if (!bridge_inline(call))
        abort();
    LLVMDeleteFunction(body);
    return function;
}

bool tree_plant(struct tree *tree, struct refusal *why)
{
    size_t size = ir_size(closure_root(tree->closure));
    if (size > options.max_instructions)
        return refuse(why, REASON_TOO_LARGE, "%zu instructions", size);
    if (!(tree->function = tree_prepare(tree, closure_root(tree->closure), true, why)))
        return false;
    if (tree->is_strict)
        tree->function = make_strict(tree->function);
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
    double least = (double)profile->runs / 8;
    if (builtins_grow(tree, profile, least)) {
        tree->calling = 1;
        tree_tidy(tree);
        return true;
    }
    LIST(struct hot_call) calls = {0};
    FOR_BODY (call, tree->function) {
        double count = map_get(&profile->counts, LLVMGetInstructionParent(call));
        if (ir_callee(call) && count >= least)
            LIST_ADD(calls, (struct hot_call){call, count});
    }
    /* Promoting a call splits its block, so the counts are read first. */
    struct value_map counts = {0};
    FOR_LIST (point, profile->points)
        if (point->call)
            map_set(&counts, point->call, map_get(&profile->counts, LLVMGetInstructionParent(point->call)));
    bool grown = false;
    FOR_LIST (point, profile->points) {
        if (!point->call || ir_callee(point->call) || has_mark(point->call, PROMOTED))
            continue;
        double count = map_get(&counts, point->call);
        struct table_entry targets[MAX_TARGETS];
        size_t target_count =
            count >= least ? find_targets(profile, point - profile->points.items, targets) : 0;
        for (size_t i = 0; i < target_count; i++) {
            LLVMValueRef callee = closure_declare(tree->closure, targets[i].value);
            LLVMValueRef direct = callee ? bridge_promote_call(point->call, callee) : NULL;
            if (direct && !has_attribute(callee, "willreturn"))
                drop_attribute(callee, "nounwind");
            if (direct)
                LIST_ADD(calls, (struct hot_call){direct, count});
            grown |= direct != NULL;
        }
        set_mark(point->call, PROMOTED);
    }
    map_clear(&counts);

    size_t size = ir_size(tree->function);
    if (calls.count)
        qsort(calls.items, calls.count, sizeof *calls.items, by_count);
    FOR_LIST (hot, calls) {
        /* A fused chain pays only once its state has folded into the call that finishes it. */
        bool is_ordered = is_ordered_callee(tree, ir_callee(hot->call));
        bool pays = tree->fusion.count || is_ordered || profile->run_ns < hot->count * RARE_CALL_NS;
        /* One of several large callees gets its constants sooner from a clone of its own. */
        bool is_vital =
            tree->fusion.count || calls.count == 1 || profile->run_ns < hot->count * FREQUENT_CALL_NS;
        if (!try_inline(tree, hot->call, !pays ? SMALL_BODY : is_vital ? LARGE_BODY : MEDIUM_BODY, &size))
            continue;
        tree->calling +=
            tree->fusion.count || is_ordered ? 1 : hot->count * CALLING_NS / MAX(profile->run_ns, 1);
        grown = true;
    }
    free(calls.items);
    if (grown)
        tree_tidy(tree);
    return grown;
}

bool tree_is_ordered(const struct tree *tree, const struct profile *profile)
{
    struct flow *flow = flow_open(tree->function);
    double ordered = 0, all = 0;
    FOR_BODY (instruction, tree->function)
        all += map_get(&profile->counts, LLVMGetInstructionParent(instruction));
    FOR_LOOPS (loop, flow)
        if (loop_shape(loop).innermost && !loop_shape(loop).parent && floats_are_carried_in_order(loop))
            ordered += loop_work(loop, &profile->counts);
    flow_close(flow);
    return ordered > all / 2;
}

bool tree_interprets(const struct tree *tree, const struct profile *profile)
{
    enum { LEAST_CASES = 24, LONGEST_OPERATION = 200 /* instructions */ };
    double dispatches = 0, all = 0;
    FOR_BODY (instruction, tree->function) {
        double count = map_get(&profile->counts, LLVMGetInstructionParent(instruction));
        all += count;
        dispatches += ir_opcode(instruction) == LLVMSwitch && LLVMGetNumSuccessors(instruction) > LEAST_CASES
                          ? count
                          : 0;
    }
    return dispatches * LONGEST_OPERATION > all;
}

uint64_t tree_load_plainly(const struct tree *tree, LLVMValueRef copy)
{
    floats_unseal(copy);
    machine_retarget(copy, 128); /* builtins may need the instructions */
    return load_function(tree->closure, copy, EFFORT_QUICK, NULL, NULL, &(struct refusal){0});
}
