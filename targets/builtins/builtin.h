/* For the builtins: C that is compiled to bitcode and inlined into clones. `builtin_NAME` stands for the C
   library's NAME, and may still call it. A level's directory replaces builtins of the levels before it. */
#pragma once
#include "common/protocol/units.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* From glibc 2.43 on, macros of these names make the result as const as the argument. */
#undef bsearch
#undef strchr

/* A string builtin is chosen for, and handles by itself, strings that end within this many bytes. */
enum { SHORT_STRING = 16 };

/* An array, as Fortran's CFI_cdesc_t describes it in Flang. */
enum { MAX_RANK = 5 };
struct descriptor {
    void *base;
    size_t element_size;
    int version;
    uint8_t rank, type, attribute, extra;
    struct {
        int64_t lower_bound, extent, stride; /* the last in bytes */
    } dimensions[MAX_RANK];
};

#define FORTRAN_ASSIGN "_FortranAAssign"
void fortran_assign(struct descriptor *to, const struct descriptor *from, const char *file,
                    int line) __asm__(FORTRAN_ASSIGN);

/* Each has its original's type. */
#define BUILTIN(name) __typeof__(name) builtin_##name
#include "targets/builtins/builtin_names.h"
BUILTIN(fortran_assign);
int builtin_any_strcmp(const char *left, const char *right);
size_t builtin_any_strcspn(const char *text, const char *set);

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
extern const size_t known_rank;        /* the dimensions that both descriptors have room for */
