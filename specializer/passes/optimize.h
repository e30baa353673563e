/* The pipeline that a case goes through, and the knobs on it. */
#pragma once
#include "specializer/model/root.h"

#include <llvm-c/Core.h>

/* Spreads constants and unrolls, in turns, until nothing more gives way. */
void optimize_fold(LLVMValueRef function, struct variant variant);

/* Gives long loops a middle that is free of the tests for their edges, and that a gate can vouch for. */
void optimize_edges(LLVMValueRef function);

/* The rest, once the guards are branches. A cautious compile leaves out the vectorizers, where LLVM has been
   seen to go wrong on constants. Returns the traits of the result. */
unsigned optimize_finish(LLVMValueRef function, struct variant variant, bool cautious);

/* What Clang still does to IR after the plugin has taken it. */
void optimize_as_built(LLVMValueRef function);

/* The first guess where no fact shapes the code. Its build has unrolled what was worth it, and what is left
   to gain lies in the host's vectors. */
struct variant variant_without_facts(void);

unsigned variant_vector_bits(struct variant variant);

/* `base` with its `index`th possible change; false past the last. */
bool variant_change(struct variant base, unsigned index, struct variant *changed);
/* Whether that change could alter code with these traits. */
bool variant_may_matter(unsigned index, struct variant base, unsigned traits);
void variant_name(struct variant variant, char *name, size_t capacity);
