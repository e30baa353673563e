/* Grows a root into the tree of code that its calls really run, as one function ready to probe. */
#pragma once
#include "specializer/model/tunables.h"
#include "specializer/profile/fusion.h"

enum { MAX_TARGETS = 3 };

struct tree {
    struct closure *closure;
    LLVMValueRef function;
    const struct function *root;
    const struct roots *roots; /* as they were when the worker started */
    char *notes;
    bool cautious;
    bool is_strict; /* about floats: see floats_constrain() */
    bool has_inlined_floats;
    size_t limit;              /* on inlining, in IR instructions */
    double calling;            /* see struct prospect */
    struct value_map prepared; /* bodies */
    struct fusion fusion;
    char inlined[NOTE_TEXT_SIZE];
};

/* The functions that change the floating-point environment, and those that read its flags. */
#define FLOAT_SETTERS                                                                                 \
    "fesetround|fesetenv|feupdateenv|feholdexcept|fesetmode|feenableexcept|fedisableexcept|llvm.set." \
    "rounding"
#define FLOAT_TESTERS "fetestexcept|fegetexceptflag|fegetexcept"

/* A copy of a lifted body that is fit to join the tree, or NULL. */
LLVMValueRef tree_prepare(struct tree *tree, LLVMValueRef lifted, bool is_root, struct refusal *why);

/* Another target is safe to mix in only where it cannot change how values are passed or what may be run. */
bool tree_can_share_target(LLVMValueRef function, LLVMValueRef body);

/* Sets `function` from the closure's root, with its small callees inlined. */
bool tree_plant(struct tree *tree, struct refusal *why);

/* Whether a call that is left in it may change how the floats of inlined bodies round, or whether they trap.
 */
bool tree_needs_strictness(const struct tree *tree);

/* Inlines the calls that the profile found hot. If there were any, the profile is out of date. */
bool tree_grow(struct tree *tree, const struct profile *profile);

/* Whether it calls anything that may be the program's own code, and so perhaps itself. */
bool tree_calls_out(LLVMValueRef function);

uint64_t tree_frame_size(LLVMValueRef body); /* of its fixed stack objects */

/* The frequent targets of an indirect call; none if there are many. */
size_t find_targets(const struct profile *profile, size_t point, struct table_entry *targets);

/* Inlines small callees, and cleans up. */
void tree_tidy(struct tree *tree);

/* Compiles a copy of the tree with no optimization, and deletes that copy. Returns its address, or 0. */
uint64_t tree_load_plainly(const struct tree *tree, LLVMValueRef copy);

/* Whether most of its work lies in loops that carry a float in order, and have no loop around them. */
bool tree_is_ordered(const struct tree *tree, const struct profile *profile);

/* Whether a large switch is taken every few instructions. */
bool tree_interprets(const struct tree *tree, const struct profile *profile);
