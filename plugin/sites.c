/* Adds sites to the code that is compiled ahead of time. The embedded IR has none of this. */
#include "plugin/plugin.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <sys/param.h>

enum { HOT_WEIGHT = 1 << 20 };

static bool has_string_attribute(LLVMValueRef function, const char *name)
{
    return LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, strlen(name));
}

/* Prologue data, unlike -fpatchable-function-entry, needs no table of addresses that the loader would
 * relocate. */
void site_add_entry(LLVMValueRef function)
{
    if (LLVMHasPrologueData(function) || LLVMHasPrefixData(function) ||
        has_string_attribute(function, "patchable-function-entry") ||
        has_string_attribute(function, "fentry-call") || has_string_attribute(function, "split-stack"))
        return;
    struct bytes site =
        target_entry_site(module_flag(LLVMGetGlobalParent(function), "cf-protection-branch", 0));
    LLVMSetPrologueData(
        function, LLVMConstStringInContext2(context_of(function), (const char *)site.data, site.size, true));
    if (LLVMGetAlignment(function) < TARGET_CACHE_LINE)
        LLVMSetAlignment(function, TARGET_CACHE_LINE);
}

/* Only an invoke may lead to a landing pad, so a site joins just after it. The block there gets a phi for
   each of the pad's phis, and a last one for the exception. */
void site_prepare_unwinding_exits(const struct plan *plan, struct value_map *prepared)
{
    for (size_t i = 0; i < plan->exits.count; i++) {
        LLVMBasicBlockRef block = plan->exits.items[i].block;
        if (plan->exits.items[i].kind != EXIT_UNWIND || map_get_pointer(prepared, block))
            continue;
        LLVMValueRef rest = LLVMGetNextInstruction(first_after_phis(block));
        map_set_pointer(prepared, block, bridge_split_block(rest));
        LLVMBuilderRef builder = LLVMCreateBuilderInContext(context_of(rest));
        LLVMPositionBuilderBeforeInstrAndDbgRecords(builder, rest);
        FOR_INSTRUCTIONS (value, block) {
            if (LLVMIsATerminatorInst(value))
                break;
            LLVMValueRef joined = LLVMBuildPhi(builder, LLVMTypeOf(value), "");
            LLVMReplaceAllUsesWith(value, joined);
            add_incoming(joined, value, block);
        }
        LLVMDisposeBuilder(builder);
    }
}

void site_divert_back_edge(LLVMBasicBlockRef latch, LLVMBasicBlockRef header, LLVMValueRef branch)
{
    LLVMValueRef last = LLVMGetBasicBlockTerminator(latch);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++)
        if (LLVMGetSuccessor(last, i) == header)
            LLVMSetSuccessor(last, i, LLVMGetInstructionParent(branch));
    unsigned hints = metadata_kind(last, "llvm.loop");
    LLVMSetMetadata(branch, hints, LLVMGetMetadata(last, hints));
    LLVMSetMetadata(last, hints, NULL);
}

struct site_builder {
    const struct plan *plan;
    LLVMContextRef context;
    LLVMBuilderRef builder;
    LLVMValueRef results;
    LLVMBasicBlockRef restart; /* heads an outer loop, so that the real one keeps its induction variables */
};

static LLVMBasicBlockRef new_block(const struct site_builder *site, const char *name)
{
    return LLVMAppendBasicBlockInContext(site->context, site->plan->function, name);
}

static LLVMBasicBlockRef begin_block(const struct site_builder *site, const char *name)
{
    LLVMBasicBlockRef block = new_block(site, name);
    LLVMPositionBuilderAtEnd(site->builder, block);
    return block;
}

static LLVMValueRef int32(const struct site_builder *site, uint64_t value)
{
    return LLVMConstInt(LLVMInt32TypeInContext(site->context), value, false);
}

