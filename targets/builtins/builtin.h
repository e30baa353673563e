/* For the builtins: C that is compiled to bitcode and inlined into clones. `builtin_NAME` stands for the C
   library's NAME, and may still call it. A level's directory replaces builtins of the levels before it. */
#pragma once
#include "common/protocol/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* From glibc 2.43 on, macros of these names make the result as const as the argument. */
#undef bsearch
#undef strchr

/* A string builtin is chosen for, and handles by itself, strings that end within this many bytes. */
enum { SHORT_STRING = 16 };

/* Each has its original's type. */
#define BUILTIN(name) __typeof__(name) builtin_##name
#include "targets/builtins/builtin_names.h"

/* A builtin is copied alone, so whatever it shares with others must be inlined. */
#define SHARED static inline __attribute__((always_inline))

/* The compiler process binds these for each call that it replaces. */
int known_compare(const void *left, const void *right);
int known_compare_r(const void *left, const void *right, void *argument);
/* The known comparator reads so many bytes of each element, cannot fault, and depends on nothing else, not
   even on where they are. 0 for any other comparator. */
extern const size_t known_reach;
extern const size_t known_stack_bytes; /* the most that qsort takes from the stack */
extern const size_t known_stable_side; /* which of two strings is the stable one, from 0 */
