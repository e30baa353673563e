#include "specializer/passes/loops/compact.h"

#include "common/ir/slice.h"
#include "common/ir/vector.h"
#include "specializer/model/hints.h"
#include "specializer/passes/gate/gate.h"
#include "specializer/passes/loops/unroll.h"
#include "targets/x86_64/machine.h"

enum {
    LEAST_VISITS = 6,
    LEAST_TRIPS = 12,
    MOST_LOADS = 4,
    MOST_BYTES = 16 << 10,
    MOST_LOOPS = 4,
    LARGEST_BODY = 20
};

struct compaction {
    struct flow *flow;
    struct loop *loop, *outer;
    struct access loads[MOST_LOADS];
    size_t count;
    LIST(struct access) stores;  /* of the loop, that may overwrite one */
    LIST(LLVMValueRef) spoilers; /* cold writers, after which the copies are made again */
    uint64_t capacity;           /* in iterations */
};

static struct access access_of(LLVMValueRef instruction)
{
    return (struct access){instruction, access_pointer(instruction), word(access_size(instruction)),
                           ir_opcode(instruction) == LLVMStore, NULL};
}

/* Whether the loop can be vectorized but for its strides, and makes every load of its count. */
static bool is_candidate(struct flow *flow, struct loop *loop)
{
    struct loop_shape shape = loop_shape(loop);
    unsigned trips = loop_hint(loop, HINT_TRIPS);
    const struct scev *backedges =
        shape.innermost && loop_is_simplified(loop) ? scev_exact_backedges(flow, loop) : NULL;
    bool is = backedges && loop_size(loop) <= LARGEST_BODY && scev_shape(flow, backedges).bits <= 64 &&
              shape.parent && loop_shape(shape.parent).preheader && !loop_hint(loop, HINT_COLD) &&
              !loop_hint(loop, HINT_LANED) && trips >= LEAST_TRIPS && trips == loop_hint(loop, HINT_MEAN) &&
              loop_hint(shape.parent, HINT_MEAN) >= LEAST_VISITS &&
              scev_is_available(flow, backedges, LLVMGetBasicBlockTerminator(shape.preheader));
    FOR_NEST (instruction, loop)
        is = is && (LLVMIsATerminatorInst(instruction) || bridge_always_continues(instruction)) &&
             !(ir_opcode(instruction) == LLVMPHI && LLVMGetInstructionParent(instruction) == shape.header &&
               LLVMCanValueUseFastMathFlags(instruction));
    return is;
}

static bool is_strided(const struct compaction *compaction, LLVMValueRef load)
{
    struct flow *flow = compaction->flow;
    LLVMTypeKind kind = ir_kind(load);
    if (ir_opcode(load) != LLVMLoad || !is_plain_access(load) ||
        !(is_word_sized(load) || kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind) ||
        !flow_dominates(flow, LLVMGetInstructionParent(load), loop_shape(compaction->loop).latch))
        return false;
    struct scev_shape walk = scev_shape(flow, scev_of(flow, access_pointer(load)));
    LLVMValueRef place = LLVMGetBasicBlockTerminator(loop_shape(compaction->outer).preheader);
    if (walk.kind != SCEV_ADDREC || walk.loop != compaction->loop ||
        !scev_is_available(flow, walk.operands[0], place) ||
        !scev_is_available(flow, walk.operands[1], place))
        return false;
    struct scev_shape step = scev_shape(flow, walk.operands[1]);
    return step.least != step.most || llabs(step.least) > (int64_t)access_size(load);
}

static bool may_meet_loads(const struct compaction *compaction, struct loop *within, LLVMValueRef store)
{
    bool meets = false;
    for (size_t i = 0; i < compaction->count; i++)
        meets |= vector_may_meet(compaction->flow, within, store, access_pointer(store),
                                 compaction->loads[i].instruction, compaction->loads[i].pointer);
    return meets;
}

/* The loop's own stores are checked at each visit, unless its gate has done that. No other may be in the way,
 * but for cold ones. */
