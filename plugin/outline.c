/* Copies a planned loop into a function of its own, with the contract of common/protocol/packed_format.h. */
#include "plugin/plugin.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>
#include <stdlib.h>

/* What is true of a function's code and not only of a whole call. String attributes describe the target. */
static const char *const inherited[] = {"uwtable",
                                        "mustprogress",
                                        "strictfp",
                                        "null_pointer_is_valid",
                                        "noimplicitfloat",
                                        "noredzone",
                                        "optsize",
                                        "ssp",
                                        "sspstrong",
                                        "sspreq",
                                        "speculative_load_hardening"};

struct outliner {
    const struct plan *plan;
    LLVMValueRef function;
    LLVMBuilderRef builder;
    struct value_map *copies; /* of values and of blocks */
};

void outline_inherit_attributes(LLVMValueRef function, LLVMValueRef from)
{
    unsigned count = LLVMGetAttributeCountAtIndex(from, LLVMAttributeFunctionIndex);
    LLVMAttributeRef *attributes = allocate(count, sizeof *attributes);
    LLVMGetAttributesAtIndex(from, LLVMAttributeFunctionIndex, attributes);
    for (unsigned i = 0; i < count; i++) {
        bool wanted = LLVMIsStringAttribute(attributes[i]);
        for (size_t k = 0; !wanted && k < COUNT_OF(inherited); k++)
            wanted = LLVMGetEnumAttributeKind(attributes[i]) == ir_attribute_kind(inherited[k]);
        if (wanted)
            LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attributes[i]);
    }
    free(attributes);
    if (LLVMHasPersonalityFn(from))
        LLVMSetPersonalityFn(function, LLVMGetPersonalityFn(from));
}

static void describe(LLVMValueRef function, unsigned argument, const char *attribute, uint64_t value)
{
    LLVMAddAttributeAtIndex(function, argument + 1, new_attribute(function, attribute, value));
}

static bool leads_to_live_value(const struct plan *plan, LLVMValueRef pointer, struct value_map *seen)
{
    map_set_pointer(seen, pointer, pointer);
    FOR_USES (use, pointer) {
        LLVMValueRef user = LLVMGetUser(use);
        bool is_address = ir_kind(user) == LLVMPointerTypeKind || ir_kind(user) == LLVMVectorTypeKind;
        if (is_address && ir_opcode(user) != LLVMLoad && !map_get_pointer(seen, user) &&
            (list_holds(&plan->live, user) || leads_to_live_value(plan, user, seen)))
            return true;
    }
    return false;
}

/* What the original knew from seeing where the pointer came from. */
static void describe_pointer(const struct plan *plan, LLVMValueRef function, unsigned index,
                             LLVMValueRef pointer)
{
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    if (bridge_alignment(pointer, module) > 1)
        describe(function, index, "align", bridge_alignment(pointer, module));
    if (LLVMIsAAllocaInst(pointer) && LLVMIsAConstantInt(LLVMGetOperand(pointer, 0))) {
        uint64_t size = LLVMABISizeOfType(LLVMGetModuleDataLayout(module), LLVMGetAllocatedType(pointer)) *
                        LLVMConstIntGetZExtValue(LLVMGetOperand(pointer, 0));
        if (size)
            describe(function, index, "dereferenceable", size);
    }
    struct value_map seen = {0};
    if (flow_is_unshared(plan->flow, pointer, plan->header) && !leads_to_live_value(plan, pointer, &seen))
        describe(function, index, "noalias", 0);
    map_clear(&seen);
}

/* The optimizer often keeps only the wide value that a narrow variable was cut from. */
static const char *argument_name(LLVMValueRef value)
{
    const char *name = bridge_source_name(value);
    FOR_USES (use, value)
        if (!name && ir_opcode(LLVMGetUser(use)) == LLVMTrunc)
            name = bridge_source_name(LLVMGetUser(use));
    return name ? name : ir_name(value);
}

