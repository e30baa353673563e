/* Chooses the values that a clone of a GPU kernel is made for, from its recent launches. */
#pragma once
#include "common/base/config.h"
#include "common/ir/emit.h"
#include "common/protocol/kernels.h"
#include "specializer/model/clone.h"

struct launch_facts {
    const struct kernel_head *head;
    const struct launch *model; /* one of the launches that the clone is for */
    struct launch steady;       /* a mask of the bits that are the same in all of those, and may be fixed */
    struct launch_guard guard;  /* grows as values are fixed */
    char text[GUARD_TEXT_SIZE]; /* likewise, by a line each */
};

/* Takes the commonest kind of launch among those that no case has. False if there are under `least` of those.
 */
bool facts_choose(struct launch_facts *facts, LLVMValueRef kernel, const struct kernel_record *record,
                  const struct hot_rule *rule, size_t least);

/* Puts in the block's shape, steady integers, and the alignment of pointers. Returns whether it has changed
   anything. After unrolling, more fields of a struct may be in reach. */
bool facts_apply(struct launch_facts *facts, LLVMValueRef function);

/* Lets ptxas give each thread as many registers as a block of that shape can have. */
void facts_require_shape(const struct launch_facts *facts, LLVMValueRef function);

/* The launches in the ring that pass none of the guards. Returns how many. */
size_t launches_missed(const struct kernel_record *record, const struct launch *missed[RECENT_LAUNCHES]);