static bool find_stores(struct compaction *compaction)
{
    FOR_NEST (writer, compaction->outer) {
        bool is_plain = is_plain_access(writer);
        if (!bridge_may_write(writer) || is_tally_access(writer) ||
            ir_calls(writer, "llvm.experimental.noalias.") || ir_calls(writer, "llvm.assume"))
            continue;
        bool meets = !is_plain || may_meet_loads(compaction, compaction->outer, writer);
        LLVMBasicBlockRef block = LLVMGetInstructionParent(writer);
        if (meets && loop_hint(flow_loop_of(compaction->flow, block), HINT_COLD))
            LIST_ADD(compaction->spoilers, writer);
        else if (meets && !(is_plain && loop_holds(compaction->loop, block)))
            return false;
        else if (meets && may_meet_loads(compaction, compaction->loop, writer))
            LIST_ADD(compaction->stores, access_of(writer));
    }
    return true;
}

/* Whether this visit fits the copies, and leaves their sources alone. NULL if that cannot be known. */
static LLVMValueRef emit_check(LLVMBuilderRef builder, struct compaction *compaction, LLVMValueRef place,
                               LLVMValueRef backedges)
{
    struct range_builder ranges = {.flow = compaction->flow, .place = place};
    bool known = true;
    FOR_LIST (store, compaction->stores)
        for (struct access *load = compaction->loads; load < compaction->loads + compaction->count; load++)
            known = known && extent_is_known(&ranges, store) && extent_is_known(&ranges, load) &&
                    extents_keep_apart(&ranges,
                                       &(access_set){.items = (const struct access *[]){store}, .count = 1},
                                       &(access_set){.items = (const struct access *[]){load}, .count = 1});
    emit_before(builder, place);
    LLVMValueRef fits =
        LLVMBuildAnd(builder, emit_no_aliases(builder),
                     LLVMBuildICmp(builder, LLVMIntULT, backedges, word(compaction->capacity), ""), "");
    FOR_LIST (condition, ranges.conditions)
        fits = LLVMBuildAnd(builder, fits, LLVMBuildFreeze(builder, *condition, ""), "");
    free((void *)ranges.conditions.items);
    return known ? fits : NULL;
}

static LLVMValueRef emit_slot(LLVMValueRef function, LLVMTypeRef type)
{
    BUILDER(builder);
    emit_before(builder, ir_first_in_body(function));
    return LLVMBuildAlloca(builder, type, "");
}

/* Starts a loop's header with its iteration, counted from 0 by a slot that `before` clears. */
static LLVMValueRef emit_counter(LLVMBuilderRef builder, LLVMValueRef before, LLVMValueRef start)
{
    LLVMValueRef slot = emit_slot(function_of(before), word_type);
    emit_before(builder, before);
    emit_store(builder, word(0), slot, 0);
    emit_before(builder, start);
    return LLVMBuildSub(builder, emit_add_to(builder, slot, 0, word(1)), word(1), "");
}

