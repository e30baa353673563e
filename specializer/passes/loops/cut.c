#include "specializer/passes/loops/cut.h"

#include "common/ir/slice.h"
#include "common/protocol/channel.h"
#include "specializer/model/hints.h"
#include "specializer/model/observation.h"

#include <sys/param.h>

/* A shorter loop may be unrolled, or walk a table. */
enum { LONG_TRIPS = MAX_TABLE_ENTRIES };

/* The last block that every iteration passes, and that may end the loop. */
static LLVMBasicBlockRef find_exit(struct flow *flow, struct loop *loop)
{
    LLVMBasicBlockRef found = NULL;
    for (LLVMBasicBlockRef block = loop_shape(loop).latch; block && loop_holds(loop, block);
         block = flow_dominator(flow, block))
        if (flow_loop_of(flow, block) == loop && exit_condition(flow, block) &&
            ir_opcode(LLVMGetBasicBlockTerminator(block)) == LLVMBr) {
            if (scev_exit_count(flow, loop, block))
                return block;
            found = found || !ends_iteration(flow, loop, block) ? found : block;
        }
    return found;
}

struct cut {
    struct loop *loop;
    LLVMBasicBlockRef exit;
    LLVMValueRef backedges; /* or NULL */
    unsigned height;
};

static void apply(struct cut cut, cut_loops *counted)
{
    struct loop_shape shape = loop_shape(cut.loop);
    BUILDER(builder);
    emit_before(builder, first_after_allocas(LLVMGetBasicBlockParent(shape.header)));
    size_t field =
        offsetof(struct clone_words, trip_limits) + MIN(cut.height, CUT_HEIGHTS - 1) * sizeof(uint64_t);
    LLVMValueRef last = LLVMBuildSub(builder, emit_clone_word(builder, field), word(1), "");
    /* No loop is that long, and later passes can add to the count without overflow. */
    last = LLVMBuildAnd(builder, last, word(((uint64_t)1 << 48) - 1), "");
    emit_before(builder, LLVMGetBasicBlockTerminator(shape.preheader));
    if (cut.backedges) {
        LLVMValueRef all = emit_word(builder, cut.backedges);
        last = emit_intrinsic(builder, "llvm.umin", word_type, VALUES(all, last));
        if (counted) {
            last = LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntULT, all, word(LONG_TRIPS), ""),
                                   all, last, "");
            LIST_ADD(*counted, (struct cut_loop){shape.header, LLVMBuildAdd(builder, all, word(1), ""),
                                                 LLVMBuildAdd(builder, last, word(1), "")});
        }
    } else if (counted) {
        last = emit_intrinsic(builder, "llvm.umax", word_type, VALUES(last, word(4 * LONG_TRIPS)));
    }
    emit_before(builder, LLVMGetFirstInstruction(shape.header));
    LLVMValueRef done = LLVMBuildPhi(builder, word_type, ""), branch = LLVMGetBasicBlockTerminator(cut.exit);
    emit_before(builder, branch);
    LLVMValueRef steps[] = {word(0), LLVMBuildNUWAdd(builder, done, word(1), "")};
    LLVMAddIncoming(done, steps, (LLVMBasicBlockRef[]){shape.preheader, shape.latch}, COUNT_OF(steps));
    bool stays = loop_holds(cut.loop, LLVMGetSuccessor(branch, 0));
    LLVMValueRef test = LLVMBuildICmp(builder, stays ? LLVMIntNE : LLVMIntEQ, done, last, "");
    LLVMSetCondition(branch, cut.backedges ? test
                                           : LLVMBuildBinOp(builder, stays ? LLVMAnd : LLVMOr, test,
                                                            LLVMGetCondition(branch), ""));
}

void cut_long_loops(LLVMValueRef function, bool is_loop_root, cut_loops *counted)
{
    struct flow *flow = flow_open(function);
    size_t count;
    struct loop **loops = flow_loops(flow, &count);
    struct value_map heights = {0};
    /* All are measured before any is changed. */
    LIST(struct cut) cuts = {0};
    for (size_t i = count; i-- > 0;) {
        struct loop_shape shape = loop_shape(loops[i]);
        struct cut cut = {loops[i], find_exit(flow, loops[i]), NULL, (unsigned)map_get(&heights, loops[i])};
        unsigned most = counted ? loop_most_trips(flow, cut.loop) - 1 : loop_hint(cut.loop, HINT_TRIPS);
        bool is_long = most > LONG_TRIPS && cut.exit && shape.preheader && (shape.parent || !is_loop_root);
        if (shape.parent)
            map_set(&heights, shape.parent, MAX(map_get(&heights, shape.parent), cut.height + is_long));
        const struct scev *backedges = is_long ? scev_exit_count(flow, cut.loop, cut.exit) : NULL;
        if (backedges && scev_shape(flow, backedges).bits <= 64)
            cut.backedges = scev_expand(flow, backedges, LLVMGetBasicBlockTerminator(shape.preheader));
        if (is_long)
            LIST_ADD(cuts, cut);
    }
    FOR_LIST (cut, cuts)
        apply(*cut, counted);
    free(cuts.items);
    map_clear(&heights);
    flow_close(flow);
}
