#include "specializer/codegen/clone.h"

#include "common/base/options.h"
#include "common/ir/signature.h"
#include "specializer/passes/cold.h"
#include "specializer/passes/gate/gate.h"
#include "specializer/passes/gate/guards.h"
#include "specializer/passes/gate/hoist.h"
#include "specializer/passes/gate/nests.h"
#include "specializer/passes/inject.h"
#include "specializer/passes/optimize.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/passes/prepare/temporaries.h"
#include "specializer/replay/load.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

/* Up to CHAINED_CASES, each case passes what it misses to the next. Beyond, a hash picks the case. */
#define GUARDED_SUFFIX ".guarded"
enum { CHAINED_CASES = 4, HASH_TRIES = 20000, MOST_LOOP_BUDGET = 1 << 24 };

struct maker {
    const struct tree *tree;
    const struct plan *plan;
    struct recipe recipe;
    LLVMValueRef tallies;
    struct built *built;
    cold_parts *cold;
};

static uint64_t argument_in(const struct oracle *oracle, const struct call *call, unsigned index)
{
    const struct calls *calls = ((const struct maker *)oracle->source)->recipe.calls;
    enum { LIVE_RATIO = 512 }; /* a live loop's budget, to that in rehearsal */
    return calls->harness->is_loop && index == LOOP_BUDGET ? LIVE_RATIO * calls->loop_budget
                                                           : call_argument(calls, call, index, 64);
}

static uint64_t address_in(const struct oracle *oracle, const char *name)
{
    return strcmp(name, CLONE_WORDS) == 0
               ? app_facts()->clone_words
               : closure_address(((const struct maker *)oracle->source)->tree->closure, name);
}

static bool read_in(const struct call *call, uint64_t address, void *buffer, size_t size)
{
    return call->snapshot && snapshot_peek(call->snapshot, address, buffer, size);
}

static void emit_miss(LLVMBuilderRef builder, const struct maker *maker, LLVMValueRef next)
{
    if (next) {
        emit_jump(builder, next, NULL);
        return;
    }
    emit_count(builder, offsetof(struct tally, misses));
    if (!maker->recipe.fallback) {
        LLVMBuildRet(builder, LLVMConstNull(int_type));
        return;
    }
    LLVMModuleRef module = closure_module(maker->tree->closure);
    LLVMValueRef fallback = LLVMGetNamedFunction(module, CLONE_FALLBACK);
    emit_jump(builder,
              fallback
                  ? fallback
                  : LLVMAddFunction(module, CLONE_FALLBACK, LLVMGlobalGetValueType(maker->tree->function)),
              NULL);
}

static bool writes_memory(LLVMValueRef function)
{
    FOR_BODY (instruction, function)
        if (ir_opcode(instruction) == LLVMStore || LLVMIsAMemIntrinsic(instruction))
            return true;
    return false;
}

static LLVMValueRef build_case(const struct maker *maker, struct plan_case *facts, LLVMValueRef next)
{
    const struct tree *tree = maker->tree;
    struct built *built = maker->built;
    struct variant variant = maker->recipe.variant;
    struct oracle oracle = {facts, argument_in, address_in, read_in, maker, closure_module(tree->closure),
                            NULL,  {{0}}};
    struct hoisting hoisting = {.may_check_overlap = variant.settings[KNOB_CHECKS] != CHECKS_NONE,
                                .may_prune = !maker->plan->doubts_branches &&
                                             variant.settings[KNOB_CHECKS] != CHECKS_NONE,
                                .oracle = &oracle};
    LLVMValueRef function = NULL;
    do {
        if (function)
            LLVMDeleteFunction(function);
        function = guards_apply(tree->function, facts);
        if (!options.debug && !maker->recipe.explains)
            bridge_strip_debug(function);
        machine_retarget(function, variant_vector_bits(variant));
        cold_split(function, COLD_BEFORE_GATES, maker->cold);
        optimize_fold(function, variant);
        bool fixed = fix_stack_arrays(function);
        if (stack_temporaries(function) || fixed)
            optimize_fold(function, variant);
    } while (!hoist_guards(&function, facts, &hoisting));
    built->checks_overlap |= hoisting.checks_overlap || hoisting.has_pruned;
    inject_fault(function, tree->root->name, tree->cautious);
    if (hoisting.checks_overlap || (!tree->cautious && has_loop(tree->function) && writes_memory(function)))
        gate_require_no_aliases(function);

    BUILDER(builder);
    LLVMBasicBlockRef miss = emit_block(builder, function);
    emit_miss(builder, maker, next);
    gate_lower(builder, function, miss);
    if (maker->recipe.explains)
        emit_count(builder, offsetof(struct tally, hits));
    if (!tree->cautious)
        optimize_edges(function);
    if (variant.settings[KNOB_CHECKS] == CHECKS_ALL)
        built->gates_nests |= gate_nests(function, &oracle);
    cold_split(function, COLD_AFTER_GATES, maker->cold);
    struct finishing finishing = {
        variant, tree->cautious, tree->root->loop, maker->recipe.reach, built->clone.loops, 0, 0};
    function = optimize_finish(function, &finishing);
    built->traits |= finishing.traits;
    built->least_budget = MAX(built->least_budget, finishing.least_budget);
    return function;
}

