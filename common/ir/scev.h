/* How a value evolves over loops, in bytes for a pointer: LLVM's scalar evolution. */
#pragma once
#include "common/ir/bridge.h"

#ifdef __cplusplus
extern "C" {
#endif

struct scev;
enum scev_kind {
    SCEV_OTHER,
    SCEV_ADD,
    SCEV_MUL,
    SCEV_UDIV,
    SCEV_ADDREC,
    SCEV_SEXT,
    SCEV_ZEXT,
    SCEV_TRUNC,
    SCEV_SIGNED_EXTREME,
    SCEV_UNSIGNED_EXTREME
};
struct scev_shape {
    enum scev_kind kind;
    unsigned bits, operand_count;
    const struct scev *const *operands; /* of a recurrence: start, step */
    struct loop *loop;
    LLVMValueRef value;  /* that it stands for, where it knows no more */
    bool is_minimum;     /* of the extremes */
    int64_t least, most; /* whatever the inputs */
};
struct scev_shape scev_shape(struct flow *flow, const struct scev *scev);
const struct scev *scev_of(struct flow *flow, LLVMValueRef value);
/* A pointer as an offset from `base`. */
const struct scev *scev_of_pointer(struct flow *flow, LLVMValueRef pointer, LLVMValueRef *base);
/* At least how often the loop's back edge is taken; NULL if unknown. */
const struct scev *scev_max_backedges(struct flow *flow, struct loop *loop);
/* Exactly how often; NULL unless that is known, and the loop ends only at its latch. */
const struct scev *scev_exact_backedges(struct flow *flow, struct loop *loop);
/* How often the back edge is taken before this block would leave the loop; NULL if unknown. */
const struct scev *scev_exit_count(struct flow *flow, struct loop *loop, LLVMBasicBlockRef exiting);
const struct scev *scev_minus(struct flow *flow, const struct scev *left, const struct scev *right);
const struct scev *scev_times(struct flow *flow, const struct scev *left, const struct scev *right);
bool scev_is_multiple(struct flow *flow, const struct scev *scev, uint64_t power_of_two);
bool scev_is_available(struct flow *flow, const struct scev *scev, LLVMValueRef place);
bool scev_is_invariant(struct flow *flow, const struct scev *scev, struct loop *loop);
bool scev_distance(struct flow *flow, const struct scev *from, const struct scev *to, int64_t *distance);
/* What each iteration of the loop adds to it; 0 unless that is a constant. */
int64_t scev_step(struct flow *flow, const struct scev *scev, struct loop *loop);
/* Computes it before `place`; NULL if it is not known there. */
LLVMValueRef scev_expand(struct flow *flow, const struct scev *scev, LLVMValueRef place);

#ifdef __cplusplus
}
#endif
