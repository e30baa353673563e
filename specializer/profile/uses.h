/* A copy of the tree that notes, for each byte that a call reads, whether it is plain data. */
#pragma once
#include "specializer/profile/recorder.h"
#include "specializer/profile/tree.h"

struct uses {
    uint64_t entry;  /* called like the root; it fills the struct shadow at SCRATCH_FREE. 0 if it could not be
                        built */
    uint64_t bounds; /* a bit for each argument that only bounds loops, and that no fact fixes */
};

struct uses uses_load(const struct tree *tree, const struct plan *plan, bool is_loop);