static const struct fact *fact_on(const struct plan_case *facts, LLVMValueRef value)
{
    const struct fact *fact = case_fact_on(facts, value);
    return fact && fact->kind == FACT_CONSTANT && fact->placement != NOWHERE ? fact : NULL;
}

/* Folds the arguments that every case fixes into one word: a constant for a case, else code in `dispatch`. */
static LLVMValueRef emit_key(LLVMBuilderRef builder, const struct plan *plan, LLVMValueRef model,
                             const struct plan_case *facts, LLVMValueRef dispatch)
{
    LLVMValueRef key = word(0);
    for (unsigned i = 0; i < LLVMCountParams(model); i++) {
        bool fixed = true;
        FOR_LIST (other, plan->cases)
            fixed &= fact_on(other, LLVMGetParam(model, i)) != NULL;
        if (fixed)
            key = LLVMBuildAdd(builder, LLVMBuildMul(builder, key, word(0x10001003), ""),
                               facts ? word(fact_on(facts, LLVMGetParam(model, i))->seen.ors)
                                     : emit_word(builder, LLVMGetParam(dispatch, i)),
                               "");
    }
    return key;
}

struct hash {
    uint64_t multiplier;
    unsigned bits;
    uint64_t *keys; /* by case */
};

static uint64_t slot_of(const struct hash *hash, size_t index)
{
    return hash->keys[index] * hash->multiplier >> (64 - hash->bits);
}

/* Searches for a multiplier under which no two keys share a slot. */
static void perfect(struct hash *hash, size_t count)
{
    hash->multiplier = HASH_MULTIPLIER;
    for (hash->bits = 66 - __builtin_clzll(count);; hash->bits++)
        for (unsigned attempt = 0; attempt < HASH_TRIES; attempt++) {
            hash->multiplier = hash->multiplier * 0xd1342543de82ef95 + 2;
            bool collides = false;
            for (size_t i = 0; i < count && !collides; i++)
                for (size_t j = 0; j < i; j++)
                    collides |= slot_of(hash, i) == slot_of(hash, j) && hash->keys[i] != hash->keys[j];
            if (!collides)
                return;
        }
}

static void emit_table_jump(LLVMBuilderRef builder, const struct maker *maker, const struct plan *plan,
                            struct hash *hash, LLVMValueRef *cases, LLVMValueRef dispatch)
{
    perfect(hash, plan->cases.count);
    /* Any case will do for a slot that is free, since each checks its own guards. */
    size_t size = (size_t)1 << hash->bits;
    LLVMValueRef *slots = allocate(size, sizeof *slots);
    for (size_t i = 0; i < size; i++)
        slots[i] = cases[0];
    for (size_t i = plan->cases.count; i-- > 0;)
        slots[slot_of(hash, i)] = cases[i];
    LLVMValueRef contents = LLVMConstArray2(pointer_type, slots, size);
    LLVMValueRef table = LLVMAddGlobal(LLVMGetGlobalParent(dispatch), LLVMTypeOf(contents), "autojit.cases");
    LLVMSetInitializer(table, contents);
    LLVMSetGlobalConstant(table, true);
    LLVMSetLinkage(table, LLVMPrivateLinkage);
    LLVMValueRef slot = emit_hash(builder, emit_key(builder, plan, maker->tree->function, NULL, dispatch),
                                  hash->multiplier, hash->bits);
    emit_jump(builder,
              emit_load(builder, pointer_type, LLVMBuildGEP2(builder, pointer_type, table, &slot, 1, ""), 0),
              NULL);
    free(slots);
}

