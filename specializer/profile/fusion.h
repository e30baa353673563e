/* Call fusion: which of the authors' rules a tree uses, and the code that its clones are then compared with.
   Workers only. */
#pragma once
#include "specializer/profile/probe.h"

struct tree;

struct fusion {
    unsigned count;     /* of the chains that were fused */
    uint64_t reference; /* the fused code, unoptimized; 0 if nothing was fused */
    unsigned rounds;    /* of growth, while calls were held back */
    bool holds_calls, is_done;
};

/* Whether a call of `declaration` must not be inlined yet, since it may become part of a chain. */
bool fusion_holds_back(struct tree *tree, LLVMValueRef declaration);

/* Makes chains through function pointers direct. If it does, the profile is out of date. */
bool fusion_resolve_targets(struct tree *tree, const struct profile *profile);

/* Fuses the chains once the tree has stopped growing. True if there is more to inline then. */
bool fusion_apply(struct tree *tree, const struct calls *calls, bool has_grown);
