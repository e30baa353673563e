/* The memory that a set of accesses can touch during a whole call, computed at its entry. */
#pragma once
#include "specializer/passes/gate/oracle.h"

struct access {
    LLVMValueRef instruction, pointer;
    LLVMValueRef size; /* in bytes */
    bool writes;
    LLVMValueRef base; /* set by extent_is_known() */
};
typedef LIST(const struct access *) access_set;

/* Bounds on an expression read as a true integer, which its machine value equals modulo its width. All
   arithmetic here is on 64 bits; `least` and `most` prove that it cannot wrap, or else a condition is added.
 */
struct span {
    LLVMValueRef low, high;
    int64_t least, most;
};

/* The iterations of a loop, from 0, that are of interest. */
struct window {
    struct loop *loop;
    LLVMValueRef first, last;
};

/* The extents are computed before `place`. */
struct range_builder {
    struct flow *flow;
    LLVMValueRef place;
    struct oracle *oracle;    /* may be NULL */
    struct window windows[2]; /* all other loops run in full */
    unsigned depth;
    LIST(LLVMValueRef) conditions; /* that must hold for the results to be true: no arithmetic wraps */
    /* If any: its counts, as in `out[kept++]`, get bounds too, which may be far too wide. */
    struct loop *counting;
};

/* These two compute where the builder stands, and only what is invariant before `place`. */
bool extent_measure(LLVMBuilderRef builder, struct range_builder *ranges, const struct scev *scev,
                    struct span *span);
bool extent_of_counter(LLVMBuilderRef builder, struct range_builder *ranges, struct loop *loop,
                       struct span *span);
struct span extent_hull(LLVMBuilderRef builder, struct span a, struct span b);

/* Adds the condition that an integer comparison always comes out this way, given a premise or NULL; false if
 * that cannot be known. */
bool extent_decide(struct range_builder *ranges, LLVMValueRef premise, LLVMValueRef test, bool outcome);

bool extent_is_known(struct range_builder *ranges, struct access *access);

/* Adds the condition that a word stays within these bounds; false if that cannot be known. */
bool extent_confine(struct range_builder *ranges, LLVMValueRef value, int64_t least, int64_t most);

/* Adds the condition that the sets do not overlap. Within each, all extents are known and share one base.
   False if the oracle says that they do. */
bool extents_keep_apart(struct range_builder *ranges, const access_set *one, const access_set *other);
