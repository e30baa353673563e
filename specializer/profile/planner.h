/* The policy: which values a clone takes for granted, and in how many cases. */
#pragma once
#include "common/base/config.h"
#include "specializer/profile/probe.h"

enum fact_kind {
    FACT_CONSTANT,
    FACT_TABLE, /* a load whose value follows from its offset */
    FACT_POWER_OF_TWO,
    FACT_BITS, /* some of its bits are always clear: it is small, or a multiple */
};

/* Where a fact is checked. The first is free in loops; the second always works, and leaves for a generic
   copy of the function when it fails. */
enum placement { AT_ENTRY, IN_PLACE, NOWHERE };

struct fact {
    enum fact_kind kind;
    enum placement placement;
    bool major; /* worth a check in place */
    struct point point;
    struct observation seen;
};

struct plan_case {
    LIST(struct fact) facts;
    LIST(struct call *) calls;
    double work;
};

struct plan {
    LIST(struct plan_case) cases; /* the most frequent first; one without facts if nothing is stable */
    double coverage;              /* the share of the work that its cases take */
    bool has_major_fact;
    double promise; /* the share of the work that its facts reshape, roughly */
};

enum { MAX_LISTED_CASES = 64 };

struct plan_options {
    bool at_once;       /* trust the first values */
    bool doubts_tables; /* but not a table that is seen once, which may be the call's data */
    bool no_values;     /* they have changed too often */
    unsigned max_cases;
    const struct hot_rule *rule; /* may name the arguments to use */
};

/* `history` remembers the values of earlier plans, so that those that drift are not chosen again. */
void plan_make(struct plan *plan, const struct profile *profile, struct plan_options options,
               struct history *history);

/* Whether the rule lists this argument. */
bool rule_names(const struct hot_rule *rule, LLVMValueRef value);

/* Moves it to the next placement that is worth having. */
void fact_demote(struct fact *fact);

/* The fact as a guard, for the report. The caller frees it. */
char *fact_text(const struct fact *fact);
