#include "specializer/passes/lanes/dependence.h"

#include <llvm-c/Target.h>

#include "common/ir/vector.h"
#include "specializer/passes/lanes/scratch.h"
#include "specializer/passes/lanes/spread.h"

enum { MOST_TERMS = 6, NEAR_BYTES = 64, NEAR_LANES = 3, FEW_ACCESSES = 6 };

static bool in_shared_loop(const struct nest *nest, const struct lane_access *access)
{
    return nest->shared_loop && loop_holds(nest->shared_loop, LLVMGetInstructionParent(access->instruction));
}

static bool runs_in_lanes(const struct nest *nest, const struct lane_access *access)
{
    return nest_in_head(nest, access->instruction) || in_shared_loop(nest, access);
}

bool dependence_matters(const struct nest *nest, const struct lane_access *one,
                        const struct lane_access *other)
{
    if ((!one->writes && !other->writes) || one->scratches & other->scratches ||
        (!runs_in_lanes(nest, one) && !runs_in_lanes(nest, other) && !one->scratches && !other->scratches))
        return false;
    /* An array that is made within the iteration has no address outside it. */
    return (!one->scratches || ir_opcode(one->base) != LLVMAlloca || nest_position(nest, one->base) == 0) &&
           (!other->scratches || ir_opcode(other->base) != LLVMAlloca ||
            nest_position(nest, other->base) == 0) &&
           vector_may_meet(nest->flow, nest->loop, one->instruction, one->pointer, other->instruction,
                           other->pointer);
}

bool dependence_follows_effect(const struct nest *nest, LLVMValueRef instruction)
{
    FOR_LIST (access, nest->accesses)
        if (access->writes && !access->scratches && nest_in_head(nest, access->instruction) &&
            !(access->keeper && nest_in_head(nest, instruction)) &&
            nest_precedes(nest, access->instruction, instruction))
            return true;
    return false;
}

/* An address as start + stride * lane + the sum of step * variable. Each variable is an inner loop's counter,
   or whatever else has known bounds. */
struct form {
    const struct scev *stride; /* NULL for 0 */
    unsigned count;
    struct term {
        const struct scev *step; /* NULL for 1 */
        struct loop *loop;
        const struct scev *variable; /* if there is no loop */
    } terms[MOST_TERMS];
};

static void add_term(struct form *form, struct term term)
{
    if (form->count < MOST_TERMS)
        form->terms[form->count] = term;
    form->count++;
}

static void decompose(const struct nest *nest, const struct scev *scev, struct form *form)
{
    struct flow *flow = nest->flow;
    if (scev_is_invariant(flow, scev, nest->loop))
        return;
    struct scev_shape shape = scev_shape(flow, scev);
    if (shape.kind == SCEV_ADD) {
        for (unsigned i = 0; i < shape.operand_count; i++)
            decompose(nest, shape.operands[i], form);
    } else if (shape.kind == SCEV_ADDREC && scev_is_available(flow, shape.operands[1], nest->place) &&
               (shape.loop != nest->loop || !form->stride)) {
        if (shape.loop == nest->loop)
            form->stride = shape.operands[1];
        else
            add_term(form, (struct term){shape.operands[1], shape.loop, NULL});
        decompose(nest, shape.operands[0], form);
    } else {
        struct term term = {NULL, NULL, scev};
        unsigned moving = 0;
        for (unsigned i = 0; shape.kind == SCEV_MUL && i < shape.operand_count; i++)
            if (scev_is_available(flow, shape.operands[i], nest->place))
                term.step = term.step ? scev_times(flow, term.step, shape.operands[i]) : shape.operands[i];
            else if (!moving++)
                term.variable = shape.operands[i];
        add_term(form, moving == 1 ? term : (struct term){NULL, NULL, scev});
    }
}

static struct form form_of(const struct nest *nest, const struct lane_access *access)
{
    struct form form = {0};
    decompose(nest, access->offset, &form);
    return form;
}

