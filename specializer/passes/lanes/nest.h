/* A loop whose iterations may run side by side as lanes, with all that lies in it.

   The lanes of a group take each instruction together, so each keeps its own order of operations. That is
   right if no lane touches what another writes (dependence.h). Whatever must stay in the order of the
   iterations, such as a sum across them, begins the tail: the rest of the body, which then runs for one lane
   after another. Where it lies behind a branch, it runs only for the lanes that come to it. */
#pragma once
#include "common/ir/slice.h"
#include "specializer/model/hints.h"

/* How a value differs from one lane to the next. */
enum spread { SPREAD_UNIFORM, SPREAD_LINEAR, SPREAD_VARYING };

/* Memory that every iteration writes before it reads it. Each lane gets a copy. */
struct scratch {
    LLVMValueRef base;
    uint64_t element; /* the size of every access to it */
    bool is_fresh; /* its life begins within an iteration; of any other, the first iteration has to show it */
};

struct lane_access {
    LLVMValueRef instruction, pointer, size;
    bool writes;
    LLVMValueRef base;
    const struct scev *offset;
    enum spread spread;               /* of its address */
    const struct scev *stride;        /* from lane to lane, where that is linear */
    unsigned scratches;               /* a bit for each that it may lie in */
    bool is_bounded;                  /* its extent is known at the start of a group */
    const struct lane_access *keeper; /* of a deferred store: the first store to its place. Else NULL */
    bool is_premature; /* a lane may read it although an earlier one is about to leave the loop */
};

enum phi_kind {
    PHI_INDUCTION,
    PHI_CHAINED, /* it follows from itself by a few steps, which are taken for all lanes ahead of the group */
    PHI_SERIAL,  /* only the tail uses it */
};

/* A way at which the group gives up, and the original takes over. */
enum bail {
    BAIL_NONE,
    BAIL_EARLY, /* its test is a step of the chain, so it is made before the group has done anything */
    BAIL_LATE,
};

enum { MAX_SCRATCHES = 16, BLOCKER_SIZE = 160 };

struct nest {
    struct flow *flow;
    struct loop *loop;
    struct loop_shape shape;
    LLVMValueRef place;             /* the end of its preheader */
    LIST(const struct scev *) ends; /* the iteration in which each exit that counts is taken */
    bool leaves_last;               /* the original has to run the last iteration */

    LIST(LLVMBasicBlockRef) order; /* each after its predecessors, and each inner loop in one piece */
    struct value_map positions;    /* by block and instruction, from 1 */
    struct value_map passed;       /* the blocks that no way leads round */
    struct value_map dropped;      /* by branch: 1 + the way that lanes never take */
    struct value_map bails;        /* by such a branch: enum bail */
    struct value_map phis;         /* of the header: enum phi_kind */
    LIST(LLVMValueRef) chain;      /* the steps of the chained ones, and the early bails, in order */
    struct value_map varying;      /* the values that are not uniform */
    struct value_map masked;       /* the blocks that not all lanes may run */
    struct value_map parted;       /* those of them that a branch within their own loop has made so */
    LIST(struct lane_access) accesses;
    LIST(struct scratch) scratches;
    struct loop *counting;      /* see struct range_builder */
    LLVMValueRef tail;          /* its first instruction; the latch's branch if it is empty */
    struct loop *shared_loop;   /* a loop at the start of the tail, whose first iterations the lanes can still
                                   run together */
    char blocker[BLOCKER_SIZE]; /* why there can be no lanes, or why the tail begins where it does */
};

/* The function's loops must be simplified, and in LCSSA form. False, with `blocker`, if this one can have no
   lanes. Close it in any case. */
bool nest_open(struct nest *nest, struct flow *flow, struct loop *loop);
void nest_close(struct nest *nest);

/* Sets `blocker`, with the instruction's line, and returns false. */
bool nest_refuse(struct nest *nest, LLVMValueRef instruction, const char *pattern, ...) PRINTF_LIKE(3);

/* Lets the tail begin before this instruction, and notes why. */
void nest_serialize(struct nest *nest, LLVMValueRef instruction, const char *why);

static inline double nest_position(const struct nest *nest, const void *value)
{
    return map_get(&nest->positions, value);
}

/* Whether the first may run before the second within one iteration. */
bool nest_precedes(const struct nest *nest, LLVMValueRef first, LLVMValueRef second);

static inline bool nest_in_head(const struct nest *nest, LLVMValueRef instruction)
{
    return nest_position(nest, instruction) < nest_position(nest, nest->tail);
}

/* Whether only some iterations come to the tail. */
static inline bool nest_has_sparse_tail(const struct nest *nest)
{
    return map_get(&nest->passed, LLVMGetInstructionParent(nest->tail)) == 0;
}

static inline bool nest_is_masked(const struct nest *nest, LLVMValueRef instruction)
{
    return map_get(&nest->masked, LLVMGetInstructionParent(instruction)) != 0;
}

static inline bool nest_varies(const struct nest *nest, LLVMValueRef value)
{
    return map_get(&nest->varying, value) != 0;
}

static inline bool nest_takes(const struct nest *nest, LLVMValueRef branch, unsigned way)
{
    return map_get(&nest->dropped, branch) != 1 + way;
}

/* The condition of a block's branch, if lanes may go either way. */
LLVMValueRef nest_choice(const struct nest *nest, LLVMBasicBlockRef block);

/* Whether no captured call took this way, which stays within its loop, and all of that loop's lanes come to
 * it. */
bool nest_is_detour(const struct nest *nest, LLVMValueRef branch, unsigned way);

/* A note for the optimizer, which lanes leave out. */
bool nest_ignores(LLVMValueRef instruction);

/* A call of the math library's square root, which has a vector instruction. */
bool nest_is_root(LLVMValueRef instruction);

bool nest_is_constant(const struct nest *nest, const struct scev *scev, int64_t *value);
