/* What a clone takes for granted. */
#pragma once
#include "common/ir/emit.h"
#include "specializer/model/hints.h"
#include "specializer/model/observation.h"

struct call;

/* A value that the probe watches. */
struct point {
    LLVMValueRef value;
    LLVMValueRef base; /* where it may walk a table: the pointer to that, or else its loop's counter */
    LLVMValueRef call; /* for a call target: the indirect call; for a builtin's argument: its call */
};

enum { POINT_VALUES = sizeof(struct point) / sizeof(LLVMValueRef) }; /* it is copied as an array */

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
    bool doubts_branches; /* earlier clones have missed too often to take any for granted */
    double promise;       /* the share of the work that its facts and lanes reshape, roughly */
    uint64_t sizing;      /* see struct trial_hints */
    bool may_cycle; /* a value that matters differed between moments, so more of them may show a cycle */
};

/* Moves it to the next placement that is worth having. */
void fact_demote(struct fact *fact);

/* A call goes to the first case whose entry guards it passes. So cases that differ only in a fact which
   cannot be checked there become one, with the facts that they share. Returns whether there were any. */
bool plan_merge_cases(struct plan *plan);

/* The case's fact about this value, or NULL. */
const struct fact *case_fact_on(const struct plan_case *facts, LLVMValueRef value);

void plan_clear(struct plan *plan);