static bool is_zero(const struct nest *nest, const struct scev *scev)
{
    int64_t value;
    return !scev || (nest_is_constant(nest, scev, &value) && !value);
}

static bool is_alike(const struct nest *nest, const struct scev *one, const struct scev *other)
{
    return one && other &&
           (one == other || scev_minus(nest->flow, scev_minus(nest->flow, one, one), one) == other);
}

/* Whether neighbouring iterations can be seen to meet. This only spares checks that would fail. */
static bool plainly_meet(const struct nest *nest, const struct lane_access *one,
                         const struct lane_access *other)
{
    if (one->base != other->base || nest_varies(nest, one->base))
        return false;
    struct form forms[] = {form_of(nest, one), form_of(nest, other)};
    bool crosses = false;
    for (unsigned side = 0; side < 2; side++)
        for (unsigned i = 0; i < MIN(forms[side].count, MOST_TERMS); i++) {
            const struct term *term = &forms[side].terms[i];
            const struct scev *backedges = term->loop ? scev_max_backedges(nest->flow, term->loop) : NULL;
            /* An inner loop walks the way that the lanes do; if not beside them, then up to them. */
            crosses |= is_alike(nest, term->step, forms[!side].stride) && term->loop != nest->shared_loop &&
                       (forms[side].stride == forms[!side].stride ||
                        (backedges && spread_follows(nest, backedges, nest->loop)));
        }
    if (crosses || forms[0].stride != forms[1].stride)
        return crosses;
    const struct scev *gap = scev_minus(nest->flow, one->offset, other->offset),
                      *back = scev_minus(nest->flow, other->offset, one->offset);
    if (!forms[0].stride)
        return is_zero(nest, gap);
    bool meet = false;
    for (unsigned lane = 1; lane <= NEAR_LANES; lane++) {
        gap = scev_minus(nest->flow, gap, forms[0].stride);
        back = scev_minus(nest->flow, back, forms[0].stride);
        meet |= is_zero(nest, gap) || is_zero(nest, back);
    }
    return meet;
}

static bool measure_access(LLVMBuilderRef builder, struct range_builder *ranges,
                           const struct lane_access *access, LLVMValueRef base, struct span *span)
{
    struct span size;
    if (!access->offset || !extent_measure(builder, ranges, access->offset, span) ||
        !extent_measure(builder, ranges, scev_of(ranges->flow, access->size), &size))
        return false;
    LLVMValueRef address = emit_word(builder, base);
    span->low = LLVMBuildAdd(builder, address, span->low, "");
    span->high = LLVMBuildAdd(builder, LLVMBuildAdd(builder, address, span->high, ""), size.high, "");
    return true;
}

/* Measuring leaves code, which goes to a block that is then thrown away. */
static void find_bounded(struct nest *nest)
{
    BUILDER(builder);
    LLVMBasicBlockRef waste = emit_block(builder, function_of(nest->place));
    struct range_builder ranges = {.flow = nest->flow,
                                   .place = nest->place,
                                   .windows = {{nest->loop, word(0), word(1)}},
                                   .counting = nest->counting};
    struct span span;
    FOR_LIST (access, nest->accesses)
        access->is_bounded =
            access->scratches || (access->base && nest_position(nest, access->base) == 0 &&
                                  measure_access(builder, &ranges, access, access->base, &span));
    for (size_t i = 0; i < nest->scratches.count; i++)
        if (!dependence_emit_scratch(builder, nest, i, &span, &(LLVMValueRef){NULL}))
            nest_serialize(nest, LLVMGetFirstInstruction(nest->shape.header),
                           "a scratch array of unknown size");
    free((void *)ranges.conditions.items);
    LLVMDeleteBasicBlock(waste);
}

/* An access whose address follows from the data is checked where it is made: a load in the head, while the
   group can still give up; or anything in the tail, if the later lanes can be run again. */
