#include "specializer/passes/loops/reach.h"

#include "common/ir/slice.h"
#include "specializer/model/hints.h"
#include "specializer/passes/gate/gate.h"
#include "specializer/passes/prepare/floats.h"
#include "targets/x86_64/machine.h"

#define HINT_OLD "autojit.old" /* the build has vectorized it */

bool reach_allows(const struct reach *reach, struct loop *loop, enum form form)
{
    FOR_LIST (code, reach->barred)
        if (code->in_case == reach->in_case && code->loop_id == loop_hint(loop, HINT_ID) &&
            code->form == form)
            return false;
    return true;
}

void reach_emit_checkpoint(LLVMBuilderRef builder, struct reach *reach, struct vector_code code)
{
    /* The last number is shared by all that come late, and is never taken for reached. */
    machine_emit_checkpoint(builder, MIN(reach->checkpoints.count, MAX_CHECKPOINTS - 1));
    code.in_case = reach->in_case;
    LIST_ADD(reach->checkpoints, code);
}

LLVMValueRef reach_emit_switch(LLVMBuilderRef builder, const struct reach *reach)
{
    size_t field = offsetof(struct tallies, barred) + MIN(reach->checkpoints.count, MAX_CHECKPOINTS - 1);
    return LLVMBuildIsNotNull(builder, emit_load(builder, byte_type, emit_tallies(builder), field), "");
}

static bool moves_with(struct flow *flow, const struct scev *scev, struct loop *loop, bool as_phi)
{
    struct scev_shape shape = scev_shape(flow, scev);
    bool moves = shape.loop == loop || (as_phi && shape.value && ir_opcode(shape.value) == LLVMPHI &&
                                        LLVMGetInstructionParent(shape.value) == loop_shape(loop).header);
    for (unsigned i = 0; !moves && i < shape.operand_count; i++)
        moves = moves_with(flow, shape.operands[i], loop, as_phi);
    return moves;
}

static bool wraps_oddly(struct flow *flow, const struct scev *scev, struct loop *loop, bool as_phi)
{
    struct scev_shape shape = scev_shape(flow, scev);
    if (scev_is_invariant(flow, scev, loop))
        return false;
    if ((shape.kind == SCEV_ZEXT || shape.kind == SCEV_SEXT) &&
        scev_shape(flow, *shape.operands).bits != 32 && moves_with(flow, *shape.operands, loop, as_phi))
        return true;
    for (unsigned i = 0; i < shape.operand_count; i++)
        if (wraps_oddly(flow, shape.operands[i], loop, as_phi))
            return true;
    return false;
}

/* The vectorizer takes an index such as (x + 1) % 64 for a counter of six bits, and checks at run time that
   this does not wrap. But it drops that check if it also has one for a wider counter that starts higher. With
   counters of a single width, that of `int`, the checks are right. */
static bool has_odd_index(struct flow *flow, struct loop *loop)
{
    FOR_NEST (instruction, loop) {
        LLVMValueRef index = is_plain_access(instruction) ? access_pointer(instruction) : NULL;
        if (index && wraps_oddly(flow, scev_of(flow, index), loop, true))
            return true;
        bool tests = instruction == exit_condition(flow, LLVMGetInstructionParent(instruction)) &&
                     ir_opcode(instruction) == LLVMICmp;
        for (unsigned i = 0; tests && i < 2; i++)
            if (wraps_oddly(flow, scev_of(flow, LLVMGetOperand(instruction, i)), loop, true))
                return true;
    }
    return false;
}

const char *reach_objection(const struct reach *reach, struct flow *flow, struct loop *loop)
{
    return !reach_allows(reach, loop, FORM_INNER) ? "no rehearsal ran its vector form"
           : has_odd_index(flow, loop)            ? "an index wraps around"
           : floats_need_masks(flow, loop) ? "it would raise floating-point exceptions in lanes that are off"
                                           : NULL;
}

static bool is_named(LLVMBasicBlockRef block, const char *prefix)
{
    return strncmp(LLVMGetBasicBlockName(block), prefix, strlen(prefix)) == 0;
}

/* The vectorizer's own checks of overlap compare addresses too. */
static void distrust_aliases(LLVMValueRef function)
{
    BUILDER(builder);
    FOR_BLOCKS (block, function) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
        if (!is_named(block, "vector.memcheck") || !branch_condition(block))
            continue;
        emit_before(builder, branch);
        LLVMSetCondition(branch, LLVMBuildOr(builder, LLVMGetCondition(branch),
                                             LLVMBuildNot(builder, emit_no_aliases(builder), ""), ""));
    }
}

static bool has_vectors(struct loop *loop)
{
    FOR_NEST (instruction, loop)
        if (ir_kind(instruction) == LLVMVectorTypeKind ||
            (ir_opcode(instruction) == LLVMStore &&
             ir_kind(LLVMGetOperand(instruction, 0)) == LLVMVectorTypeKind))
            return true;
    return false;
}

/* The vectorizer's last check has a way to the scalar loop, unless the count is a constant. */
static bool add_switch(LLVMBasicBlockRef check, const struct reach *reach)
{
    BUILDER(builder);
    LLVMValueRef branch = check && branch_condition(check) ? LLVMGetBasicBlockTerminator(check) : NULL;
    if (!branch || ir_opcode(branch) != LLVMBr || LLVMIsConstant(LLVMGetCondition(branch)) ||
        !is_named(LLVMGetSuccessor(branch, 0), "scalar.ph") ||
        !is_named(LLVMGetSuccessor(branch, 1), "vector.ph"))
        return false;
    emit_before(builder, branch);
    LLVMSetCondition(branch,
                     LLVMBuildOr(builder, LLVMGetCondition(branch), reach_emit_switch(builder, reach), ""));
    return true;
}

