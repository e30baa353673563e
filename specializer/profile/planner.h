/* The policy: which values a clone takes for granted, and in how many cases. */
#pragma once
#include "common/base/config.h"
#include "specializer/model/root.h"
#include "specializer/profile/probe.h"

struct plan_options {
    bool at_once;       /* trust the first values */
    bool doubts_tables; /* but not a table that is seen once, which may be the call's data */
    bool no_values;     /* they have changed too often */
    unsigned max_cases;
    char *values;                /* gets the lines of an outcome's field; may be NULL */
    const struct hot_rule *rule; /* may name the arguments to use */
};

/* `history` remembers the values of earlier plans, so that those that drift are not chosen again. */
void plan_make(struct plan *plan, const struct profile *profile, struct plan_options options,
               struct history *history);

/* The fact as a guard, for the report. The caller frees it. */
char *fact_text(const struct fact *fact);

/* Of the facts in each case, in whatever order. Never 0. */
uint64_t plan_hash(const struct plan *plan);