static bool can_watch(const struct nest *nest, const struct lane_access *access,
                      const struct lane_access *other)
{
    bool keeps_scratch = false;
    FOR_LIST (scratch, nest->scratches)
        keeps_scratch |= !scratch->is_fresh;
    if (!other->is_bounded || keeps_scratch || !is_plain_access(access->instruction) ||
        in_shared_loop(nest, access))
        return false;
    if (nest_in_head(nest, access->instruction))
        return !access->writes && !dependence_follows_effect(nest, access->instruction);
    /* A later lane would have followed an index that was yet to be written. */
    FOR_LIST (load, nest->accesses)
        if (access->writes && !load->is_bounded && nest_in_head(nest, load->instruction))
            return false;
    return !dependence_follows_effect(nest, nest->tail) && !other->scratches;
}

/* Returns whether it has moved the tail. */
static bool settle_pair(struct nest *nest, const struct lane_access *one, const struct lane_access *other)
{
    bool are_bounded = one->is_bounded && other->is_bounded;
    if (!dependence_matters(nest, one, other) ||
        (are_bounded ? one->scratches || other->scratches || !plainly_meet(nest, one, other)
                     : can_watch(nest, one->is_bounded ? other : one, one->is_bounded ? one : other)))
        return false;
    /* The write goes to the tail first, as that may be enough. */
    const struct lane_access *moved =
        other->writes && nest_in_head(nest, other->instruction) && !other->scratches ? other : one;
    moved = nest_in_head(nest, moved->instruction) ? moved : moved == one ? other : one;
    LLVMValueRef tail = nest_in_head(nest, moved->instruction) && !moved->scratches
                            ? moved->instruction
                            : LLVMGetFirstInstruction(nest->shape.header);
    if (in_shared_loop(nest, one) || in_shared_loop(nest, other))
        nest->shared_loop = NULL;
    else
        nest_serialize(nest, tail,
                       are_bounded ? "an access to what another iteration writes"
                                   : "an access whose address follows from the data, and may be one that "
                                     "another iteration uses");
    return true;
}

static bool settle_pairs(struct nest *nest)
{
    for (bool moved = true; moved && ir_opcode(nest->tail) != LLVMPHI;) {
        moved = false;
        FOR_LIST (one, nest->accesses)
            for (const struct lane_access *other = one;
                 !moved && other < nest->accesses.items + nest->accesses.count; other++)
                moved = settle_pair(nest, one, other);
    }
    return ir_opcode(nest->tail) != LLVMPHI;
}

/* Whether it is known at the start of a group. */
static bool is_counted_outside(const struct nest *nest, const struct scev *scev)
{
    struct scev_shape shape = scev_shape(nest->flow, scev);
    bool is_outside = shape.bits <= 64 && (!shape.value || nest_position(nest, shape.value) == 0);
    for (unsigned i = 0; is_outside && i < shape.operand_count; i++)
        is_outside = is_counted_outside(nest, shape.operands[i]);
    return is_outside;
}

/* As in a triangular solve, where an iteration sums over the results of all before it. The lanes can sum
   together over those from before their group, and each then finishes in the tail. */
