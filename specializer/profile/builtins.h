/* Sees through calls into the C library, by inlining the builtins of targets/. A call is replaced only if it
   reaches the very library that this process runs on. Workers only. */
#pragma once
#include "specializer/profile/tree.h"

/* For each body, before it joins the tree: replaces rounding functions, and keeps LLVM from putting its own
   idea of a library function in the place of a call. */
void builtins_prepare(struct tree *tree, LLVMValueRef body);

/* For a member of the unit: handles the easy cases of some calls in line, whatever their values. */
void builtins_add_shortcuts(struct tree *tree);

/* Gives back to LLVM the comparisons of which only the sign is used. */
void builtins_release(struct tree *tree);

/* The arguments, a bit each, whose values decide whether a builtin takes this call. */
unsigned builtin_watched(LLVMValueRef call);

/* Inlines builtins for the calls that ran `least` times, where those values promise a gain. If there were
   any, the profile is out of date. */
bool builtins_grow(struct tree *tree, const struct profile *profile, double least);
