/* The code for one group of lanes, while it is being written. The original nest is only read; new blocks
   stand beside it, and whatever crosses a block goes through a stack slot, from which LLVM then rebuilds the
   registers. */
#pragma once
#include "specializer/passes/lanes/dependence.h"

enum { MAX_PARTS = 8, MAX_LANES = 256 };

/* The lanes lie in `parts` vectors of `width` each. With a width of 1 they are scalars, which is called
 * jamming. */
struct lane_form {
    unsigned width, parts;
};

/* A value for all lanes. A uniform one is a scalar in the first part. */
struct bundle {
    LLVMValueRef parts[MAX_PARTS];
};

/* Where the lanes' copies of a scratch array are. Element e of lane l is element e * lanes + l there. */
struct scratch_place {
    struct span real;
    LLVMValueRef copies;
};

/* Slots with what each lane has stored last, and which lanes have. */
struct deferred {
    struct bundle values, mask;
};

/* A new block that lies in the copy of a loop, and in none within that. */
struct loop_copy {
    LLVMBasicBlockRef block;
    struct loop *original;
    bool is_in_tail;
};
typedef LIST(struct loop_copy) loop_copies;

struct group {
    const struct nest *nest;
    LLVMBuilderRef builder;
    LLVMValueRef function;
    struct lane_form form;
    unsigned lanes;
    unsigned mask_bits; /* of a mask's element */
    loop_copies *copies;

    LLVMValueRef first, count; /* words: the first lane's iteration, and how many lanes are on */
    struct bundle present;     /* their mask; empty if all are */
    LLVMBasicBlockRef give_up; /* leaves this group and all later ones to the original */
    struct footprints footprints;
    struct deferred *deferred; /* by access */
    const struct scratch_place *scratches;
    LLVMValueRef is_covered; /* a slot, in the first iteration: whether all scratch so far was written before
                                it was read */

    LLVMBasicBlockRef block;                         /* of the original, whose code is being written */
    struct bundle mask;                              /* of that block; empty if all lanes run it */
    struct bundle in_tail;                           /* the mask of a sparse tail */
    LLVMValueRef lane;                               /* in the tail: a word */
    struct value_map definitions, counters, anchors; /* by value; by loop; by loop */
    LLVMValueRef negatives; /* a slot: the lanes that have taken the root of a negative number */
    LLVMValueRef root;      /* the function for that */
};

/* values.c */
LLVMValueRef group_slot(const struct group *group, LLVMTypeRef type);
LLVMTypeRef group_type(const struct group *group, LLVMTypeRef scalar);
struct bundle group_load(const struct group *group, const struct bundle *slots);
LLVMValueRef group_splat(const struct group *group, LLVMValueRef scalar);
LLVMValueRef group_counter(struct group *group, struct loop *loop); /* a slot with its iteration */
void group_define(struct group *group, LLVMValueRef value, struct bundle bundle);
void group_forget(struct group *group);
LLVMValueRef group_uniform(struct group *group, LLVMValueRef value);
struct bundle group_wide(struct group *group, LLVMValueRef value);
struct bundle group_collect(const struct group *group, const LLVMValueRef *scalars); /* one for each lane */
LLVMValueRef group_extract(const struct group *group, const struct bundle *bundle, unsigned lane);

/* For one lane, which is a word. Unless that is a constant, the code must be in the tail. */
LLVMValueRef group_scalar(struct group *group, LLVMValueRef value, LLVMValueRef lane);
LLVMValueRef group_evaluate(struct group *group, const struct scev *scev, LLVMValueRef lane);

/* A copy of the instruction with these operands. */
LLVMValueRef group_copy(const struct group *group, LLVMValueRef instruction, const LLVMValueRef *operands);

/* Any instruction but a phi, a branch or an access. */
void group_compute(struct group *group, LLVMValueRef instruction);
void group_report_negatives(struct group *group);

/* masks.c. A mask has elements as wide as the data, since LLVM keeps bits poorly across blocks. */
LLVMTypeRef mask_type(const struct group *group);
LLVMValueRef mask_bits(const struct group *group, LLVMValueRef part);
struct bundle mask_current(const struct group *group);
struct bundle mask_where(const struct group *group, struct bundle conditions,
                         bool outcome); /* within the current one */
LLVMValueRef mask_any(const struct group *group, struct bundle mask);
LLVMValueRef mask_all(const struct group *group, struct bundle mask);
LLVMValueRef mask_as_number(const struct group *group, struct bundle mask); /* a bit for each lane */
void mask_give_up_if(const struct group *group, LLVMValueRef condition);

/* memory.c */
void memory_defer(struct group *group); /* before the head */
void memory_flush(struct group *group); /* after it */
void memory_emit(struct group *group, LLVMValueRef instruction);
const struct lane_access *memory_access(const struct nest *nest, LLVMValueRef instruction, bool writes);
LLVMValueRef memory_address(struct group *group, const struct lane_access *access, LLVMValueRef pointer,
                            LLVMValueRef lane);
/* Whether `bytes` from an address, or from a vector of them, touch what the other lanes do. NULL if they
 * cannot. */
LLVMValueRef memory_trespasses(const struct group *group, const struct lane_access *access,
                               LLVMValueRef address, LLVMValueRef bytes);

/* head.c: leaves the builder where the tail begins. */
void head_emit(struct group *group);

/* The first iterations of the nest's shared loop: at most how many; and their code, which returns how many.
 */
LLVMValueRef head_count_shared(struct group *group);
LLVMValueRef head_emit_shared(struct group *group, LLVMValueRef iterations);

/* tail.c: `carried` has a slot for each serial phi. Returns how many lanes it has finished. */
LLVMValueRef tail_emit(struct group *group, const struct value_map *carried, bool shares);