static struct loop *find_shared_loop(const struct nest *nest)
{
    LLVMBasicBlockRef block = LLVMGetInstructionParent(nest->tail);
    if (ir_opcode(nest->tail) != LLVMBr || block == nest->shape.latch || nest_has_sparse_tail(nest) ||
        nest->scratches.count || dependence_follows_effect(nest, nest->tail))
        return NULL;
    for (unsigned way = 0; way < LLVMGetNumSuccessors(nest->tail); way++) {
        LLVMBasicBlockRef header = LLVMGetSuccessor(nest->tail, way);
        if (flow_loop_of(nest->flow, header) == nest->loop && !branch_condition(header))
            header = LLVMGetSuccessor(LLVMGetBasicBlockTerminator(header), 0);
        struct loop *loop = flow_loop_of(nest->flow, header);
        const struct scev *stride,
            *backedges = loop && loop != nest->loop && loop_shape(loop).block_count == 1
                             ? scev_exact_backedges(nest->flow, loop)
                             : NULL;
        if (!backedges || spread_of(nest, backedges, block, &stride) == SPREAD_UNIFORM ||
            !is_counted_outside(nest, backedges) || !spread_can_evaluate(nest, backedges, block))
            continue;
        /* It and its preheader are run once more, so they may have no effect, and may use nothing that the
         * tail carries. */
        bool is_pure = true;
        LLVMBasicBlockRef blocks[] = {header, loop_shape(loop).preheader};
        for (unsigned i = 0; i < 1U + (blocks[1] != block); i++)
            FOR_INSTRUCTIONS (instruction, blocks[i]) {
                is_pure &= i ? bridge_is_speculatable(instruction) || ir_opcode(instruction) == LLVMBr
                             : !bridge_may_write(instruction);
                for (int k = 0; k < LLVMGetNumOperands(instruction); k++)
                    is_pure &= map_get(&nest->phis, LLVMGetOperand(instruction, k)) != PHI_SERIAL &&
                               ir_kind(LLVMGetOperand(instruction, k)) != LLVMVectorTypeKind;
            }
        if (is_pure && (blocks[1] == block || flow_dominator(nest->flow, blocks[1]) == block))
            return loop;
    }
    return NULL;
}

static bool is_same_place(const struct lane_access *one, const struct lane_access *other)
{
    return one->base == other->base && one->offset == other->offset && is_plain_access(other->instruction) &&
           other->writes &&
           LLVMTypeOf(LLVMGetOperand(one->instruction, 0)) ==
               LLVMTypeOf(LLVMGetOperand(other->instruction, 0));
}

/* A lane's own result may be stored again and again, as in `c[j] += a[k] * b[k][j]`. If that is deferred to
   the end of the head, the group can still give up before. No load may need it, and the checks see to that
   for uniform loads and for watched ones. */
static void defer_stores(struct nest *nest)
{
    bool may_give_up = nest->bails.count;
    FOR_LIST (access, nest->accesses)
        may_give_up |= !access->is_bounded;
    FOR_LIST (store, nest->accesses) {
        bool can = may_give_up && !nest->scratches.count && store->writes &&
                   is_plain_access(store->instruction) && store->is_bounded &&
                   store->spread == SPREAD_LINEAR &&
                   spread_can_evaluate(nest, store->offset, nest->shape.header);
        FOR_LIST (other, nest->accesses) {
            if (can && is_same_place(store, other))
                store->keeper = store->keeper ? store->keeper : other;
            else
                can = can && ((!other->writes && is_plain_access(other->instruction) &&
                               (!other->is_bounded || other->spread == SPREAD_UNIFORM)) ||
                              !vector_may_meet(nest->flow, nest->loop, store->instruction, store->pointer,
                                               other->instruction, other->pointer));
        }
        store->keeper = can ? store->keeper : NULL;
    }
    /* Stores to one place keep their order, so they are all deferred or none is. */
    FOR_LIST (store, nest->accesses)
        FOR_LIST (other, nest->accesses)
            if (store->keeper && is_same_place(store, other) && !other->keeper)
                store->keeper = NULL;
}

bool dependence_find(struct nest *nest)
{
    find_bounded(nest);
    /* Two accesses cannot both be watched, so a filter's output then needs bounds. */
    bool is_loose[2] = {false, false};
    FOR_LIST (access, nest->accesses)
        is_loose[access->writes] |= !access->is_bounded;
    if (is_loose[0] && is_loose[1]) {
        nest->counting = nest->loop;
        find_bounded(nest);
    }
    defer_stores(nest);
    if (!settle_pairs(nest))
        return false;
    FOR_LIST (access, nest->accesses)
        if (access->scratches && !nest_in_head(nest, access->instruction) &&
            !is_plain_access(access->instruction))
            return nest_refuse(nest, access->instruction, "a copy of a scratch array that comes too late");
    LLVMValueRef tail = nest->tail;
    nest->shared_loop = find_shared_loop(nest);
    return settle_pairs(nest) && nest->tail == tail;
}

