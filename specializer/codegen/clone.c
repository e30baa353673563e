#include "specializer/codegen/clone.h"

#include "common/base/options.h"
#include "common/ir/signature.h"
#include "specializer/codegen/compile.h"
#include "specializer/passes/gate/gate.h"
#include "specializer/passes/gate/guards.h"
#include "specializer/passes/gate/hoist.h"
#include "specializer/passes/gate/nests.h"
#include "specializer/passes/inject.h"
#include "specializer/passes/optimize.h"
#include "specializer/passes/prepare/temporaries.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

/* Up to CHAINED_CASES, each case passes what it misses to the next. Beyond, a hash picks the case. */
enum { CHAINED_CASES = 4, HASH_TRIES = 20000, MOST_LOOP_BUDGET = 1 << 24 };

struct maker {
    const struct tree *tree;
    struct recipe recipe;
    LLVMValueRef tallies;
    bool checks_overlap, gates_nests;
    unsigned traits;
};

static void emit_miss(LLVMBuilderRef builder, const struct maker *maker, LLVMValueRef next)
{
    if (next) {
        emit_jump(builder, next, NULL);
        return;
    }
    emit_add_to(builder, emit_shard(builder, maker->tallies), offsetof(struct tally, misses), word(1));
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

static LLVMValueRef build_case(struct maker *maker, struct plan_case *facts, LLVMValueRef next)
{
    BUILDER(builder);
    struct oracle oracle = {.closure = maker->tree->closure, .calls = maker->recipe.calls, .facts = facts};
    struct hoisting hoisting = {
        .may_check_overlap = maker->recipe.variant.settings[KNOB_CHECKS] != CHECKS_NONE, .oracle = &oracle};
    LLVMValueRef function = NULL;
    do {
        if (function)
            LLVMDeleteFunction(function);
        function = guards_apply(maker->tree->function, facts, maker->tallies);
        retarget(function, variant_vector_bits(maker->recipe.variant),
                 maker->recipe.variant.settings[KNOB_GATHER]);
        optimize_fold(function, maker->recipe.variant);
        bool fixed = fix_stack_arrays(function);
        if ((!calls_root(maker->tree, function) && stack_temporaries(maker->tree->closure, function)) ||
            fixed)
            optimize_fold(function, maker->recipe.variant);
    } while (!hoist_guards(&function, facts, &hoisting));
    maker->checks_overlap |= hoisting.checks_overlap;
    inject_fault(function, maker->tree->cautious);

    LLVMBasicBlockRef miss = emit_block(builder, function);
    emit_miss(builder, maker, next);
    gate_lower(builder, function, miss);
    if (maker->recipe.counts_hits)
        emit_add_to(builder, emit_shard(builder, maker->tallies), offsetof(struct tally, hits), word(1));
    if (!maker->tree->cautious)
        optimize_edges(function);
    if (maker->recipe.variant.settings[KNOB_CHECKS] == CHECKS_ALL)
        maker->gates_nests |= gate_nests(function, maker->tallies);
    maker->traits |= optimize_finish(function, maker->recipe.variant, maker->tree->cautious);
    return function;
}

static const struct fact *fact_on(const struct plan_case *facts, LLVMValueRef value)
{
    FOR_LIST (fact, facts->facts)
        if (fact->point.value == value && fact->kind == FACT_CONSTANT)
            return fact;
    return NULL;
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

/* Returns how many functions it made; the last is the entry. */
static size_t build_functions(struct maker *maker, struct plan *plan, LLVMValueRef *functions)
{
    BUILDER(builder);
    size_t count = plan->cases.count;
    bool is_loop = maker->tree->root->function->loop, hashed = count > CHAINED_CASES && !is_loop;
    struct hash hash = {.keys = allocate(count, sizeof *hash.keys)};
    for (size_t i = 0; hashed && i < count; i++)
        hash.keys[i] = LLVMConstIntGetZExtValue(
            emit_key(builder, plan, maker->tree->function, &plan->cases.items[i], NULL));
    for (size_t i = count; i-- > 0;) {
        size_t next = i + 1;
        while (next < count && hash.keys[next] != hash.keys[i])
            next++;
        functions[i] = build_case(maker, &plan->cases.items[i], next < count ? functions[next] : NULL);
    }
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

bool clone_link(const struct root *root, const void *object, size_t size, const struct bindings *bindings,
                struct clone *clone, struct linked *linked, struct refusal *why)
{
    struct symbol fallback = {CLONE_FALLBACK, {clone->fallback, clone->fallback}};
    *linked = (struct linked){0};
    if (!resolve_and_link((struct bytes){object, size}, bindings, &fallback, linked, why))
        return false;
    char *name = format("%s" CLONE_SUFFIX, root->function->name);
    clone->entry = linked_address(linked, name);
    clone->tallies = linked_address(linked, CLONE_TALLIES);
    clone->code = (struct range){UINT64_MAX, 0};
    FOR_LIST (symbol, linked->symbols)
        if (strncmp(symbol->name, name, strlen(name)) == 0) {
            clone->code.start =
                symbol->range.start < clone->code.start ? symbol->range.start : clone->code.start;
            clone->code.end = symbol->range.end > clone->code.end ? symbol->range.end : clone->code.end;
        }
    free(name);
    return (clone->entry && clone->tallies) || refuse(why, REASON_LINK_FAILED, "no entry");
}

bool clone_build(const struct tree *tree, struct plan *plan, struct recipe recipe, struct built *built,
                 struct refusal *why)
{
    uint64_t start = now_ns();
    LLVMModuleRef module = closure_module(tree->closure);
    struct maker maker = {tree,  recipe, add_variable(module, CLONE_TALLIES, sizeof(struct tallies)),
                          false, false,  0};
    LLVMValueRef *functions = allocate(plan->cases.count + 1, sizeof *functions);
    size_t count = build_functions(&maker, plan, functions);
    const struct function *root = tree->root->function;
    for (size_t i = 0; i < count; i++) {
        char *name = i + 1 < count ? format("%s" CLONE_SUFFIX ".%zu", root->name, i + 1)
                                   : format("%s" CLONE_SUFFIX, root->name);
        ir_rename(functions[i], name);
        free(name);
    }

    *built = (struct built){.clone = {.fallback = recipe.fallback,
                                      .fusions = tree->fusion.count,
                                      .cautious = tree->cautious,
                                      .counts_hits = recipe.counts_hits},
                            .checks_overlap = maker.checks_overlap,
                            .gates_nests = maker.gates_nests,
                            .traits = maker.traits};
    struct clone *clone = &built->clone;
    variant_name(recipe.variant, clone->variant, sizeof clone->variant);
    list_guards(plan, clone->guards, sizeof clone->guards);
    memcpy(clone->inlined, tree->inlined, sizeof clone->inlined);
    char *label =
        format("%.160s.%u.%u.%s", root->name, root->loop, tree->root->clone_count + 1, clone->variant);
    built->object = compile(functions, count, EFFORT_FULL, label);
    for (size_t i = 0; i < count; i++) {
        LLVMReplaceAllUsesWith(functions[i], LLVMGetPoison(pointer_type));
        LLVMDeleteFunction(functions[i]);
    }
    built->hash = XXH3_64bits(LLVMGetBufferStart(built->object), LLVMGetBufferSize(built->object));
    free(label);
    free(functions);
    clone->compile_ns = now_ns() - start;
    return clone_link(tree->root, LLVMGetBufferStart(built->object), LLVMGetBufferSize(built->object),
                      closure_bindings(tree->closure), clone, &built->linked, why);
}
