/* The pass: what happens to a module, in order. */
#include "plugin/plugin.h"

#include <stdlib.h>

/* These instrument the code, and change its data, after the capture. */
static const char *const sanitizers[] = {
    "sanitize_address",  "sanitize_hwaddress",   "sanitize_memory",
    "sanitize_thread",   "sanitize_type",        "sanitize_numerical_stability",
    "sanitize_realtime", "sanitize_alloc_token", "safestack"};

/* These are resolved only by link-time optimization, from the whole program. */
static const char *const link_time_intrinsics[] = {
    "llvm.type.test", "llvm.public.type.test", "llvm.type.checked.load", "llvm.type.checked.load.relative"};

/* Under control-flow integrity, LTO gives such a function another address. */
static bool has_type_metadata(LLVMValueRef function)
{
    size_t count = 0;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(function, &count);
    bool found = false;
    for (size_t i = 0; i < count; i++)
        found |= LLVMValueMetadataEntriesGetKind(entries, i) == metadata_kind(function, "type");
    LLVMDisposeValueMetadataEntries(entries);
    return found;
}

static bool can_embed(LLVMModuleRef module, struct build build)
{
    if (!target_accepts_triple(LLVMGetTarget(module)))
        return false;
    FOR_GLOBALS (global, module)
        if (LLVMGetSection(global) && !strcmp(LLVMGetSection(global), FORMAT_MODULES))
            return false;
    for (size_t i = 0; i < COUNT_OF(link_time_intrinsics); i++) {
        LLVMValueRef intrinsic = LLVMGetNamedFunction(module, link_time_intrinsics[i]);
        if (intrinsic && LLVMGetFirstUse(intrinsic))
            return false;
    }
    FOR_FUNCTIONS (function, module) {
        if (has_attribute(function, "presplitcoroutine") || (build.before_lto && has_type_metadata(function)))
            return false;
        for (size_t i = 0; i < COUNT_OF(sanitizers); i++)
            if (has_attribute(function, sanitizers[i]))
                return false;
    }
    return true;
}

/* Changes the function's form, but adds no code to it. Returns whether its entry deserves a site. */
static bool outline_loops(struct chooser *chooser, LLVMValueRef function, plan_list *plans)
{
    if (!may_have_loops(function))
        return choose_entry(function, false);
    size_t count = 0, first = plans->count;
    struct flow *flow = flow_open(function);
    flow_loops(flow, &count);
    choose_loops(chooser, function, flow, plans);
    for (size_t i = first; i < plans->count; i++) {
        char *name = format("%s.loop.%zu", ir_name(function), i - first + 1);
        plans->items[i].outlined = outline_loop(&plans->items[i], name);
        if (direct_jump(&plans->items[i]))
            direct_finish_outline(&plans->items[i]);
        free(name);
    }
    flow_close(flow);
    struct value_map prepared = {0};
    for (size_t i = first; i < plans->count; i++)
        site_prepare_unwinding_exits(&plans->items[i], &prepared);
    map_clear(&prepared);
    return choose_entry(function, count);
}

static bool may_have_sites(LLVMValueRef function)
{
    return is_emitted(function) && !has_attribute(function, "optnone") && !has_attribute(function, "naked");
}

void plugin_run(struct pass *pass, LLVMModuleRef module, struct build build)
{
    if (!can_embed(module, build))
        return;
    launches_redirect(module);
    FOR_FUNCTIONS (function, module)
        if (may_have_sites(function) && interpreter_unthread(function))
            pass_forget(pass, function);
    /* A clone must give the answers that the machine code gives, whatever has become constant. */
    pass_prepare(pass, module);

    value_list functions = {0}, entries = {0};
    plan_list plans = {0};
    FOR_FUNCTIONS (function, module)
        if (may_have_sites(function))
            LIST_ADD(functions, function);
    struct chooser *chooser = chooser_new(module);
    FOR_LIST (function, functions)
        if (outline_loops(chooser, *function, &plans))
            LIST_ADD(entries, *function);
    chooser_free(chooser);

    struct embedding *embedding = embed_module(module, &plans, build);

    FOR_LIST (function, entries)
        site_add_entry(*function);
    FOR_LIST (plan, plans) {
        site_add_loop(plan);
        /* A loop is found through the function whose code holds it. */
        if (build.before_lto && !has_attribute(plan->function, "alwaysinline"))
            LLVMAddAttributeAtIndex(plan->function, LLVMAttributeFunctionIndex,
                                    new_attribute(plan->function, "noinline", 0));
        LLVMDeleteFunction(plan->outlined);
    }
    FOR_LIST (function, functions)
        interpreter_rethread(*function);
    /* The sites let addresses escape. The tables only seem to, so they come afterwards. */
    if (plans.count)
        pass_recompute_aliases(pass, module);
    embed_tables(embedding);

    FOR_LIST (plan, plans)
        plan_free(plan);
    free(plans.items);
    free(entries.items);
    free(functions.items);
}
