#include "specializer/model/fact.h"

#include <stdlib.h>

void fact_demote(struct fact *fact)
{
    /* A test of a pointer is a branch already. */
    bool pays = fact->major && fact->kind == FACT_CONSTANT && ir_opcode(fact->point.value) != LLVMICmp;
    fact->placement = pays && fact->placement == AT_ENTRY ? IN_PLACE : NOWHERE;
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