static LLVMValueRef emit_all(LLVMBuilderRef builder, struct range_builder *ranges, LLVMValueRef condition)
{
    FOR_LIST (part, ranges->conditions)
        condition = LLVMBuildAnd(builder, condition, *part, "");
    free((void *)ranges->conditions.items);
    return LLVMBuildFreeze(builder, condition, "");
}

bool dependence_emit_scratch(LLVMBuilderRef builder, const struct nest *nest, size_t index, struct span *span,
                             LLVMValueRef *is_valid)
{
    LLVMValueRef base = nest->scratches.items[index].base;
    struct range_builder ranges = {.flow = nest->flow, .place = nest->place};
    bool known = true;
    *span = (struct span){0};
    if (ir_opcode(base) == LLVMAlloca) {
        uint64_t each = LLVMABISizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(function_of(base))),
                                          LLVMGetAllocatedType(base));
        span->low = nest_position(nest, base) > 0 ? word(0) : emit_word(builder, base);
        span->high = LLVMBuildAdd(
            builder, span->low,
            LLVMBuildMul(builder, emit_word(builder, LLVMGetOperand(base, 0)), word(each), ""), "");
    }
    FOR_LIST (access, nest->accesses) {
        LLVMValueRef leaves[MAX_LEAVES], own;
        size_t count = access->scratches >> index & 1 && ir_opcode(base) != LLVMAlloca
                           ? scratch_leaves(nest, access->base, leaves)
                           : 0;
        for (size_t i = 0; known && i < count; i++) {
            struct span one;
            if (scev_of_pointer(nest->flow, leaves[i], &own) && own == base &&
                (known = measure_access(builder, &ranges, access, leaves[i], &one)))
                *span = span->low ? extent_hull(builder, *span, one) : one;
        }
    }
    *is_valid = emit_all(builder, &ranges, LLVMConstAllOnes(bit_type));
    return known;
}

LLVMValueRef dependence_emit_premature(LLVMBuilderRef builder, const struct nest *nest, LLVMValueRef base,
                                       struct span *span)
{
    struct range_builder ranges = {.flow = nest->flow, .place = nest->place};
    bool known = true;
    *span = (struct span){0};
    FOR_LIST (access, nest->accesses) {
        struct span one;
        if (access->is_premature && access->base == base &&
            (known = known && measure_access(builder, &ranges, access, base, &one)))
            *span = span->low ? extent_hull(builder, *span, one) : one;
    }
    LLVMValueRef is_valid = emit_all(builder, &ranges, LLVMConstAllOnes(bit_type));
    return known ? is_valid : NULL;
}

struct checker {
    LLVMBuilderRef builder;
    const struct nest *nest;
    struct range_builder ranges;
    struct window group;
    unsigned most;
};

/* Accesses that lie a few bytes apart, and are checked as one. */
struct family {
    const struct lane_access *first;
    int64_t before, after; /* the bytes that the others reach beyond the first's address */
    struct span span;
    struct form form;
};

static LLVMValueRef emit_invariant(const struct checker *checker, const struct scev *scev, uint64_t otherwise)
{
    return scev ? scev_expand(checker->nest->flow, scev, checker->nest->place) : word(otherwise);
}

static LLVMValueRef emit_magnitude(LLVMBuilderRef builder, LLVMValueRef value)
{
    return LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntSLT, value, word(0), ""),
                           LLVMBuildNeg(builder, value, ""), value, "");
}