/* A line of its own: every thread reads it on every iteration, so nothing near it may be written. */
static LLVMValueRef add_slot(const struct plan *plan)
{
    LLVMContextRef context = context_of(plan->function);
    LLVMTypeRef type =
        LLVMArrayType2(LLVMPointerTypeInContext(context, 0), TARGET_CACHE_LINE / sizeof(uint64_t));
    char *name = format("%s.slot", ir_name(plan->outlined));
    LLVMValueRef slot = LLVMAddGlobal(LLVMGetGlobalParent(plan->function), type, name);
    free(name);
    LLVMSetInitializer(slot, LLVMConstNull(type));
    LLVMSetLinkage(slot, LLVMPrivateLinkage);
    LLVMSetAlignment(slot, TARGET_CACHE_LINE);
    LLVMSetComdat(slot, LLVMGetComdat(plan->function));
    return slot;
}

/* The restart block takes over the header's first values, in the same order. */
static void build_restart(struct site_builder *site)
{
    const struct plan *plan = site->plan;
    site->restart = begin_block(site, "restart");
    LLVMMoveBasicBlockBefore(site->restart, plan->header);
    FOR_PHIS (phi, plan->header) {
        LLVMValueRef first = LLVMBuildPhi(site->builder, LLVMTypeOf(phi), "");
        add_incoming(first, incoming_value(phi, plan->preheader), plan->preheader);
        LLVMSetOperand(phi, incoming_index(phi, plan->preheader), first);
    }
    /* An empty block would be folded into the header, and the two loops into one. This makes no code. */
    unsigned id = LLVMLookupIntrinsicID("llvm.sideeffect", strlen("llvm.sideeffect"));
    LLVMValueRef keep = LLVMGetIntrinsicDeclaration(LLVMGetGlobalParent(plan->function), id, NULL, 0);
    LLVMBuildCall2(site->builder, LLVMGlobalGetValueType(keep), keep, NULL, 0, "");
    LLVMBuildBr(site->builder, plan->header);
    bridge_retarget_phis(plan->header, plan->preheader, site->restart);
    LLVMSetSuccessor(LLVMGetBasicBlockTerminator(plan->preheader), 0, site->restart);
}

/* Ends the current block by going to `to`, whose phis get the results that the outlined loop stored for the
   phis of `from`, and then `last`. */
static void build_arrival(const struct site_builder *site, LLVMBasicBlockRef from, LLVMBasicBlockRef to,
                          LLVMValueRef last)
{
    LLVMBasicBlockRef here = LLVMGetInsertBlock(site->builder);
    LLVMValueRef receiver = LLVMGetFirstInstruction(to);
    size_t end = 0;
    FOR_PHIS (phi, from) {
        LLVMValueRef address = plan_result_address(site->builder, site->results, &end, phi);
        add_incoming(receiver, LLVMBuildLoad2(site->builder, LLVMTypeOf(phi), address, ""), here);
        receiver = LLVMGetNextInstruction(receiver);
    }
    if (last)
        add_incoming(receiver, last, here);
    LLVMBuildBr(site->builder, to);
}

static void dispatch_exits(const struct site_builder *site, LLVMValueRef dispatch, LLVMValueRef exception)
{
    for (size_t i = 0; i < site->plan->exits.count; i++) {
        struct loop_exit exit = site->plan->exits.items[i];
        if (exit.kind != (exception ? EXIT_UNWIND : EXIT_BRANCH))
            continue;
        LLVMAddCase(dispatch, int32(site, FIRST_EXIT + i), begin_block(site, "leave"));
        build_arrival(site, exit.block,
                      exception ? LLVMGetSuccessor(LLVMGetBasicBlockTerminator(exit.block), 0) : exit.block,
                      exception);
    }
}

