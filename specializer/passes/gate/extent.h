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

/* The extents are computed before `place`. */
struct range_builder {
    struct flow *flow;
    LLVMValueRef place;
    struct oracle *oracle;         /* may be NULL */
    LIST(LLVMValueRef) conditions; /* that must hold for the results to be true: no arithmetic wraps */
};

bool extent_is_known(struct range_builder *ranges, struct access *access);

/* Adds the condition that a word stays within these bounds; false if that cannot be known. */
bool extent_confine(struct range_builder *ranges, LLVMValueRef value, int64_t least, int64_t most);

/* Adds the condition that the sets do not overlap. Within each, all extents are known and share one base.
   False if the oracle says that they do. */
bool extents_keep_apart(struct range_builder *ranges, const access_set *one, const access_set *other);