/* A loop comes back now and then, so that it can be moved to other code. */
static void emit_budgeted_jump(LLVMBuilderRef builder, const struct maker *maker, LLVMValueRef first,
                               LLVMValueRef dispatch)
{
    LLVMValueRef *arguments = arguments_of(dispatch);
    LLVMValueRef limit = emit_load(builder, word_type, maker->tallies, offsetof(struct tallies, loop_budget));
    limit = LLVMBuildSelect(builder, LLVMBuildIsNull(builder, limit, ""), word(MOST_LOOP_BUDGET), limit, "");
    arguments[LOOP_BUDGET] =
        emit_intrinsic(builder, "llvm.umin", word_type, VALUES(arguments[LOOP_BUDGET], limit));
    emit_jump(builder, first, arguments);
    free(arguments);
}

static void delete_functions(LLVMValueRef *functions, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        LLVMReplaceAllUsesWith(functions[i], LLVMGetPoison(pointer_type));
        LLVMDeleteFunction(functions[i]);
    }
}

/* Returns how many functions it made; the last is the entry. None, if it has found that the plan had to
 * change. */
static size_t build_functions(const struct maker *maker, struct plan *plan, LLVMValueRef *functions)
{
    BUILDER(builder);
    size_t count = plan->cases.count;
    bool is_loop = maker->tree->root->loop, hashed = count > CHAINED_CASES && !is_loop;
    struct hash hash = {.keys = allocate(count, sizeof *hash.keys)};
    for (size_t i = 0; hashed && i < count; i++)
        hash.keys[i] = LLVMConstIntGetZExtValue(
            emit_key(builder, plan, maker->tree->function, &plan->cases.items[i], NULL));
    for (size_t i = count; i-- > 0;) {
        size_t next = i + 1;
        while (next < count && hash.keys[next] != hash.keys[i])
            next++;
        maker->recipe.reach->in_case = i;
        if (count > 1)
            profile_annotate(maker->recipe.profile, maker->recipe.calls, &plan->cases.items[i]);
        functions[i] = build_case(maker, &plan->cases.items[i], next < count ? functions[next] : NULL);
        if (plan_merge_cases(plan)) {
            delete_functions(functions + i, count - i);
            profile_annotate(maker->recipe.profile, maker->recipe.calls, NULL);
            free(hash.keys);
            return 0;
        }
    }
    if (count > 1)
        profile_annotate(maker->recipe.profile, maker->recipe.calls, NULL);
    if (hashed || is_loop) {
        LLVMValueRef dispatch = functions[count++] = add_function_like(builder, maker->tree->function, "");
        if (hashed)
            emit_table_jump(builder, maker, plan, &hash, functions, dispatch);
        else
            emit_budgeted_jump(builder, maker, functions[0], dispatch);
    } else {
        LLVMValueRef first = functions[0];
        functions[0] = functions[count - 1];
        functions[count - 1] = first;
    }
    free(hash.keys);
    return count;
}

/* Inlining makes frames grow, which a deep recursion may have no room for; and vector code computes lanes
   that the original skips. Where either is in doubt, the clone is entered through this. */
static LLVMValueRef build_guarded(const struct maker *maker, LLVMValueRef entry)
{
    BUILDER(builder);
    LLVMValueRef guarded = add_function_like(builder, entry, ""),
                 slot = LLVMBuildAlloca(builder, int_type, "");
    LLVMValueRef size = emit_load(builder, word_type, maker->tallies, offsetof(struct tallies, frame_size));
    LLVMValueRef is_safe =
        LLVMBuildOr(builder, LLVMBuildIsNull(builder, size, ""), emit_stack_has_room(builder, size), "");
    if (maker->recipe.checks_traps)
        is_safe = LLVMBuildAnd(builder, is_safe, machine_emit_floats_are_quiet(builder, slot), "");
    LLVMBasicBlockRef miss = emit_if(builder, is_safe);
    emit_jump(builder, entry, NULL);
    LLVMPositionBuilderAtEnd(builder, miss);
    emit_miss(builder, maker, NULL);
    return guarded;
}

static void list_guards(const struct plan *plan, char *text, size_t capacity)
{
    FOR_LIST (facts, plan->cases) {
        size_t used = strlen(text);
        if (facts != plan->cases.items && used + 2 < capacity)
            text[used++] = '\n';
        FOR_LIST (fact, facts->facts) {
            char *line = fact_text(fact);
            if (fact->placement != NOWHERE)
                add_line(text + used, capacity - used, line);
            free(line);
        }
    }
}