/* `test` leads to the header, and is NULL where the call comes within the header. */
static LLVMValueRef build_call(const struct site_builder *site, LLVMBasicBlockRef test,
                               LLVMBasicBlockRef unwind)
{
    const struct plan *plan = site->plan;
    size_t end = 0;
    FOR_LIST (value, plan->live) {
        bool carried = test && LLVMIsAPHINode(*value) && LLVMGetInstructionParent(*value) == plan->header;
        /* Volatile, or they would be packed into vectors ahead of the loop. */
        LLVMSetVolatile(LLVMBuildStore(site->builder, carried ? incoming_value(*value, test) : *value,
                                       plan_result_address(site->builder, site->results, &end, *value)),
                        true);
    }
    LLVMValueRef osr_entry = osr_entry_add(plan), results = site->results, call = NULL;
    LLVMTypeRef type = LLVMGlobalGetValueType(osr_entry);
    if (unwind) {
        LLVMBasicBlockRef returned = new_block(site, "returned");
        call = LLVMBuildInvoke2(site->builder, type, osr_entry, &results, 1, returned, unwind, "");
        LLVMPositionBuilderAtEnd(site->builder, returned);
    } else {
        call = LLVMBuildCall2(site->builder, type, osr_entry, &results, 1, "");
    }
    LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(osr_entry));
    osr_entry_keep_strictness(plan, call);
    return call;
}

static void build_unwinding(const struct site_builder *site, LLVMBasicBlockRef unwind)
{
    LLVMPositionBuilderAtEnd(site->builder, unwind);
    LLVMValueRef pad = LLVMInstructionClone(site->plan->landing_pad);
    LLVMInsertIntoBuilder(site->builder, pad);
    LLVMBasicBlockRef onwards = new_block(site, "onwards");
    LLVMValueRef code =
        LLVMBuildLoad2(site->builder, LLVMInt32TypeInContext(site->context), site->results, "");
    dispatch_exits(site, LLVMBuildSwitch(site->builder, code, onwards, 0), pad);
    LLVMPositionBuilderAtEnd(site->builder, onwards);
    LLVMBuildResume(site->builder, pad);
}

/* It goes on at `unchanged` if the outlined loop has done nothing. */
static void build_cold_path(const struct site_builder *site, LLVMBasicBlockRef test, LLVMBasicBlockRef cold,
                            LLVMBasicBlockRef unchanged)
{
    const struct plan *plan = site->plan;
    LLVMPositionBuilderAtEnd(site->builder, cold);
    LLVMBasicBlockRef unwind = plan->landing_pad ? new_block(site, "unwind") : NULL;
    LLVMValueRef dispatch = LLVMBuildSwitch(site->builder, build_call(site, test, unwind), unchanged, 0);
    LLVMAddCase(dispatch, int32(site, LOOP_UNFINISHED), begin_block(site, "resume"));
    build_arrival(site, plan->header, site->restart, NULL);
    dispatch_exits(site, dispatch, NULL);
    if (unwind)
        build_unwinding(site, unwind);
}

static void expect_taken(const struct site_builder *site, LLVMValueRef branch)
{
    LLVMMetadataRef weights[] = {
        LLVMMDStringInContext2(site->context, "branch_weights", strlen("branch_weights")),
        LLVMValueAsMetadata(int32(site, HOT_WEIGHT)), LLVMValueAsMetadata(int32(site, 1))};
    LLVMSetMetadata(
        branch, metadata_kind(branch, "prof"),
        LLVMMetadataAsValue(site->context, LLVMMDNodeInContext2(site->context, weights, COUNT_OF(weights))));
}

/* Any address would divert a direct dispatch. This one keeps the linker from dropping the offsets. */
static void keep_offsets(const struct plan *plan)
{
    LLVMTypeRef pointer = LLVMTypeOf(plan->slot);
    LLVMValueRef words[TARGET_CACHE_LINE / sizeof(uint64_t)];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = i == offsetof(struct format_slot, diverting_table) / sizeof(uint64_t)
                       ? plan->offsets
                       : LLVMConstNull(pointer);
    LLVMSetInitializer(plan->slot, LLVMConstArray2(pointer, words, COUNT_OF(words)));
}

/* It is null while the site is at rest. */
static LLVMValueRef load_switch(const struct site_builder *site)
{
    const struct plan *plan = site->plan;
    if (!plan->is_dispatch)
        return osr_entry_load_slot(site->builder, plan);
    LLVMTypeRef pointer = LLVMTypeOf(plan->slot);
    LLVMValueRef index = int32(site, offsetof(struct format_slot, table) / sizeof(uint64_t));
    LLVMValueRef table = LLVMBuildLoad2(site->builder, pointer,
                                        LLVMBuildGEP2(site->builder, pointer, plan->slot, &index, 1, ""), "");
    LLVMSetVolatile(table, true);
    return table;
}

