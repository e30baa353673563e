#include "specializer/model/fact.h"

#include <stdlib.h>
#include <string.h>

void fact_demote(struct fact *fact)
{
    /* A test of a pointer is a branch already. */
    bool pays = fact->major && fact->kind == FACT_CONSTANT && !LLVMIsACmpInst(fact->point.value);
    fact->placement = pays && fact->placement == AT_ENTRY ? IN_PLACE : NOWHERE;
}

const struct fact *case_fact_on(const struct plan_case *facts, LLVMValueRef value)
{
    FOR_LIST (fact, facts->facts)
        if (fact->point.value == value)
            return fact;
    return NULL;
}

static bool are_equal(const struct fact *one, const struct fact *other)
{
    return one->kind == other->kind && one->seen.ors == other->seen.ors &&
           (one->kind != FACT_TABLE || (one->seen.entry_count == other->seen.entry_count &&
                                        memcmp(one->seen.entries, other->seen.entries,
                                               one->seen.entry_count * sizeof *one->seen.entries) == 0));
}

static bool differ_only_later(const struct plan_case *one, const struct plan_case *other)
{
    bool differ = false;
    FOR_LIST (fact, one->facts) {
        const struct fact *twin = case_fact_on(other, fact->point.value);
        if (!twin || are_equal(fact, twin) || fact->kind > FACT_TABLE)
            continue;
        if (fact->placement == AT_ENTRY && twin->placement == AT_ENTRY)
            return false;
        differ = true;
    }
    return differ;
}

/* The facts in which they differ stay, unchecked, as marks by which further cases of the kind are known. */
static void absorb(struct plan_case *into, struct plan_case *other)
{
    FOR_LIST (fact, into->facts) {
        const struct fact *twin = case_fact_on(other, fact->point.value);
        fact->placement = twin && are_equal(fact, twin) ? MAX(fact->placement, twin->placement) : NOWHERE;
    }
    FOR_LIST (call, other->calls)
        LIST_ADD(into->calls, *call);
    into->work += other->work;
    free(other->facts.items);
    free((void *)other->calls.items);
}

bool plan_merge_cases(struct plan *plan)
{
    size_t earlier = plan->cases.count;
    for (size_t i = plan->cases.count; i-- > 1;)
        for (struct plan_case *cases = plan->cases.items, *into = cases; into < cases + i; into++)
            if (differ_only_later(into, &cases[i])) {
                absorb(into, &cases[i]);
                memmove(cases + i, cases + i + 1, (--plan->cases.count - i) * sizeof *cases);
                break;
            }
    return plan->cases.count < earlier;
}

void plan_clear(struct plan *plan)
{
    FOR_LIST (facts, plan->cases) {
        free(facts->facts.items);
        free((void *)facts->calls.items);
    }
    free(plan->cases.items);
    *plan = (struct plan){0};
}
