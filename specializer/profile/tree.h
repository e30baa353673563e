/* Grows a root into the tree of code that its calls really run, as one function ready to probe. */
#pragma once
#include "specializer/profile/fusion.h"

enum { TREE_LIMIT = 4000, MAX_TARGETS = 3 };

struct tree {
    struct closure *closure;
    LLVMValueRef function;
    struct roots *roots;
    struct root *root;
    bool cautious;
    struct value_map prepared; /* bodies */
    struct fusion fusion;
    char inlined[NOTE_TEXT_SIZE];
};

/* Sets `function` from the closure's root, with its small callees inlined. */
bool tree_plant(struct tree *tree, struct refusal *why);

/* Inlines the calls that the profile found hot. If there were any, the profile is out of date. */
bool tree_grow(struct tree *tree, const struct profile *profile);

/* Whether `body` calls the root by name, so that its frame may be on the stack many times. */
bool calls_root(const struct tree *tree, LLVMValueRef body);

/* Marks an indirect call whose targets have been looked at. */
#define PROMOTED "autojit.promoted"

/* The frequent targets of an indirect call; none if there are many. */
size_t find_targets(const struct profile *profile, size_t point, struct table_entry *targets);

/* Inlines small callees, and cleans up. */
void tree_tidy(struct tree *tree);
