/* Builds a clone: a function for each case of a plan, behind one dispatch. */
#pragma once
#include "specializer/profile/planner.h"
#include "specializer/profile/tree.h"

#define CLONE_SUFFIX ".autojit"
#define CLONE_FALLBACK "autojit.fallback"

struct recipe {
    struct variant variant;
    const struct calls *calls;
    bool counts_hits;
    uint64_t fallback; /* 0 for a loop that has no older clone */
};

struct built {
    struct clone clone;
    struct linked linked;
    LLVMMemoryBufferRef object;
    bool checks_overlap, gates_nests;
    unsigned traits;
    uint64_t hash; /* the same for the same machine code */
};

/* Facts that cannot be checked at the entry are demoted in `plan`. */
bool clone_build(const struct tree *tree, struct plan *plan, struct recipe recipe, struct built *built,
                 struct refusal *why);

/* Loads a clone's object, and fills in where its parts are. */
bool clone_link(const struct root *root, const void *object, size_t size, const struct bindings *bindings,
                struct clone *clone, struct linked *linked, struct refusal *why);
