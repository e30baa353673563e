#include "specializer/profile/fusion.h"

#include "common/base/options.h"
#include "common/ir/signature.h"
#include "specializer/model/hints.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/profile/chains.h"
#include "specializer/profile/tree.h"
#include "specializer/replay/load.h"

#include <stdlib.h>

enum { MOST_ROUNDS = 3, CHECKED_CALLS = 16, CHECK_LIMIT_NS = 2 * SECOND, FILLER = 0xa5 };

static bool rule_names_function(const struct rule *rule, const struct function *function)
{
    bool named = rule_step(rule, function);
    FOR_LIST (release, rule->releases)
        named |= function && (*release)->first.function == function;
    return named;
}

static const struct function *callee_of(struct closure *closure, LLVMValueRef declaration)
{
    const struct function *function = closure_callee(closure, declaration);
    if (function)
        marks_add(function->image);
    return function;
}

/* Gathered anew when a callee's library has brought more marks. */
static struct rules *known_rules(void)
{
    static struct rules rules;
    static size_t mark_count;
    const struct marks *marks = marks_add(NULL);
    if (options.fusion && marks->list.count != mark_count)
        rules = rules_gather(marks);
    mark_count = marks->list.count;
    return &rules;
}

bool fusion_holds_back(struct tree *tree, LLVMValueRef declaration)
{
    const struct function *function = tree->fusion.is_done ? NULL : callee_of(tree->closure, declaration);
    bool named = false;
    FOR_LIST (rule, known_rules()->list)
        named |= rule_names_function(rule, function);
    tree->fusion.holds_calls |= named;
    return named;
}

static const struct function *resolve(LLVMValueRef call, const struct resolver *resolver)
{
    if (ir_callee(call))
        return callee_of(resolver->closure, ir_callee(call));
    const struct profile *profile = resolver->profile;
    struct table_entry targets[MAX_TARGETS];
    for (size_t i = 0; profile && i < profile->points.count; i++)
        if (profile->points.items[i].call == call && !has_mark(call, PROMOTED) &&
            find_targets(profile, i, targets) == 1) {
            LLVMValueRef declaration = closure_declare(resolver->closure, targets->value);
            return declaration ? callee_of(resolver->closure, declaration) : NULL;
        }
    return NULL;
}

static void note_problem(const struct tree *tree, const struct rule *rule)
{
    root_note(tree->root, tree->notes, "skipped the fusion rule %s: %s", rule->name, rule->problem);
}

static bool can_inline_all(const struct tree *tree, const struct rule *rule)
{
    bool can =
        declare_marked(tree->closure, rule->ends->first) && declare_marked(tree->closure, rule->ends->second);
    FOR_LIST (step, rule->steps)
        can = can && declare_marked(tree->closure, (*step)->second);
    return can;
}

/* Only a rule for a function that the tree calls is worth verifying, or a note. */
static bool applies(const struct tree *tree, struct rule *rule, const struct resolver *resolver)
{
    bool is_called = false;
    FOR_BODY (call, tree->function)
        is_called = is_called || (ir_is_call(call) && rule_step(rule, resolve(call, resolver)));
    if (is_called && rule_verify(rule) && !can_inline_all(tree, rule))
        rule_reject(rule, "one of its functions is excluded, or could be unloaded first");
    if (is_called && rule->problem)
        note_problem(tree, rule);
    return is_called && !rule->problem;
}

/* Looking at each callee brings in the marks of its library, which must not happen in a walk over the rules.
 */
static struct rules *rules_for(const struct tree *tree, const struct resolver *resolver)
{
    FOR_BODY (call, tree->function)
        if (ir_is_call(call))
            resolve(call, resolver);
    return known_rules();
}

bool fusion_resolve_targets(struct tree *tree, const struct profile *profile)
{
    if (!options.fusion || tree->fusion.is_done)
        return false;
    struct resolver resolver = {resolve, tree->closure, profile};
    struct rules *rules = rules_for(tree, &resolver);
    bool changed = false;
    FOR_LIST (rule, rules->list)
        for (bool again = applies(tree, rule, &resolver); again;) {
            struct chains chains = chains_find(tree->function, rule, &resolver);
            again = false;
            FOR_LIST (chain, chains.list)
                again = again || chain_make_direct(chain, &resolver);
            changed |= again;
            free(chains.list.items);
        }
    tree->fusion.holds_calls |= changed;
    if (changed)
        tree_tidy(tree);
    return changed;
}