static LLVMValueRef emit_less(LLVMBuilderRef builder, LLVMValueRef left, LLVMValueRef right)
{
    return LLVMBuildICmp(builder, LLVMIntSLT, left, right, "");
}

/* Whether no multiple of `modulus` lies from `low` to `high`. */
static LLVMValueRef emit_misses(LLVMBuilderRef builder, LLVMValueRef low, LLVMValueRef high,
                                LLVMValueRef modulus)
{
    LLVMValueRef rest = LLVMBuildSRem(builder, low, modulus, "");
    rest = LLVMBuildSelect(builder, emit_less(builder, rest, word(0)),
                           LLVMBuildAdd(builder, rest, modulus, ""), rest, "");
    LLVMValueRef end = LLVMBuildAdd(builder, rest, LLVMBuildSub(builder, high, low, ""), "");
    return LLVMBuildAnd(builder, LLVMBuildIsNotNull(builder, rest, ""), emit_less(builder, end, modulus), "");
}

/* The bytes that one term spans. Its bounds were measured with the address, so the product cannot wrap. */
static LLVMValueRef emit_reach(struct checker *checker, const struct term *term, LLVMValueRef step)
{
    struct span span;
    bool known = term->loop ? extent_of_counter(checker->builder, &checker->ranges, term->loop, &span)
                            : extent_measure(checker->builder, &checker->ranges, term->variable, &span);
    return known ? LLVMBuildMul(checker->builder, step,
                                LLVMBuildSub(checker->builder, span.high, span.low, ""), "")
                 : NULL;
}

/* For columns of one matrix and the like, whose extents overlap. The least step that is longer than a lane's
   is taken for the length of a row. Steps of whole rows do not change the column, so the rest must keep two
   lanes from ever being a whole number of rows apart. With no such step, the row is endless. */
static LLVMValueRef emit_interleaved(struct checker *checker, const struct family *pair[2])
{
    LLVMBuilderRef builder = checker->builder;
    LLVMValueRef strides[2], steps[2][MOST_TERMS], row = word((uint64_t)1 << 62),
                                                   holds = LLVMConstAllOnes(bit_type);
    for (unsigned side = 0; side < 2; side++)
        strides[side] = emit_magnitude(builder, emit_invariant(checker, pair[side]->form.stride, 0));
    LLVMValueRef longer =
        LLVMBuildSelect(builder, emit_less(builder, strides[0], strides[1]), strides[1], strides[0], "");
    for (unsigned side = 0; side < 2; side++)
        for (unsigned i = 0; i < pair[side]->form.count; i++) {
            LLVMValueRef step = steps[side][i] =
                emit_magnitude(builder, emit_invariant(checker, pair[side]->form.terms[i].step, 1));
            LLVMValueRef is_row =
                LLVMBuildAnd(builder, emit_less(builder, longer, step), emit_less(builder, step, row), "");
            row = LLVMBuildSelect(builder, is_row, step, row, "");
        }
    if (!LLVMIsConstant(row))
        row = emit_intrinsic(builder, "llvm.smax", word_type, VALUES(row, word(1)));
    /* Each side's bytes within a row, for one lane, from its lowest address on. */
    LLVMValueRef widths[2];
    for (unsigned side = 0; side < 2; side++) {
        widths[side] = word(pair[side]->after - pair[side]->before - 1);
        for (unsigned i = 0; i < pair[side]->form.count; i++) {
            LLVMValueRef reach = emit_reach(checker, &pair[side]->form.terms[i], steps[side][i]);
            LLVMValueRef is_short = emit_less(builder, steps[side][i], row);
            if (!reach)
                return LLVMConstNull(bit_type);
            widths[side] = LLVMBuildAdd(builder, widths[side],
                                        LLVMBuildSelect(builder, is_short, reach, word(0), ""), "");
            LLVMValueRef is_whole =
                LLVMBuildIsNull(builder, LLVMBuildURem(builder, steps[side][i], row, ""), "");
            holds = LLVMBuildAnd(builder, holds, LLVMBuildOr(builder, is_short, is_whole, ""), "");
        }
    }
    LLVMValueRef gap = LLVMBuildSub(builder, pair[0]->span.low, pair[1]->span.low, "");
    LLVMValueRef low = LLVMBuildSub(builder, gap, widths[1], ""),
                 high = LLVMBuildAdd(builder, gap, widths[0], "");
    if (pair[0]->form.stride != pair[1]->form.stride || !pair[0]->form.stride) {
        LLVMValueRef others = LLVMBuildSub(builder, checker->group.last, checker->group.first, "");
        low = LLVMBuildSub(builder, low, LLVMBuildMul(builder, strides[1], others, ""), "");
        high = LLVMBuildAdd(builder, high, LLVMBuildMul(builder, strides[0], others, ""), "");
        return LLVMBuildAnd(builder, holds, emit_misses(builder, low, high, row), "");
    }
    /* A lane may meet itself. */
    LLVMValueRef farthest = LLVMBuildMul(builder, strides[0], word(checker->most - 1), "");
    LLVMValueRef above = emit_misses(builder, LLVMBuildAdd(builder, low, strides[0], ""),
                                     LLVMBuildAdd(builder, high, farthest, ""), row);
    LLVMValueRef below = emit_misses(builder, LLVMBuildSub(builder, low, farthest, ""),
                                     LLVMBuildSub(builder, high, strides[0], ""), row);
    return LLVMBuildAnd(builder, holds, LLVMBuildAnd(builder, above, below, ""), "");
}