static bool apply(struct compaction *compaction, const struct finishing *how)
{
    BUILDER(builder);
    struct flow *flow = compaction->flow;
    struct loop_shape shape = loop_shape(compaction->loop);
    LLVMValueRef place = LLVMGetBasicBlockTerminator(shape.preheader),
                 outside = LLVMGetBasicBlockTerminator(loop_shape(compaction->outer).preheader);
    LLVMValueRef function = function_of(place), starts[MOST_LOADS], steps[MOST_LOADS], copies[MOST_LOADS],
                 twins[MOST_LOADS + 1];
    LLVMValueRef backedges = scev_expand(flow, scev_exact_backedges(flow, compaction->loop), place);
    emit_before(builder, place);
    backedges = emit_word(builder, backedges);
    LLVMValueRef fits = emit_check(builder, compaction, place, backedges);
    if (!fits)
        return false;
    finishing_note(how, compaction->loop, true,
                   "its strided values are copied side by side, once for the loop around it");
    for (size_t i = 0; i < compaction->count; i++) {
        struct scev_shape walk = scev_shape(flow, scev_of(flow, compaction->loads[i].pointer));
        twins[i] = compaction->loads[i].instruction;
        starts[i] = scev_expand(flow, walk.operands[0], outside);
        steps[i] = scev_expand(flow, walk.operands[1], outside);
        copies[i] = emit_slot(function, LLVMArrayType2(LLVMTypeOf(twins[i]), compaction->capacity));
    }
    /* The back edges of the visit that the copies were made for. */
    LLVMValueRef copied = emit_slot(function, word_type), none = word(UINT64_MAX);
    emit_before(builder, outside);
    emit_store(builder, none, copied, 0);
    FOR_LIST (spoiler, compaction->spoilers) {
        emit_before(builder, *spoiler);
        emit_store(builder, none, copied, 0);
    }
    emit_before(builder, place);
    LLVMValueRef is_stale = LLVMBuildAnd(
        builder, fits,
        LLVMBuildICmp(builder, LLVMIntNE, emit_load(builder, word_type, copied, 0), backedges, ""), "");
    LLVMValueRef noted = LLVMBuildStore(builder, LLVMBuildSelect(builder, fits, backedges, none, ""), copied);
    twins[compaction->count] = LLVMBasicBlockAsValue(shape.header);
    loop_version(compaction->loop, fits, twins, compaction->count + 1);
    LLVMValueRef first = first_after_phis(LLVMValueAsBasicBlock(twins[compaction->count]));
    LLVMValueRef index = emit_counter(builder, noted, first);
    for (size_t i = 0; i < compaction->count; i++) {
        LLVMValueRef element = LLVMBuildInBoundsGEP2(builder, LLVMTypeOf(twins[i]), copies[i], &index, 1, "");
        LLVMReplaceAllUsesWith(twins[i], LLVMBuildLoad2(builder, LLVMTypeOf(twins[i]), element, ""));
    }

    LLVMBasicBlockRef after = bridge_split_block(noted), again = emit_block(builder, function);
    LLVMValueRef back = LLVMBuildCondBr(builder, LLVMConstNull(bit_type), again, after),
                 jump = LLVMGetBasicBlockTerminator(shape.preheader);
    index = emit_counter(builder, jump, back);
    for (size_t i = 0; i < compaction->count; i++) {
        LLVMValueRef value =
            LLVMBuildLoad2(builder, LLVMTypeOf(twins[i]),
                           emit_offset(builder, starts[i], LLVMBuildMul(builder, index, steps[i], "")), "");
        LLVMSetAlignment(value, 1);
        LLVMBuildStore(builder, value,
                       LLVMBuildInBoundsGEP2(builder, LLVMTypeOf(value), copies[i], &index, 1, ""));
    }
    LLVMSetCondition(back, LLVMBuildICmp(builder, LLVMIntNE, index, backedges, ""));
    emit_before(builder, jump);
    LLVMBuildCondBr(builder, is_stale, again, after);
    LLVMInstructionEraseFromParent(jump);

    struct flow *changed = flow_open(function);
    loop_set_hint(flow_loop_of(changed, again), HINT_COLD, 1);
    loop_set_hint(flow_loop_of(changed, shape.header), HINT_COLD, 1);
    flow_close(changed);
    return true;
}

static bool compact_next(LLVMValueRef function, const struct finishing *how)
{
    struct flow *flow = flow_open(function);
    bool changed = false;
    FOR_LOOPS (loop, flow) {
        if (!is_candidate(flow, loop))
            continue;
        struct compaction compaction = {.flow = flow,
                                        .loop = loop,
                                        .outer = loop_shape(loop).parent,
                                        .capacity = 2 * (uint64_t)loop_hint(loop, HINT_TRIPS)};
        uint64_t bytes = 0;
        FOR_NEST (load, loop)
            if (compaction.count < MOST_LOADS && is_strided(&compaction, load)) {
                compaction.loads[compaction.count++] = access_of(load);
                bytes += access_size(load);
            }
        compaction.capacity = MIN(compaction.capacity, MOST_BYTES / MAX(bytes, 1));
        if (compaction.count && compaction.capacity >= loop_hint(loop, HINT_TRIPS) &&
            find_stores(&compaction)) {
            changed = apply(&compaction, how);
        }
        free(compaction.stores.items);
        free((void *)compaction.spoilers.items);
        if (changed)
            break;
    }
    flow_close(flow);
    return changed;
}

void compact_strided_loads(LLVMValueRef function, const struct finishing *how)
{
    run_passes(function, "loop-simplify,lcssa");
    for (unsigned i = 0; i < MOST_LOOPS && compact_next(function, how); i++)
        run_passes(function, "sroa<modify-cfg>,instcombine<no-verify-fixpoint>,loop-mssa(licm<"
                             "allowspeculation>),loop(indvars),loop-simplify,lcssa");
}
