/* The pass: what happens to a module, in order. */
#include "plugin/plugin.h"

#include "common/protocol/packed_format.h"

#include <stdlib.h>

/* These instrument the code, and change its data, after the capture. */
static const char *const sanitizers[] = {
    "sanitize_address",  "sanitize_hwaddress",   "sanitize_memory",
    "sanitize_thread",   "sanitize_type",        "sanitize_numerical_stability",
    "sanitize_realtime", "sanitize_alloc_token", "safestack"};

/* These are resolved only by link-time optimization, from the whole program. */
static const char *const link_time_intrinsics[] = {
    "llvm.type.test", "llvm.public.type.test", "llvm.type.checked.load", "llvm.type.checked.load.relative"};

static bool can_embed(LLVMModuleRef module)
{
    const char *target = LLVMGetTarget(module);
    if (strncmp(target, "x86_64-", strlen("x86_64-")) != 0 || !strstr(target, "-linux") ||
        strstr(target, "x32"))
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
        if (has_attribute(function, "presplitcoroutine"))
            return false;
        for (size_t i = 0; i < COUNT_OF(sanitizers); i++)
            if (has_attribute(function, sanitizers[i]))
                return false;
    }
    return true;
}

/* Changes the function's form, but adds no code to it. Returns whether its entry deserves a site. */
static bool outline_loops(struct pass *pass, struct chooser *chooser, LLVMValueRef function, plan_list *plans)
{
    size_t count = 0, first = plans->count;
    struct loop *const *loops = loops_open(pass, function, &count);
    choose_loops(chooser, function, loops, count, plans);
    struct map *prepared = map_new();
    for (size_t i = first; i < plans->count; i++) {
        char *name = format("%s.loop.%zu", ir_name(function), i - first + 1);
        plans->items[i].outlined = outline_loop(pass, &plans->items[i], name);
        free(name);
    }
    for (size_t i = first; i < plans->count; i++)
        prepare_unwinding_exits(pass, &plans->items[i], prepared);
    map_free(prepared);
    loops_close(pass, function);
    return deserves_entry_site(function, count);
}

void plugin_run(struct pass *pass, LLVMModuleRef module, bool before_lto)
{
    if (!can_embed(module))
        return;
    /* A clone must give the answers that the machine code gives, whatever has become constant. */
    lower_constant_queries(pass, module);

    value_list functions = {0}, entries = {0};
    plan_list plans = {0};
    FOR_FUNCTIONS (function, module)
        if (is_emitted(function) && !has_attribute(function, "optnone") && !has_attribute(function, "naked"))
            LIST_ADD(functions, function);
    struct chooser *chooser = chooser_new(pass, module);
    FOR_LIST (function, functions)
        if (outline_loops(pass, chooser, *function, &plans))
            LIST_ADD(entries, *function);
    chooser_free(chooser);

    struct embedding *embedding = embed_module(module, &plans, before_lto);

    FOR_LIST (function, entries)
        add_entry_site(*function);
    FOR_LIST (plan, plans) {
        add_loop_site(plan);
        /* A loop is found through the function whose code holds it. */
        if (before_lto && !has_attribute(plan->function, "alwaysinline"))
            LLVMAddAttributeAtIndex(plan->function, LLVMAttributeFunctionIndex,
                                    new_attribute(plan->function, "noinline", 0));
        LLVMDeleteFunction(plan->outlined);
    }
    /* The sites let addresses escape. The tables only seem to, so they come afterwards. */
    if (plans.count)
        recompute_alias_analysis(pass, module);
    embed_tables(embedding);

    FOR_LIST (plan, plans)
        plan_free(plan);
    free(plans.items);
    free(entries.items);
    free(functions.items);
}
