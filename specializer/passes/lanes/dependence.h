/* Whether the lanes of a group are independent: no lane may touch what another writes. What can be seen to
   conflict goes to the tail. The rest is checked before each group, or, for addresses that follow from the
   data, where they are used. */
#pragma once
#include "specializer/passes/gate/extent.h"
#include "specializer/passes/lanes/nest.h"

/* Sets each access's `is_bounded`, and moves the start of the tail. */
bool dependence_find(struct nest *nest);

/* Whether the head may have stored to the program's memory before it comes to this instruction. */
bool dependence_follows_effect(const struct nest *nest, LLVMValueRef instruction);

/* Whether the two, in different lanes, could be taken in the wrong order. */
bool dependence_matters(const struct nest *nest, const struct lane_access *one,
                        const struct lane_access *other);

/* All that one group touches. */
struct footprints {
    struct span *spans; /* by access that is bounded: its first byte, and the one after its last */
    LLVMValueRef apart; /* whether the bounded ones are independent */
};

/* For the group of `lanes` iterations, of at most `most`, from `first` on. `shared` is how many iterations of
   the nest's shared loop the head runs. The caller frees the spans. */
struct footprints dependence_emit(LLVMBuilderRef builder, const struct nest *nest, struct window group,
                                  unsigned most, LLVMValueRef shared);

/* The bytes of a scratch array that are used, as addresses. It is computed in the preheader. */
bool dependence_emit_scratch(LLVMBuilderRef builder, const struct nest *nest, size_t index, struct span *span,
                             LLVMValueRef *is_valid);

/* The bytes from `base` that the whole loop reads prematurely. Returns whether that is true; NULL if it is
 * unknown. */
LLVMValueRef dependence_emit_premature(LLVMBuilderRef builder, const struct nest *nest, LLVMValueRef base,
                                       struct span *span);