static LLVMValueRef declare(const struct plan *plan, const char *name)
{
    LLVMContextRef context = context_of(plan->function);
    unsigned count = FIXED_ARGUMENTS + plan->live.count;
    /* Clang discards local names, but reports show the arguments'. */
    bool discards_names = LLVMContextShouldDiscardValueNames(context);
    LLVMContextSetDiscardValueNames(context, false);
    LLVMTypeRef *types = allocate(count, sizeof *types);
    types[0] = LLVMInt64TypeInContext(context), types[1] = LLVMPointerTypeInContext(context, 0);
    for (unsigned i = FIXED_ARGUMENTS; i < count; i++)
        types[i] = LLVMTypeOf(plan->live.items[i - FIXED_ARGUMENTS]);
    LLVMValueRef function =
        LLVMAddFunction(LLVMGetGlobalParent(plan->function), name,
                        LLVMFunctionType(LLVMInt32TypeInContext(context), types, count, false));
    free(types);
    LLVMSetLinkage(function, LLVMInternalLinkage);
    outline_inherit_attributes(function, plan->function);
    if (!plan->throws && !plan->landing_pad)
        LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, new_attribute(function, "nounwind", 0));
    if (plan->fast_math)
        set_text_attribute(function, LOOP_FAST_MATH, plan->fast_math);
    describe(function, 1, "noalias", 0);
    describe(function, 1, "align", RESULTS_ALIGNMENT);
    describe(function, 1, "dereferenceable", plan->results_size);
    for (unsigned i = FIXED_ARGUMENTS; i < count; i++) {
        LLVMValueRef value = plan->live.items[i - FIXED_ARGUMENTS];
        ir_rename(LLVMGetParam(function, i), argument_name(value));
        if (is_narrow(value))
            describe(function, i, "zeroext", 0);
        if (plan_holds(plan, value))
            LLVMAddAttributeAtIndex(
                function, i + 1,
                LLVMCreateStringAttribute(context, LOOP_CARRIED, strlen(LOOP_CARRIED), "", 0));
        else if (ir_kind(value) == LLVMPointerTypeKind)
            describe_pointer(plan, function, i, value);
    }
    ir_rename(LLVMGetParam(function, 0), "budget");
    ir_rename(LLVMGetParam(function, 1), "results");
    LLVMContextSetDiscardValueNames(context, discards_names);
    return function;
}

static LLVMValueRef copy_of(const struct outliner *out, LLVMValueRef value)
{
    LLVMValueRef copy = map_get_pointer(out->copies, value);
    return copy ? copy : value;
}

static LLVMBasicBlockRef block_copy(const struct outliner *out, LLVMBasicBlockRef block)
{
    return LLVMValueAsBasicBlock(map_get_pointer(out->copies, LLVMBasicBlockAsValue(block)));
}

static LLVMBasicBlockRef begin_block(const struct outliner *out, LLVMBasicBlockRef original, const char *name)
{
    LLVMBasicBlockRef block = LLVMAppendBasicBlockInContext(context_of(out->function), out->function, name);
    LLVMPositionBuilderAtEnd(out->builder, block);
    if (original)
        map_set_pointer(out->copies, LLVMBasicBlockAsValue(original), LLVMBasicBlockAsValue(block));
    return block;
}

/* A phi is left empty; anything else still has the original's operands. */
static LLVMValueRef copy_instruction(const struct outliner *out, LLVMValueRef instruction)
{
    LLVMValueRef copy = NULL;
    if (LLVMIsAPHINode(instruction)) {
        copy = LLVMBuildPhi(out->builder, LLVMTypeOf(instruction), "");
        if (LLVMCanValueUseFastMathFlags(instruction))
            LLVMSetFastMathFlags(copy, LLVMGetFastMathFlags(instruction));
    } else {
        copy = LLVMInstructionClone(instruction);
        LLVMInsertIntoBuilder(out->builder, copy);
    }
    map_set_pointer(out->copies, instruction, copy);
    return copy;
}

static void remap_operands(const struct outliner *out, LLVMValueRef copy)
{
    for (int i = 0; i < LLVMGetNumOperands(copy); i++)
        LLVMSetOperand(copy, i, copy_of(out, LLVMGetOperand(copy, i)));
}

/* An undefined value becomes zero, since a rehearsal compares the results. */
static void fill_phi(const struct outliner *out, LLVMValueRef phi)
{
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMValueRef value = LLVMGetIncomingValue(phi, i);
        add_incoming(copy_of(out, phi),
                     LLVMIsUndef(value) ? LLVMConstNull(LLVMTypeOf(value)) : copy_of(out, value),
                     block_copy(out, LLVMGetIncomingBlock(phi, i)));
    }
}