static bool walks_columns(const struct nest *nest, const struct form *form)
{
    int64_t step;
    bool walks = false;
    for (unsigned i = 0; i < form->count; i++)
        walks |= form->terms[i].step &&
                 !(nest_is_constant(nest, form->terms[i].step, &step) && llabs(step) < NEAR_BYTES);
    return walks;
}

static LLVMValueRef emit_apart(struct checker *checker, const struct family *one, const struct family *other)
{
    LLVMBuilderRef builder = checker->builder;
    LLVMValueRef apart =
        one == other
            ? LLVMConstNull(bit_type)
            : LLVMBuildOr(builder, LLVMBuildICmp(builder, LLVMIntSLE, one->span.high, other->span.low, ""),
                          LLVMBuildICmp(builder, LLVMIntSLE, other->span.high, one->span.low, ""), "");
    bool is_regular =
        one->form.count <= MOST_TERMS && other->form.count <= MOST_TERMS && one->after && other->after;
    /* Two pointers to the same row, as where a result overwrites its input, need the finer test too. */
    bool may_interleave = one->first->base == other->first->base ||
                          (one->form.stride && one->form.stride == other->form.stride &&
                           checker->nest->accesses.count < FEW_ACCESSES) ||
                          (is_regular && walks_columns(checker->nest, &one->form) &&
                           walks_columns(checker->nest, &other->form));
    return is_regular && may_interleave
               ? LLVMBuildOr(builder, apart, emit_interleaved(checker, (const struct family *[]){one, other}),
                             "")
               : apart;
}

/* Rows and records are taken whole; the neighbours in a column are not. */
static bool joins(const struct nest *nest, struct family *family, const struct lane_access *access)
{
    const struct lane_access *first = family->first;
    int64_t distance, stride;
    if (access->scratches || first->scratches)
        return access->scratches == first->scratches;
    if (!family->after || !LLVMIsAConstantInt(access->size) || first->base != access->base ||
        first->writes != access->writes || runs_in_lanes(nest, first) != runs_in_lanes(nest, access) ||
        in_shared_loop(nest, first) != in_shared_loop(nest, access) ||
        !scev_distance(nest->flow, first->offset, access->offset, &distance))
        return false;
    int64_t before = MIN(family->before, distance),
            after = MAX(family->after, distance + (int64_t)LLVMConstIntGetZExtValue(access->size));
    int64_t room = !family->form.stride ? (walks_columns(nest, &family->form) ? NEAR_BYTES : INT32_MAX)
                   : nest_is_constant(nest, family->form.stride, &stride) ? llabs(stride)
                                                                          : NEAR_BYTES;
    if (after - before > MAX(room, family->after - family->before))
        return false;
    family->before = before;
    family->after = after;
    return true;
}

