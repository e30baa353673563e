#include "specializer/passes/loops/prefetch.h"

#include "specializer/model/hints.h"

#include <stdlib.h>

/* A shorter walk stays in the caches and the TLB. */
enum { CACHE_LINE = 64, FAR_STEP = 256, LONG_WALK = 512 << 10, STEPS_AHEAD = 24, MOST_LINES = 12 };

static void emit_prefetch(LLVMValueRef access, int64_t ahead)
{
    enum { ALL_LEVELS = 3, DATA = 1 };
    BUILDER(builder);
    emit_before(builder, access);
    LLVMValueRef bytes = word(ahead),
                 address = LLVMBuildGEP2(builder, byte_type, access_pointer(access), &bytes, 1, "");
    emit_intrinsic(builder, "llvm.prefetch", pointer_type,
                   VALUES(address, LLVMConstNull(int_type), LLVMConstInt(int_type, ALL_LEVELS, false),
                          LLVMConstInt(int_type, DATA, false)));
}

static void prefetch_in(struct flow *flow, struct loop *loop)
{
    const struct scev *fetched[MOST_LINES];
    size_t count = 0;
    FOR_NEST (access, loop) {
        const struct scev *address = is_plain_access(access) ? scev_of(flow, access_pointer(access)) : NULL;
        int64_t step = address ? scev_step(flow, address, loop) : 0;
        bool is_wanted = count < MOST_LINES && llabs(step) >= FAR_STEP &&
                         (double)llabs(step) * loop_hint(loop, HINT_MEAN) >= LONG_WALK;
        int64_t distance;
        for (size_t i = 0; is_wanted && i < count; i++)
            is_wanted =
                !scev_distance(flow, fetched[i], address, &distance) || llabs(distance) >= CACHE_LINE / 2;
        if (is_wanted) {
            fetched[count++] = address;
            emit_prefetch(access, STEPS_AHEAD * step);
        }
    }
}

void prefetch_far_walks(LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    FOR_LOOPS (loop, flow)
        if (loop_shape(loop).innermost && !loop_hint(loop, HINT_COLD))
            prefetch_in(flow, loop);
    flow_close(flow);
}