/* Folds the chain's result into a word of scratch memory. Addresses would differ between the two forms. */
static void emit_digest(const struct tree *tree, const struct rule *rule, LLVMValueRef result)
{
    BUILDER(builder);
    if (ir_opcode(result) == LLVMInvoke)
        emit_before(builder, LLVMGetFirstInstruction(LLVMGetNormalDest(result)));
    else
        emit_after(builder, result);
    LLVMValueRef digest = rule->digest ? declare_marked(tree->closure, rule->digest->first) : NULL;
    unsigned bits = 8 * size_of(closure_module(tree->closure), LLVMTypeOf(result));
    LLVMValueRef value = digest ? emit_call_like(builder, digest, digest, &result)
                         : is_word_sized(result)
                             ? result
                             : LLVMBuildBitCast(builder, result, LLVMIntTypeInContext(context, bits), "");
    LLVMValueRef sum = emit_address(SCRATCH_ADDRESS + SCRATCH_FREE);
    LLVMValueRef earlier =
        LLVMBuildMul(builder, emit_load(builder, word_type, sum, 0), word(0xd1342543de82ef95), "");
    emit_store(builder, LLVMBuildAdd(builder, earlier, emit_word(builder, value), ""), sum, 0);
}

static uint64_t compile_form(const struct tree *tree, const struct rule *rule,
                             const struct resolver *resolver, bool fused)
{
    LLVMValueRef copy = bridge_copy_function(tree->function, NULL, 0);
    bridge_strip_debug(copy);
    /* An invoke's result then has a block of its own. */
    run_passes(copy, "break-crit-edges,instsimplify");
    struct chains chains = chains_find(copy, rule, resolver);
    FOR_LIST (chain, chains.list)
        emit_digest(tree, rule, fused ? chain_fuse(chain, tree->closure) : chain->calls[chain->length - 1]);
    free(chains.list.items);
    return tree_load_plainly(tree, copy);
}

struct form_run {
    struct run_result outcome;
    uint64_t sum;
};

static struct form_run run_form(const struct calls *calls, const struct call *call, uint64_t entry)
{
    uint64_t *sum = (uint64_t *)((uint8_t *)scratch_memory() + SCRATCH_FREE);
    *sum = 1;
    struct run_result outcome = call_run(calls, call, entry, CHECK_LIMIT_NS, FILLER, 1);
    return (struct form_run){outcome, *sum};
}

/* Runs both forms on the captured calls. A rule that cannot be checked is not used either. */
static bool keeps_its_promise(const struct tree *tree, struct rule *rule, const struct chain *chain,
                              const struct calls *calls, const struct resolver *resolver)
{
    if (rule->digest ? !declare_marked(tree->closure, rule->digest->first)
                     : ir_kind(chain->calls[0]) == LLVMPointerTypeKind)
        return rule_reject(rule, "check-fusion needs its AUTOJIT_FUSION_DIGEST");
    uint64_t unfused = compile_form(tree, rule, resolver, false),
             fused = compile_form(tree, rule, resolver, true);
    unsigned compared = 0;
    for (size_t i = 0; unfused && fused && i < calls->list.count && i < CHECKED_CALLS; i++) {
        struct form_run expected = run_form(calls, &calls->list.items[i], unfused);
        if ((expected.outcome.end != RUN_RETURNED && expected.outcome.end != RUN_SYSTEM_CALL) ||
            expected.sum == 1)
            continue;
        struct form_run found = run_form(calls, &calls->list.items[i], fused);
        if (found.outcome.end != expected.outcome.end || found.sum != expected.sum)
            return rule_reject(rule, "a fused chain gave another result than its calls");
        compared++;
    }
    if (compared)
        root_note(tree->root, tree->notes, "the fusion rule %s gave the same results as its calls",
                  rule->name);
    return compared || rule_reject(rule, "check-fusion could not run any of its chains");
}

static void apply_rule(struct tree *tree, struct rule *rule, const struct calls *calls,
                       const struct resolver *resolver)
{
    struct chains chains = chains_find(tree->function, rule, resolver);
    if (chains.list.count && options.check_fusion &&
        !keeps_its_promise(tree, rule, chains.list.items, calls, resolver)) {
        note_problem(tree, rule);
        chains.list.count = 0;
    }
    FOR_LIST (chain, chains.list) {
        root_log(tree->root, "fused %zu calls by the rule %s", chain->length, rule->name);
        chain_fuse(chain, tree->closure);
        tree->fusion.count++;
    }
    free(chains.list.items);
}

bool fusion_apply(struct tree *tree, const struct calls *calls, bool has_grown)
{
    struct fusion *fusion = &tree->fusion;
    if (!fusion->holds_calls || fusion->is_done || (has_grown && ++fusion->rounds < MOST_ROUNDS))
        return false;
    fusion->is_done = true;
    struct resolver resolver = {resolve, tree->closure, NULL};
    struct rules *rules = rules_for(tree, &resolver);
    FOR_LIST (rule, rules->list)
        if (applies(tree, rule, &resolver))
            apply_rule(tree, rule, calls, &resolver);

    if (fusion->count)
        fusion->reference = tree_load_plainly(tree, bridge_copy_function(tree->function, NULL, 0));
    tree_tidy(tree);
    return true;
}
