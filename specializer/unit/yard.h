/* What the worker has at hand while it builds or audits the unit. */
#pragma once
#include "patcher/site.h"
#include "specializer/model/unit.h"
#include "specializer/profile/tree.h"

enum { MAX_ENTRIES = 24, MOST_BURSTS = 120 /* that are remembered */ };

/* A function or loop that may become a part. Its index among the members is that of its part. */
struct member {
    const struct function *function;
    size_t index;
    LLVMValueRef lifted, body; /* the latter is prepared, and later carries the profile */
    size_t size;
    double share; /* of the samples that are in it or beneath it */
    bool may_inline;
    bool is_left_out; /* its original is better than what the unit would make of it */
    struct entry *entry;

    /* Its counting copy. */
    uint64_t counting, first_counter;
    uint64_t gate; /* leads to it from its site */
    double counted_ns;
    bool is_in_burst[MOST_BURSTS];
    struct value_map counted, rehearsed; /* how often each block has run in the program, and in rehearsals */

    /* Per nanosecond of counting. */
    double calls, work;

    LLVMValueRef inlinable, compiled;
    LLVMValueRef slot;      /* of a dispatch */
    LLVMValueRef admission; /* of a dispatch with detours: 1 if it has the operation that is due, else 0 */
    double outer_calls;     /* that are not inlined */
    double recursion;       /* the share of its calls that come from itself */
    double rate;            /* of the calls of its compiled code */
    size_t pacemaker;       /* from 1; 0 if it is none */
};

/* A member whose site leads in. */
struct entry {
    struct member *member;
    struct site site;
    struct harness harness;
    struct calls calls;

    double arrivals; /* from outside, per nanosecond of counting */
};

struct yard {
    struct unit *unit;
    const struct roots *roots;
    struct tree tree;         /* for the closure, and for preparing bodies */
    struct value_map known;   /* members by function; the yard itself for one that cannot be a member */
    struct value_map callees; /* functions by declaration */
    LIST(struct member *) members;
    LIST(struct entry *) entries;
    size_t size; /* of all members */
    double work; /* IR instructions that the members run, per nanosecond of counting */
    size_t bursts;
    double harm_ns; /* what all this has cost the program */
    struct refusal *why;
};

/* Adds it if need be. NULL if it cannot be a member. */
struct member *yard_member(struct yard *yard, const struct function *function);

/* The function with IR that a direct call reaches, or NULL; and its member, if it has one that fits the call.
 */
const struct function *yard_callee(struct yard *yard, LLVMValueRef call);
struct member *yard_called_member(struct yard *yard, LLVMValueRef call);

/* Opens its site, which the worker may then divert. */
bool yard_open_site(struct yard *yard, const struct function *function, struct site *site);
void yard_aim(struct yard *yard, struct site *site, uint64_t target);

LLVMValueRef yard_data(const struct yard *yard); /* the unit's struct unit_data */
void yard_emit_tally(LLVMBuilderRef builder, const struct yard *yard,
                     size_t field); /* of a struct unit_shard */
void member_name_symbol(LLVMValueRef value, const struct member *member, const char *suffix);

/* At its start, passes a call on to the function at `*original` unless the stack has room for `size`. */
void emit_stack_guard(LLVMValueRef function, LLVMValueRef words, size_t original, size_t size);

/* NULL unless it has been made a member already. */
struct member *yard_known_member(const struct yard *yard, const struct function *function);