static void enter_by_test(const struct site_builder *site)
{
    const struct plan *plan = site->plan;
    LLVMBasicBlockRef test = begin_block(site, "test"), cold = new_block(site, "cold");
    LLVMMoveBasicBlockAfter(test, plan->latch);
    LLVMValueRef branch = LLVMBuildCondBr(
        site->builder, LLVMBuildIsNull(site->builder, load_switch(site), ""), plan->header, cold);
    expect_taken(site, branch);
    site_divert_back_edge(plan->latch, plan->header, branch);
    bridge_retarget_phis(plan->header, plan->latch, test);

    LLVMBasicBlockRef unchanged = begin_block(site, "unchanged");
    LLVMValueRef receiver = LLVMGetFirstInstruction(site->restart);
    FOR_PHIS (phi, plan->header) {
        add_incoming(receiver, incoming_value(phi, test), unchanged);
        receiver = LLVMGetNextInstruction(receiver);
    }
    LLVMBuildBr(site->builder, site->restart);
    build_cold_path(site, test, cold, unchanged);
}

/* The loop itself stays as it is, so it can still be vectorized. */
static void enter_before_loop(const struct site_builder *site)
{
    const struct plan *plan = site->plan;
    LLVMBasicBlockRef start = bridge_split_block(LLVMGetBasicBlockTerminator(site->restart)),
                      cold = new_block(site, "cold");
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(site->restart));
    LLVMPositionBuilderAtEnd(site->builder, site->restart);
    expect_taken(site,
                 LLVMBuildCondBr(site->builder,
                                 LLVMBuildIsNull(site->builder, osr_entry_load_slot(site->builder, plan), ""),
                                 start, cold));
    build_cold_path(site, start, cold, start);
}

static void enter_by_table(const struct site_builder *site)
{
    LLVMValueRef choice = LLVMGetBasicBlockTerminator(site->plan->header);
    LLVMSetMetadata(choice, metadata_kind(choice, MARK_THREADED), NULL);
    pass_copy_dispatches();
    LLVMBasicBlockRef cold = bridge_jump_by_table(choice, site->plan->slot),
                      unchanged = bridge_split_block(choice);
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(cold));
    build_cold_path(site, NULL, cold, unchanged);
}

void site_add_loop(struct plan *plan)
{
    plan->slot = add_slot(plan);
    /* The outlined loop starts and ends these lifetimes unseen, so the objects must last for the whole call.
     */
    FOR_LIST (object, plan->borrowed)
        FOR_USES (use, *object)
            if (is_lifetime_marker(LLVMGetUser(use)))
                LLVMInstructionEraseFromParent(LLVMGetUser(use));

    struct site_builder site = {.plan = plan, .context = context_of(plan->function)};
    site.builder = LLVMCreateBuilderInContext(site.context);
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(plan->function);
    LLVMPositionBuilder(site.builder, entry, LLVMGetFirstInstruction(entry));
    size_t live_size = 0;
    FOR_LIST (value, plan->live)
        plan_place_result(&live_size, *value);
    site.results = LLVMBuildAlloca(
        site.builder, LLVMArrayType2(LLVMInt8TypeInContext(site.context), MAX(plan->results_size, live_size)),
        "results");
    LLVMSetAlignment(site.results, RESULTS_ALIGNMENT);
    LLVMSetCurrentDebugLocation2(site.builder,
                                 LLVMInstructionGetDebugLoc(LLVMGetBasicBlockTerminator(plan->latch)));
    build_restart(&site);

    if (direct_jump(plan)) {
        pass_copy_dispatches();
        direct_bypass_latch(plan);
        keep_offsets(plan);
        enter_by_test(&site);
    } else {
        (plan->is_dispatch      ? enter_by_table
         : plan->is_tested_once ? enter_before_loop
                                : enter_by_test)(&site);
    }
    LLVMDisposeBuilder(site.builder);
}