void reach_vectorize_loops(LLVMValueRef function, struct reach *reach)
{
    struct flow *flow = flow_open(function);
    FOR_LOOPS (loop, flow) {
        if (loop_hint(loop, HINT_VECTORIZED) || has_vectors(loop))
            loop_set_hint(loop, HINT_OLD, 1);
        else if (loop_shape(loop).innermost && reach_objection(reach, flow, loop))
            loop_set_hint(loop, HINT_VECTORIZED, 1);
    }
    flow_close(flow);
    FOR_BLOCKS (block, function)
        ir_rename(LLVMBasicBlockAsValue(block), "");
    run_passes(function, "loop-vectorize");
    distrust_aliases(function);
    BUILDER(builder);
    flow = flow_open(function);
    FOR_LOOPS (loop, flow) {
        struct loop_shape shape = loop_shape(loop);
        if (!shape.innermost || !loop_hint(loop, HINT_VECTORIZED) || loop_hint(loop, HINT_OLD) ||
            !has_vectors(loop))
            continue;
        LLVMBasicBlockRef preheader = flow_dominator(flow, shape.header);
        bool has_switch = add_switch(flow_dominator(flow, preheader), reach);
        emit_before(builder, LLVMGetBasicBlockTerminator(preheader));
        reach_emit_checkpoint(builder, reach,
                              (struct vector_code){0, loop_hint(loop, HINT_ID), FORM_INNER, has_switch});
    }
    flow_close(flow);
}

static void add_reached(struct flow *flow, LLVMBasicBlockRef block, struct value_map *reached)
{
    if (map_get(reached, block) != 0)
        return;
    map_set(reached, block, 1);
    LLVMValueRef end = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(end); i++)
        if (!is_never_taken(end, i) || (ir_opcode(end) == LLVMBr && exit_condition(flow, block)))
            add_reached(flow, LLVMGetSuccessor(end, i), reached);
}

struct value_map reach_seen_blocks(struct flow *flow, LLVMValueRef function)
{
    struct value_map reached = {0};
    add_reached(flow, LLVMGetEntryBasicBlock(function), &reached);
    return reached;
}

static bool is_constant_between(struct flow *flow, const struct scev *scev, int64_t least, int64_t most)
{
    return scev && scev_shape(flow, scev).least >= least && scev_shape(flow, scev).most <= most;
}

/* A wide load of what the last iterations have stored one by one has to wait until that is in the cache. */
static void find_fresh_loads(struct flow *flow, struct loop *loop, struct value_map *fresh)
{
    enum { RECENT_STORES = 16 };
    FOR_NEST (store, loop) {
        if (ir_opcode(store) != LLVMStore || !is_plain_access(store))
            continue;
        int64_t size = (int64_t)access_size(store);
        const struct scev *address = scev_of(flow, access_pointer(store));
        struct scev_shape shape = scev_shape(flow, address);
        int64_t step = shape.loop == loop ? scev_shape(flow, shape.operands[1]).least : 0;
        if ((step != size && step != -size) || !is_constant_between(flow, shape.operands[1], step, step))
            continue;
        FOR_NEST (load, loop)
            if (ir_opcode(load) == LLVMLoad &&
                is_constant_between(flow, scev_minus(flow, address, scev_of(flow, access_pointer(load))),
                                    MIN(step, RECENT_STORES * step), MAX(step, RECENT_STORES * step)))
                map_set(fresh, load, 1);
    }
}

/* The vectorizer leaves volatile accesses alone. */
void reach_pack(LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    struct value_map reached = reach_seen_blocks(flow, function), fresh = {0};
    FOR_LOOPS (loop, flow)
        if (loop_shape(loop).innermost)
            find_fresh_loads(flow, loop, &fresh);
    LIST(LLVMValueRef) shielded = {0};
    FOR_BLOCKS (block, function) {
        struct loop *loop = flow_loop_of(flow, block);
        FOR_INSTRUCTIONS (access, block)
            if (is_plain_access(access) &&
                (map_get(&reached, block) == 0 || has_mark(access, MARK_UNSEEN) ||
                 map_get(&fresh, access) != 0 || (loop && loop_hint(loop, HINT_UNSEEN))))
                LIST_ADD(shielded, access);
    }
    flow_close(flow);
    FOR_LIST (access, shielded)
        LLVMSetVolatile(*access, true);
    run_passes(function, "slp-vectorizer");
    FOR_LIST (access, shielded)
        LLVMSetVolatile(*access, false);
    free(shielded.items);
    map_clear(&fresh);
    map_clear(&reached);
}

void reach_count_unseen(LLVMValueRef function)
{
    BUILDER(builder);
    struct flow *flow = flow_open(function);
    FOR_LOOPS (loop, flow) {
        struct loop_shape shape = loop_shape(loop);
        if (loop_hint(loop, HINT_UNSEEN) && shape.preheader &&
            !(shape.parent && loop_hint(shape.parent, HINT_UNSEEN))) {
            emit_before(builder, LLVMGetBasicBlockTerminator(shape.preheader));
            emit_count(builder, offsetof(struct tally, strays));
        }
    }
    struct value_map reached = reach_seen_blocks(flow, function);
    FOR_BODY (call, function)
        if (has_mark(call, PROMOTED) && !ir_callee(call) &&
            map_get(&reached, LLVMGetInstructionParent(call)) == 0 &&
            map_get(&reached, flow_dominator(flow, LLVMGetInstructionParent(call))) != 0) {
            emit_before(builder, call);
            emit_count(builder, offsetof(struct tally, strays));
        }
    map_clear(&reached);
    flow_close(flow);
}
