/* Works out a gate's conditions on captured calls, so that checks which would fail are never compiled. */
#pragma once
#include "specializer/profile/planner.h"

enum { ORACLE_CALLS = 4 };

struct oracle {
    const struct closure *closure;
    const struct calls *calls;
    const struct plan_case *facts;
    struct value_map known[ORACLE_CALLS]; /* constants by value, for each call that it consults */
};

/* False if it is false on one of those calls. It may use only the root's arguments, globals and loads. */
bool oracle_allows(struct oracle *oracle, LLVMValueRef condition);

/* Before values that it has seen are deleted. */
void oracle_forget(struct oracle *oracle);