void clone_write_limits(const struct clone *clone)
{
    if (clone->frame_size)
        app_write(clone->tallies + offsetof(struct tallies, frame_size), &clone->frame_size,
                  sizeof clone->frame_size);
    if (memchr(clone->barred, true, sizeof clone->barred))
        app_write(clone->tallies + offsetof(struct tallies, barred), clone->barred, sizeof clone->barred);
}

bool clone_link(const struct function *root, const struct bindings *bindings, struct clone *clone,
                struct linked *linked, struct refusal *why)
{
    struct symbol fallback = {CLONE_FALLBACK, {clone->fallback, clone->fallback}};
    if (!resolve_and_link(clone->object, bindings, &fallback, linked, why))
        return false;
    char *name = format("%s" CLONE_SUFFIX, root->name), *guarded = format("%s" GUARDED_SUFFIX, name);
    clone->entry = linked_address(linked, clone->is_guarded ? guarded : name);
    clone->tallies = linked_address(linked, CLONE_TALLIES);
    clone->code = (struct range){UINT64_MAX, 0};
    FOR_LIST (symbol, linked->symbols)
        if (strncmp(symbol->name, name, strlen(name)) == 0)
            clone->code = (struct range){MIN(clone->code.start, symbol->range.start),
                                         MAX(clone->code.end, symbol->range.end)};
    free(guarded);
    free(name);
    if (!clone->entry || !clone->tallies)
        return refuse(why, REASON_LINK_FAILED, "no entry");
    clone_write_limits(clone);
    return true;
}

bool clone_build(const struct tree *tree, struct plan *plan, struct recipe recipe, struct built *built,
                 struct refusal *why)
{
    uint64_t start = now_ns();
    struct clone *clone = &built->clone;
    cold_parts cold = {0};
    struct maker maker = {
        tree,   plan,
        recipe, add_variable(closure_module(tree->closure), CLONE_TALLIES, sizeof(struct tallies)),
        built,  &cold};
    LLVMValueRef *functions = allocate(plan->cases.count + 2, sizeof *functions);
    size_t count = 0;
    plan_merge_cases(plan);
    while (!count) {
        *built = (struct built){.clone = {.fallback = recipe.fallback,
                                          .fusions = tree->fusion.count,
                                          .cases = plan->cases.count,
                                          .cautious = tree->cautious,
                                          .counts_hits = recipe.explains,
                                          .rounds_freely = floats_round_freely(tree->function)}};
        recipe.reach->checkpoints.count = 0;
        count = build_functions(&maker, plan, functions);
    }
    functions[count] = build_guarded(&maker, functions[count - 1]);
    const struct function *root = tree->root;
    bool calls_out = false;
    size_t all = count + 1;
    functions = reallocate(functions, all + cold.count, sizeof *functions);
    FOR_LIST (part, cold)
        if (LLVMGetFirstUse(*part))
            functions[all++] = *part;
    free((void *)cold.items);
    for (size_t i = 0; i < all; i++) {
        calls_out |= (i < plan->cases.count || i > count) && tree_calls_out(functions[i]);
        char *name = i > count ? format("%s" CLONE_SUFFIX ".cold.%zu", root->name, i - count)
                     : i + 1 < count
                         ? format("%s" CLONE_SUFFIX ".%zu", root->name, i + 1)
                         : format("%s" CLONE_SUFFIX "%s", root->name, i == count ? GUARDED_SUFFIX : "");
        ir_rename(functions[i], name);
        free(name);
    }
    variant_name(recipe.variant, clone->variant, sizeof clone->variant);
    list_guards(plan, clone->guards, sizeof clone->guards);
    memcpy(clone->inlined, tree->inlined, sizeof clone->inlined);

    char *label = format("%.160s.%u.%u.%s", root->name, root->loop, recipe.serial, clone->variant);
    built->object = machine_compile(functions, all, EFFORT_FULL, label);
    delete_functions(functions, all);
    bool grows = machine_large_frame() > tree_frame_size(closure_root(tree->closure)) + PAGE;
    clone->frame_size = grows ? machine_large_frame() : calls_out;
    clone->is_guarded = clone->frame_size || recipe.checks_traps;
    clone->object = buffer_bytes(built->object);
    clone->lineage = clone->hash = XXH3_64bits(clone->object.data, clone->object.size);
    free(label);
    free(functions);
    clone->compile_ns = now_ns() - start;
    return clone_link(root, closure_bindings(tree->closure), clone, &built->linked, why);
}
