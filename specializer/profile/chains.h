/* Finds chains of calls that a fusion rule covers, and rewrites them. Mechanism only; workers only. */
#pragma once
#include "common/ir/emit.h"
#include "lifter/closure/closure.h"
#include "lifter/closure/rules.h"
#include "specializer/profile/probe.h"

/* The rule's mark for a function that a chain may call, or NULL. */
const struct mark *rule_step(const struct rule *rule, const struct function *original);

/* The function that a call is known or expected to reach, or NULL. */
struct resolver {
    const struct function *(*resolve)(LLVMValueRef call, const struct resolver *self);
    struct closure *closure;
    const struct profile *profile;
};

struct chain {
    const struct rule *rule;
    LLVMValueRef calls[AUTOJIT_MAX_STEPS];
    const struct mark *steps[AUTOJIT_MAX_STEPS];
    size_t length;
};

struct chains {
    LIST(struct chain) list;
};

/* Chains of two calls or more, which share no call. The caller frees the list. */
struct chains chains_find(LLVMValueRef function, const struct rule *rule, const struct resolver *resolver);

/* Gives a chain with indirect calls a direct twin, which runs when the pointers are the expected ones. False,
   with nothing changed, if it has no indirect call or spans several blocks. Other chains are out of date
   then. */
bool chain_make_direct(const struct chain *chain, const struct resolver *resolver);

/* Replaces a chain of direct calls by its begin, steps and finish, and returns the latter's call. */
LLVMValueRef chain_fuse(const struct chain *chain, struct closure *closure);

/* A declaration in the closure; NULL if it cannot be inlined there. */
LLVMValueRef declare_marked(struct closure *closure, struct marked marked);
