#include "lifter/closure/rules.h"

#include "common/base/demangle.h"
#include "common/ir/ir.h"
#include "lifter/closure/needs.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_STATE_SIZE = 4096, PROBLEM_SIZE = 400 };

bool rule_reject(struct rule *rule, const char *pattern, ...)
{
    char text[PROBLEM_SIZE];
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(text, sizeof text, pattern, arguments);
    va_end(arguments);
    rule->problem = rule->problem ? rule->problem : format("%s", text);
    return false;
}

static bool blame(struct rule *rule, struct marked culprit, const char *fault)
{
    char *name = demangle(culprit.name ? culprit.name : "one of its functions");
    rule_reject(rule, "%s %s", name, fault);
    free(name);
    return false;
}

static bool is_same(struct marked a, struct marked b)
{
    return a.function == b.function && (a.function || (a.name && b.name && strcmp(a.name, b.name) == 0));
}

/* A header may declare a rule in each file that includes it. */
static void add_to_rule(struct rule *rule, const struct mark *mark)
{
    if (mark->kind == AUTOJIT_MARK_RELEASE) {
        LIST_ADD(rule->releases, mark);
    } else if (mark->kind == AUTOJIT_MARK_DIGEST) {
        rule->digest = mark;
    } else if (mark->kind == AUTOJIT_MARK_RULE) {
        if (rule->ends &&
            !(is_same(rule->ends->first, mark->first) && is_same(rule->ends->second, mark->second)))
            rule_reject(rule, "it is declared twice, with different functions");
        rule->ends = mark;
    } else {
        FOR_LIST (step, rule->steps)
            if (is_same((*step)->first, mark->first)) {
                if (!is_same((*step)->second, mark->second))
                    blame(rule, mark->first, "has two steps");
                return;
            }
        LIST_ADD(rule->steps, mark);
    }
}

struct rules rules_gather(const struct marks *marks)
{
    struct rules rules = {0};
    FOR_LIST (item, marks->list) {
        const struct mark *mark = *item;
        if (mark->kind < AUTOJIT_MARK_RULE)
            continue;
        size_t at = 0;
        while (at < rules.list.count && (rules.list.items[at].image != mark->image ||
                                         strcmp(rules.list.items[at].name, mark->text) != 0))
            at++;
        if (at == rules.list.count)
            LIST_ADD(rules.list, (struct rule){.image = mark->image, .name = mark->text});
        add_to_rule(&rules.list.items[at], mark);
    }
    return rules;
}

/* A function that stays a call may lack IR; each call of it is then checked where it is fused. */
static LLVMValueRef body_of(struct rule *rule, struct marked marked, bool is_inlined)
{
    struct needs needs = {0};
    struct refusal why = {REASON_NO_IR, ""};
    bool lifted = marked.function && needs_plan(&needs, marked.function, &why);
    LLVMValueRef body = lifted ? needs.scope.source.body : NULL;
    needs_free(&needs);
    if (!marked.name) {
        blame(rule, marked, "cannot be found");
    } else if (!body && is_inlined) {
        char *reason = refusal_text(&why), *fault = format("cannot be inlined: %s", reason);
        blame(rule, marked, fault);
        free(fault);
        free(reason);
    }
    return body;
}

static bool has_attribute_at(LLVMValueRef function, unsigned index, const char *name)
{
    return LLVMGetEnumAttributeAtIndex(function, index + 1, ir_attribute_kind(name));
}

static LLVMTypeRef result_of(LLVMValueRef function)
{
    return LLVMGetReturnType(LLVMGlobalGetValueType(function));
}

/* Its first parameter is `first`, itself rather than a struct behind it. */
static bool has_shape(LLVMValueRef function, LLVMTypeRef result, LLVMTypeRef first, unsigned count)
{
    return result_of(function) == result && !LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)) &&
           count && LLVMCountParams(function) == count && LLVMTypeOf(LLVMGetParam(function, 0)) == first &&
           !has_attribute_at(function, 0, "sret") && !has_attribute_at(function, 0, "byval");
}

static bool takes_same_rest(LLVMValueRef step, LLVMValueRef original)
{
    bool same = LLVMCountParams(step) == LLVMCountParams(original);
    for (unsigned i = 1; same && i < LLVMCountParams(step); i++)
        same = LLVMTypeOf(LLVMGetParam(step, i)) == LLVMTypeOf(LLVMGetParam(original, i)) &&
               has_attribute_at(step, i, "byval") == has_attribute_at(original, i, "byval");
    return same;
}

static bool fits_a_register(LLVMTypeRef type)
{
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    return kind == LLVMPointerTypeKind || kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind ||
           (kind == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) <= 64);
}

static void verify_signatures(struct rule *rule, LLVMValueRef begin, LLVMValueRef finish)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(begin));
    LLVMTypeRef value = result_of(finish), state = LLVMPointerTypeInContext(context, 0);
    LLVMTypeRef nothing = LLVMVoidTypeInContext(context);
    if (!fits_a_register(value) || !has_shape(finish, value, state, 1))
        blame(rule, rule->ends->second, "must be V finish(State *), where V is a pointer or a number");
    if (!has_shape(begin, nothing, state, 2) || LLVMTypeOf(LLVMGetParam(begin, 1)) != value)
        blame(rule, rule->ends->first, "must be void begin(State *, V), where finish returns V");
    FOR_LIST (mark, rule->steps) {
        LLVMValueRef original = body_of(rule, (*mark)->first, false),
                     step = body_of(rule, (*mark)->second, true);
        if (original && !has_shape(original, value, value, LLVMCountParams(original)))
            blame(rule, (*mark)->first, "must be V original(V, arguments...), where finish returns V");
        if (step && (!has_shape(step, nothing, state, LLVMCountParams(step)) ||
                     (original && !takes_same_rest(step, original))))
            blame(rule, (*mark)->second,
                  "must be void step(State *, arguments...), with its original's arguments");
    }
    FOR_LIST (mark, rule->releases) {
        LLVMValueRef release = body_of(rule, (*mark)->first, false);
        if (release && !has_shape(release, nothing, value, 1))
            blame(rule, (*mark)->first, "must be void release(V)");
    }
    LLVMValueRef digest = rule->digest ? body_of(rule, rule->digest->first, true) : NULL;
    if (digest && !has_shape(digest, LLVMInt64TypeInContext(context), value, 1))
        blame(rule, rule->digest->first, "must be uint64_t digest(V)");
}

bool rule_verify(struct rule *rule)
{
    if (!rule->ends)
        return rule_reject(rule, "no AUTOJIT_FUSION gives its begin and finish");
    if (!rule->steps.count)
        return rule_reject(rule, "it has no steps");
    if (rule->ends->size > MAX_STATE_SIZE || __builtin_popcount(rule->ends->alignment) != 1)
        return rule_reject(rule, "its state must fit %d bytes", MAX_STATE_SIZE);
    LLVMValueRef begin = body_of(rule, rule->ends->first, true),
                 finish = body_of(rule, rule->ends->second, true);
    if (begin && finish)
        verify_signatures(rule, begin, finish);
    return !rule->problem;
}