static void recompute(const struct outliner *out, LLVMValueRef value)
{
    if (map_get_pointer(out->copies, value) || !list_holds(&out->plan->recomputed, value))
        return;
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        recompute(out, LLVMGetOperand(value, i));
    remap_operands(out, copy_instruction(out, value));
}

static void store_result(const struct outliner *out, size_t *end, LLVMValueRef phi, LLVMValueRef value)
{
    LLVMBuildStore(out->builder, value,
                   plan_result_address(out->builder, LLVMGetParam(out->function, 1), end, phi));
}

static LLVMValueRef result_code(const struct outliner *out, size_t code)
{
    return LLVMConstInt(LLVMInt32TypeInContext(context_of(out->function)), code, false);
}

static void build_termination(const struct outliner *out, LLVMBasicBlockRef block)
{
    LLVMValueRef pad = copy_instruction(out, first_after_phis(block));
    LLVMValueRef exception = LLVMBuildExtractValue(out->builder, pad, 0, "");
    LLVMValueRef call = LLVMInstructionClone(plan_first_effect(block));
    LLVMSetOperand(call, 0, exception);
    LLVMInsertIntoBuilder(out->builder, call);
}

static void build_exit(const struct outliner *out, const struct loop_exit *exit, size_t code)
{
    LLVMPositionBuilderAtEnd(out->builder, block_copy(out, exit->block));
    if (exit->kind == EXIT_TERMINATE)
        build_termination(out, exit->block);
    if (exit->kind == EXIT_TERMINATE || exit->kind == EXIT_UNREACHABLE) {
        LLVMBuildUnreachable(out->builder);
        return;
    }
    FOR_PHIS (phi, exit->block) {
        copy_instruction(out, phi);
        fill_phi(out, phi);
    }
    LLVMValueRef pad = NULL;
    if (exit->kind == EXIT_UNWIND) {
        pad = LLVMBuildLandingPad(out->builder, LLVMTypeOf(out->plan->landing_pad), NULL, 0, "");
        LLVMSetCleanup(pad, true);
        LLVMBuildStore(out->builder, result_code(out, code), LLVMGetParam(out->function, 1));
    }
    size_t end = 0;
    FOR_PHIS (phi, exit->block)
        store_result(out, &end, phi, copy_of(out, phi));
    if (pad)
        LLVMBuildResume(out->builder, pad);
    else
        LLVMBuildRet(out->builder, result_code(out, code));
}

/* Starts the header's phis from the arguments. Returns a block that gives back their values in the iteration
   that is due: this one in a dispatch, else the next. */
static LLVMBasicBlockRef carry_values(const struct outliner *out, LLVMBasicBlockRef entry,
                                      LLVMBasicBlockRef latch)
{
    const struct plan *plan = out->plan;
    LLVMBasicBlockRef unfinished = begin_block(out, NULL, "unfinished");
    size_t end = 0;
    for (unsigned i = 0; i < plan->live.count; i++) {
        LLVMValueRef phi = plan->live.items[i];
        if (!plan_holds(plan, phi))
            continue;
        LLVMValueRef next = copy_of(out, incoming_value(phi, plan->latch));
        add_incoming(copy_of(out, phi), LLVMGetParam(out->function, FIXED_ARGUMENTS + i), entry);
        add_incoming(copy_of(out, phi), next, latch);
        store_result(out, &end, phi, plan->is_dispatch ? copy_of(out, phi) : next);
    }
    LLVMBuildRet(out->builder, result_code(out, LOOP_UNFINISHED));
    return unfinished;
}