static void measure_family(struct checker *checker, struct family *family)
{
    const struct lane_access *first = family->first;
    LLVMBuilderRef builder = checker->builder;
    for (size_t i = 0; i < checker->nest->scratches.count; i++) {
        struct span one;
        if (first->scratches >> i & 1 &&
            dependence_emit_scratch(builder, checker->nest, i, &one, &(LLVMValueRef){NULL}))
            family->span = family->span.low ? extent_hull(builder, family->span, one) : one;
    }
    if (first->scratches)
        return;
    if (!measure_access(builder, &checker->ranges, first, first->base, &family->span))
        abort();
    if (family->after) {
        family->span.low = LLVMBuildAdd(builder, family->span.low, word(family->before), "");
        family->span.high = LLVMBuildAdd(builder, family->span.high,
                                         word(family->after - LLVMConstIntGetZExtValue(first->size)), "");
    }
}

struct footprints dependence_emit(LLVMBuilderRef builder, const struct nest *nest, struct window group,
                                  unsigned most, LLVMValueRef shared)
{
    struct checker checker = {
        builder,
        nest,
        {.flow = nest->flow, .place = nest->place, .windows = {group}, .counting = nest->counting},
        group,
        most};
    if (shared)
        checker.ranges.windows[1] =
            (struct window){nest->shared_loop, word(0),
                            emit_intrinsic(builder, "llvm.usub.sat", word_type, VALUES(shared, word(1)))};
    size_t count = nest->accesses.count, *homes = allocate(count, sizeof *homes);
    LIST(struct family) families = {0};
    for (size_t i = 0; i < count; i++) {
        const struct lane_access *access = &nest->accesses.items[i];
        while (access->is_bounded && homes[i] < families.count &&
               !joins(nest, &families.items[homes[i]], access))
            homes[i]++;
        if (access->is_bounded && homes[i] == families.count)
            LIST_ADD(families, (struct family){access,
                                               0,
                                               !access->scratches && LLVMIsAConstantInt(access->size)
                                                   ? (int64_t)LLVMConstIntGetZExtValue(access->size)
                                                   : 0,
                                               {0},
                                               form_of(nest, access)});
    }
    struct footprints footprints = {allocate(count, sizeof *footprints.spans), LLVMConstAllOnes(bit_type)};
    bool *is_checked = allocate(families.count * families.count, sizeof *is_checked);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; nest->accesses.items[i].is_bounded && k < count; k++) {
            const struct lane_access *other = &nest->accesses.items[k];
            struct family *own = &families.items[homes[i]];
            bool *done = other->is_bounded
                             ? &is_checked[MIN(homes[i], homes[k]) * families.count + MAX(homes[i], homes[k])]
                             : &(bool){false};
            if (*done || !dependence_matters(nest, &nest->accesses.items[i], other))
                continue;
            if (!own->span.low)
                measure_family(&checker, own);
            footprints.spans[i] = own->span;
            if (other->is_bounded && families.items[homes[k]].span.low) {
                footprints.apart = LLVMBuildAnd(builder, footprints.apart,
                                                emit_apart(&checker, own, &families.items[homes[k]]), "");
                *done = true;
            }
        }
    footprints.apart = emit_all(builder, &checker.ranges, footprints.apart);
    free(is_checked);
    free(families.items);
    free(homes);
    return footprints;
}
