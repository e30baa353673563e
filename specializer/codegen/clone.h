/* Builds a clone: a function for each case of a plan, behind one dispatch. */
#pragma once
#include "specializer/passes/loops/reach.h"
#include "specializer/profile/planner.h"
#include "specializer/profile/tree.h"

#define CLONE_SUFFIX ".autojit"
#define CLONE_FALLBACK "autojit.fallback"

struct recipe {
    struct variant variant;
    const struct profile *profile;
    const struct calls *calls;
    struct reach *reach; /* says what is barred, and gets the checkpoints */
    bool explains;       /* for a report: it counts hits, and says what became of each loop */
    bool checks_traps;   /* the program may enable floating-point traps later */
    uint64_t fallback;   /* 0 for a loop that has no older clone */
    unsigned serial;
};

struct built {
    struct clone clone;
    struct linked linked;
    LLVMMemoryBufferRef object;
    bool checks_overlap, gates_nests;
    unsigned traits;
    unsigned least_budget; /* with fewer iterations, a loop root does not reach its lanes */
};

/* Facts that cannot be checked at the entry are demoted in `plan`. */
bool clone_build(const struct tree *tree, struct plan *plan, struct recipe recipe, struct built *built,
                 struct refusal *why);

/* Loads `clone->object`, and fills in where its parts are. */
bool clone_link(const struct function *root, const struct bindings *bindings, struct clone *clone,
                struct linked *linked, struct refusal *why);

/* Hands its frame size and what is barred to the clone in the application. */
void clone_write_limits(const struct clone *clone);