/* The count is in memory, so that a clone can pass this block by. */
static void count_at_dispatch(const struct outliner *out, LLVMBasicBlockRef entry)
{
    LLVMBuilderRef builder = out->builder;
    LLVMBasicBlockRef header = block_copy(out, out->plan->header);
    LLVMBasicBlockRef unfinished = carry_values(out, entry, block_copy(out, out->plan->latch));
    LLVMValueRef budget = LLVMGetParam(out->function, 0);
    LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(entry));
    LLVMValueRef count = LLVMBuildAlloca(builder, LLVMTypeOf(budget), "allowed");
    LLVMBuildStore(builder, budget, count);
    LLVMBasicBlockRef cases = bridge_split_block(LLVMGetBasicBlockTerminator(header));
    LLVMBasicBlockRef countdown = bridge_split_block(LLVMGetBasicBlockTerminator(header));
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(countdown));
    LLVMPositionBuilderAtEnd(builder, countdown);
    LLVMValueRef allowed = LLVMBuildLoad2(builder, LLVMTypeOf(budget), count, "");
    LLVMBuildStore(builder, LLVMBuildAdd(builder, allowed, LLVMConstAllOnes(LLVMTypeOf(budget)), ""), count);
    LLVMValueRef branch = LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, allowed, ""), unfinished, cases);
    LLVMSetMetadata(branch, metadata_kind(branch, MARK_COUNTDOWN),
                    LLVMMDNodeInContext(context_of(branch), NULL, 0));
}

static void count_at_back_edge(const struct outliner *out, LLVMBasicBlockRef entry)
{
    const struct plan *plan = out->plan;
    LLVMBuilderRef builder = out->builder;
    LLVMBasicBlockRef header = block_copy(out, plan->header), countdown = begin_block(out, NULL, "countdown");
    LLVMBasicBlockRef unfinished = carry_values(out, entry, countdown);
    LLVMValueRef budget = LLVMGetParam(out->function, 0);
    LLVMPositionBuilder(builder, header, LLVMGetFirstInstruction(header));
    LLVMValueRef allowed = LLVMBuildPhi(builder, LLVMTypeOf(budget), "allowed");
    LLVMPositionBuilderAtEnd(builder, countdown);
    LLVMValueRef left = LLVMBuildNSWAdd(builder, allowed, LLVMConstAllOnes(LLVMTypeOf(budget)), "left");
    add_incoming(allowed, budget, entry);
    add_incoming(allowed, left, countdown);
    site_divert_back_edge(block_copy(out, plan->latch), header,
                          LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, left, ""), unfinished, header));
}

static void copy_loop(const struct outliner *out)
{
    const struct plan *plan = out->plan;
    size_t count = loop_shape(plan->loop).block_count;
    const LLVMBasicBlockRef *blocks = loop_shape(plan->loop).blocks;
    for (size_t i = 0; i < count; i++) {
        begin_block(out, blocks[i], "");
        FOR_INSTRUCTIONS (instruction, blocks[i])
            if (!is_lifetime_marker(instruction) || !list_holds(&plan->borrowed, marked_object(instruction)))
                copy_instruction(out, instruction);
    }
    for (size_t i = 0; i < plan->exits.count; i++)
        begin_block(out, plan->exits.items[i].block, "exit");
    for (size_t i = 0; i < count; i++)
        FOR_INSTRUCTIONS (instruction, blocks[i]) {
            LLVMValueRef copy = map_get_pointer(out->copies, instruction);
            if (LLVMIsAPHINode(copy) && blocks[i] != plan->header)
                fill_phi(out, instruction);
            else if (copy)
                remap_operands(out, copy);
        }
}

LLVMValueRef outline_loop(const struct plan *plan, const char *name)
{
    struct outliner out = {plan, declare(plan, name), LLVMCreateBuilderInContext(context_of(plan->function)),
                           &(struct value_map){0}};
    for (unsigned i = 0; i < plan->live.count; i++)
        map_set_pointer(out.copies, plan->live.items[i], LLVMGetParam(out.function, FIXED_ARGUMENTS + i));
    LLVMBasicBlockRef entry = begin_block(&out, NULL, "entry");
    for (size_t i = 0; i < plan->recomputed.count; i++)
        recompute(&out, plan->recomputed.items[i]);
    copy_loop(&out);
    LLVMPositionBuilderAtEnd(out.builder, entry);
    LLVMBuildBr(out.builder, block_copy(&out, plan->header));
    for (size_t i = 0; i < plan->exits.count; i++)
        build_exit(&out, &plan->exits.items[i], FIRST_EXIT + i);
    (plan->is_dispatch ? count_at_dispatch : count_at_back_edge)(&out, entry);
    bridge_adopt_debug_locations(out.function, plan->function);
    LLVMDisposeBuilder(out.builder);
    map_clear(out.copies);
    return out.function;
}
