#include "specializer/passes/gate/extent.h"

#include "common/ir/slice.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MOST_JOINS = 3 };
static const int64_t ADDEND_LIMIT = (int64_t)1 << 60, FACTOR_LIMIT = (int64_t)1 << 31,
                     GUESS_LIMIT = (int64_t)1 << 24;

static LLVMValueRef compare(LLVMBuilderRef builder, LLVMIntPredicate predicate, LLVMValueRef left,
                            LLVMValueRef right)
{
    return LLVMBuildICmp(builder, predicate, left, right, "");
}

static LLVMValueRef smaller(LLVMBuilderRef builder, LLVMValueRef a, LLVMValueRef b)
{
    return a == b ? a : LLVMBuildSelect(builder, compare(builder, LLVMIntSLT, a, b), a, b, "");
}

static LLVMValueRef larger(LLVMBuilderRef builder, LLVMValueRef a, LLVMValueRef b)
{
    return a == b ? a : LLVMBuildSelect(builder, compare(builder, LLVMIntSGT, a, b), a, b, "");
}

static struct span between(int64_t least, int64_t most)
{
    return (struct span){word(least), word(most), least, most};
}

static bool fit(LLVMBuilderRef builder, struct range_builder *ranges, struct span *span, int64_t least,
                int64_t most)
{
    LLVMValueRef conditions[] = {
        span->least < least ? compare(builder, LLVMIntSGE, span->low, word(least)) : NULL,
        span->most > most ? compare(builder, LLVMIntSLE, span->high, word(most)) : NULL};
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        if (conditions[i] && !oracle_allows(ranges->oracle, conditions[i]))
            return false;
        if (conditions[i])
            LIST_ADD(ranges->conditions, conditions[i]);
    }
    span->least = MAX(span->least, least);
    span->most = MIN(span->most, most);
    return span->least <= span->most;
}

static bool add(LLVMBuilderRef builder, struct range_builder *ranges, struct span *sum, struct span other)
{
    if (!fit(builder, ranges, sum, -ADDEND_LIMIT, ADDEND_LIMIT) ||
        !fit(builder, ranges, &other, -ADDEND_LIMIT, ADDEND_LIMIT))
        return false;
    *sum = (struct span){LLVMBuildAdd(builder, sum->low, other.low, ""),
                         LLVMBuildAdd(builder, sum->high, other.high, ""), sum->least + other.least,
                         sum->most + other.most};
    return true;
}

/* It does not lean on `least` and `most`, which hold only on paths that are taken. */
struct span extent_hull(LLVMBuilderRef builder, struct span a, struct span b)
{
    return (struct span){smaller(builder, a.low, b.low), larger(builder, a.high, b.high),
                         MIN(a.least, b.least), MAX(a.most, b.most)};
}

static struct span extreme(LLVMBuilderRef builder, struct span a, struct span b, bool is_minimum)
{
    LLVMValueRef (*pick)(LLVMBuilderRef, LLVMValueRef, LLVMValueRef) = is_minimum ? smaller : larger;
    return (struct span){pick(builder, a.low, b.low), pick(builder, a.high, b.high),
                         is_minimum ? MIN(a.least, b.least) : MAX(a.least, b.least),
                         is_minimum ? MIN(a.most, b.most) : MAX(a.most, b.most)};
}

static int64_t magnitude(struct span span)
{
    return MAX(span.most, span.least == INT64_MIN ? INT64_MAX : -span.least);
}

static bool multiply(LLVMBuilderRef builder, struct range_builder *ranges, struct span *product,
                     struct span other)
{
    struct span *small = magnitude(*product) < magnitude(other) ? product : &other;
    struct span *large = small == product ? &other : product;
    if (!fit(builder, ranges, small, -FACTOR_LIMIT, FACTOR_LIMIT))
        return false;
    int64_t limit = 4 * ADDEND_LIMIT / MAX(magnitude(*small), 1);
    if (!fit(builder, ranges, large, -limit, limit))
        return false;
    struct span a = *product;
    *product = (struct span){NULL, NULL, INT64_MAX, INT64_MIN};
    for (unsigned corner = 0; corner < 4; corner++) {
        int64_t bound = (corner & 1 ? a.most : a.least) * (corner & 2 ? other.most : other.least);
        product->least = MIN(product->least, bound);
        product->most = MAX(product->most, bound);
        if (a.least >= 0 && other.least >= 0 && corner % 3)
            continue;
        LLVMValueRef value =
            LLVMBuildMul(builder, corner & 1 ? a.high : a.low, corner & 2 ? other.high : other.low, "");
        bool ordered = a.least >= 0 && other.least >= 0;
        product->low = !corner ? value : ordered ? product->low : smaller(builder, product->low, value);
        product->high = !corner || ordered ? value : larger(builder, product->high, value);
    }
    return true;
}

/* Bounds on the machine value itself, read with or without a sign. */
static bool measure_as(LLVMBuilderRef builder, struct range_builder *ranges, const struct scev *scev,
                       bool is_signed, struct span *span)
{
    if (!scev || !extent_measure(builder, ranges, scev, span))
        return false;
    unsigned bits = scev_shape(ranges->flow, scev).bits;
    int64_t most = INT64_MAX >> (64 - MIN(bits + !is_signed, 64));
    return fit(builder, ranges, span, is_signed ? -most - 1 : 0, most);
}

/* In a triangle, the count of an inner loop turns negative where that is skipped. Read without a sign it
   would be a count that the loop cannot have, or could not finish. */
static bool is_skipped_if_negative(struct flow *flow, struct loop *loop, unsigned bits)
{
    unsigned most = loop_most_trips(flow, loop);
    bool runs_out = bits == 64 && scev_exact_backedges(flow, loop);
    FOR_NEST (instruction, loop)
        runs_out = runs_out && (LLVMIsATerminatorInst(instruction) ? ir_opcode(instruction) == LLVMBr
                                                                   : bridge_always_continues(instruction));
    return runs_out || (most && bits <= 64 && most <= (uint64_t)1 << (bits - 1));
}

bool extent_of_counter(LLVMBuilderRef builder, struct range_builder *ranges, struct loop *loop,
                       struct span *span)
{
    for (const struct window *window = ranges->windows; window < ranges->windows + COUNT_OF(ranges->windows);
         window++)
        if (window->loop == loop) {
            *span = (struct span){window->first, window->last, 0, INT64_MAX};
            return true;
        }
    const struct scev *count = scev_max_backedges(ranges->flow, loop);
    if (!count)
        return false;
    struct scev_shape shape = scev_shape(ranges->flow, count);
    const struct scev *narrow = shape.kind == SCEV_ZEXT ? shape.operands[0] : count;
    bool is_signed = is_skipped_if_negative(ranges->flow, loop, scev_shape(ranges->flow, narrow).bits);
    if (!measure_as(builder, ranges, is_signed ? narrow : count, is_signed, span))
        return false;
    *span = (struct span){word(0), span->least < 0 ? larger(builder, span->high, word(0)) : span->high, 0,
                          MAX(span->most, 0)};
    return true;
}

/* The most that a value can lie above the phi, if it never lies below; else negative. */
static int64_t most_above(LLVMValueRef value, LLVMValueRef phi, unsigned depth)
{
    LLVMOpcode opcode = ir_opcode(value);
    if (value == phi || !depth || !(opcode == LLVMAdd || opcode == LLVMPHI || opcode == LLVMSelect))
        return value == phi ? 0 : -1;
    int64_t most = 0;
    if (opcode == LLVMAdd) {
        LLVMValueRef step = LLVMGetOperand(value, 1);
        most = LLVMIsAConstantInt(step) ? LLVMConstIntGetSExtValue(step) : -1;
        int64_t earlier =
            most < 0 || most > GUESS_LIMIT ? -1 : most_above(LLVMGetOperand(value, 0), phi, depth - 1);
        return earlier < 0 ? -1 : earlier + most;
    }
    for (int i = opcode == LLVMSelect; most >= 0 && i < LLVMGetNumOperands(value); i++) {
        int64_t one = most_above(LLVMGetOperand(value, i), phi, depth - 1);
        most = one < 0 ? -1 : MAX(most, one);
    }
    return most;
}

/* A count of the iterations that have passed a test is taken to have grown in each. */
static bool measure_count(LLVMBuilderRef builder, struct range_builder *ranges, LLVMValueRef phi,
                          struct span *span)
{
    struct loop *loop = ranges->counting;
    bool is_own = loop && ir_opcode(phi) == LLVMPHI && is_word_sized(phi) &&
                  LLVMGetInstructionParent(phi) == loop_shape(loop).header;
    int64_t step = is_own ? most_above(phi_from(phi, loop_shape(loop).latch), phi, MOST_JOINS + 1) : -1;
    struct span count;
    if (step < 0 ||
        !measure_as(builder, ranges, scev_of(ranges->flow, phi_from(phi, loop_shape(loop).preheader)), true,
                    span) ||
        !extent_of_counter(builder, ranges, loop, &count))
        return false;
    count.low = word(0);
    return multiply(builder, ranges, &count, between(step, step)) && add(builder, ranges, span, count);
}

/* Where ways meet, as after a loop that was unrolled. */
static bool measure_join(LLVMBuilderRef builder, struct range_builder *ranges, LLVMValueRef phi,
                         struct span *span)
{
    struct loop *loop =
        ir_opcode(phi) == LLVMPHI ? flow_loop_of(ranges->flow, LLVMGetInstructionParent(phi)) : NULL;
    bool known = ir_opcode(phi) == LLVMPHI && is_word_sized(phi) &&
                 !(loop && loop_shape(loop).header == LLVMGetInstructionParent(phi)) &&
                 ranges->depth < MOST_JOINS;
    ranges->depth++;
    for (unsigned i = 0; known && i < LLVMCountIncoming(phi); i++) {
        struct span one;
        known = measure_as(builder, ranges, scev_of(ranges->flow, LLVMGetIncomingValue(phi, i)), true, &one);
        if (known)
            *span = i ? extent_hull(builder, *span, one) : one;
    }
    ranges->depth--;
    return known;
}

static LLVMValueRef emit_pairs(LLVMBuilderRef builder, LLVMValueRef count)
{
    return LLVMBuildLShr(builder, LLVMBuildMul(builder, count, LLVMBuildSub(builder, count, word(1), ""), ""),
                         word(1), "");
}

/* A counter whose step grows, as in a packed triangle: start + step * n + growth * n * (n - 1) / 2. */
static bool measure_triangle(LLVMBuilderRef builder, struct range_builder *ranges, struct scev_shape shape,
                             struct span *span)
{
    struct span count, step, growth;
    if (!extent_measure(builder, ranges, shape.operands[0], span) ||
        !extent_measure(builder, ranges, shape.operands[1], &step) ||
        !extent_measure(builder, ranges, shape.operands[2], &growth) ||
        !extent_of_counter(builder, ranges, shape.loop, &count) ||
        !fit(builder, ranges, &count, 0, GUESS_LIMIT))
        return false;
    struct span pairs = {emit_pairs(builder, count.low), emit_pairs(builder, count.high), 0,
                         count.most * count.most};
    return multiply(builder, ranges, &step, count) && multiply(builder, ranges, &growth, pairs) &&
           add(builder, ranges, span, step) && add(builder, ranges, span, growth);
}

static bool measure_parts(LLVMBuilderRef builder, struct range_builder *ranges, struct scev_shape shape,
                          struct span *span)
{
    const struct scev *const *parts = shape.operands;
    struct span other, step;
    switch (shape.kind) {
    case SCEV_ADD:
    case SCEV_MUL:
        for (unsigned i = 0; i < shape.operand_count; i++)
            if (!extent_measure(builder, ranges, parts[i], i ? &other : span) ||
                (i && !(shape.kind == SCEV_ADD ? add : multiply)(builder, ranges, span, other)))
                return false;
        return true;
    case SCEV_ADDREC:
        return extent_measure(builder, ranges, parts[0], span) &&
               extent_measure(builder, ranges, parts[1], &step) &&
               extent_of_counter(builder, ranges, shape.loop, &other) &&
               multiply(builder, ranges, &step, other) && add(builder, ranges, span, step);
    case SCEV_UDIV:
        if (!measure_as(builder, ranges, parts[0], false, span) ||
            !measure_as(builder, ranges, parts[1], false, &other) || other.least < 1 ||
            other.least != other.most)
            return false;
        *span = (struct span){LLVMBuildUDiv(builder, span->low, word(other.least), ""),
                              LLVMBuildUDiv(builder, span->high, word(other.least), ""),
                              span->least / other.least, span->most / other.least};
        return true;
    case SCEV_SEXT:
    case SCEV_ZEXT:
        return measure_as(builder, ranges, parts[0], shape.kind == SCEV_SEXT, span);
    case SCEV_TRUNC:
        return extent_measure(builder, ranges, parts[0], span);
    case SCEV_SIGNED_EXTREME:
    case SCEV_UNSIGNED_EXTREME:
        for (unsigned i = 0; i < shape.operand_count; i++) {
            if (!measure_as(builder, ranges, parts[i], shape.kind == SCEV_SIGNED_EXTREME, &other))
                return false;
            *span = i ? extreme(builder, *span, other, shape.is_minimum) : other;
        }
        return true;
    default:
        if (shape.loop && shape.operand_count == 3)
            return measure_triangle(builder, ranges, shape, span);
        return shape.value && (measure_count(builder, ranges, shape.value, span) ||
                               measure_join(builder, ranges, shape.value, span));
    }
}

bool extent_measure(LLVMBuilderRef builder, struct range_builder *ranges, const struct scev *scev,
                    struct span *span)
{
    struct scev_shape shape = scev_shape(ranges->flow, scev);
    if (shape.bits > 64)
        return false;
    LLVMValueRef value =
        shape.least == shape.most ? word(shape.least) : scev_expand(ranges->flow, scev, ranges->place);
    if (value) {
        /* On a path that is not taken it may be poison, which would spoil the checks of the others. */
        value = LLVMIsConstant(value) ? value : LLVMBuildFreeze(builder, value, "");
        value = is_word_sized(value) ? LLVMBuildSExtOrBitCast(builder, value, word_type, "")
                                     : emit_word(builder, value);
        *span = (struct span){value, value, shape.least, shape.most};
        return true;
    }
    size_t earlier = ranges->conditions.count;
    bool narrow = shape.least >= -GUESS_LIMIT && shape.most <= GUESS_LIMIT;
    /* An index that is cut to a few bits is meant to wrap. */
    if (!(narrow && shape.kind == SCEV_ZEXT) && measure_parts(builder, ranges, shape, span))
        return true;
    ranges->conditions.count = earlier;
    *span = between(shape.least, shape.most);
    return narrow;
}

/* Offsets from the base: `low` is the first byte, `high` the one after the last. */
static bool measure_access(LLVMBuilderRef builder, struct range_builder *ranges, const struct access *access,
                           LLVMValueRef *base, struct span *span)
{
    emit_before(builder, ranges->place);
    const struct scev *offset = scev_of_pointer(ranges->flow, access->pointer, base);
    struct span size;
    return offset && scev_expand(ranges->flow, scev_of(ranges->flow, *base), ranges->place) &&
           extent_measure(builder, ranges, offset, span) &&
           measure_as(builder, ranges, scev_of(ranges->flow, access->size), false, &size) &&
           add(builder, ranges, span, (struct span){word(0), size.high, 0, size.most}) &&
           fit(builder, ranges, span, -ADDEND_LIMIT, ADDEND_LIMIT);
}

/* Unrolled code has many accesses at constant distances from each other; each such family is measured once.
 */
struct family {
    const struct access *first;
    const struct scev *offset;
    int64_t before, after;
};

static struct span measure_set(LLVMBuilderRef builder, struct range_builder *ranges, const access_set *set)
{
    LIST(struct family) families = {0};
    LLVMValueRef base;
    FOR_LIST (access, *set) {
        const struct scev *offset = scev_of_pointer(ranges->flow, (*access)->pointer, &base);
        struct family *family = families.items, *end = families.items + families.count;
        int64_t distance = 0;
        while (family < end && !(family->first->size == (*access)->size &&
                                 scev_distance(ranges->flow, family->offset, offset, &distance) &&
                                 distance > -FACTOR_LIMIT && distance < FACTOR_LIMIT))
            family++;
        if (family == end) {
            LIST_ADD(families, (struct family){*access, offset, 0, 0});
        } else {
            family->before = MIN(family->before, distance);
            family->after = MAX(family->after, distance);
        }
    }
    struct span whole = {0}, span = {0};
    FOR_LIST (family, families) {
        if (!measure_access(builder, ranges, family->first, &base, &span) ||
            !add(builder, ranges, &span, between(family->before, family->after))) {
            LIST_ADD(ranges->conditions, LLVMConstNull(bit_type));
            span = between(0, 0);
        }
        LLVMValueRef address = emit_word(builder, (*set->items)->base);
        span.low = LLVMBuildAdd(builder, address, span.low, "");
        span.high = LLVMBuildAdd(builder, address, span.high, "");
        whole = whole.low ? extent_hull(builder, whole, span) : span;
    }
    free(families.items);
    return whole;
}

bool extent_is_known(struct range_builder *ranges, struct access *access)
{
    BUILDER(builder);
    size_t earlier = ranges->conditions.count;
    struct span span;
    if (!measure_access(builder, ranges, access, &access->base, &span))
        access->base = NULL;
    ranges->conditions.count = earlier;
    return access->base;
}

bool extent_confine(struct range_builder *ranges, LLVMValueRef value, int64_t least, int64_t most)
{
    BUILDER(builder);
    size_t earlier = ranges->conditions.count;
    struct span span;
    emit_before(builder, ranges->place);
    bool confined = extent_measure(builder, ranges, scev_of(ranges->flow, value), &span) &&
                    fit(builder, ranges, &span, least, most);
    ranges->conditions.count = confined ? ranges->conditions.count : earlier;
    return confined;
}

bool extent_decide(struct range_builder *ranges, LLVMValueRef premise, LLVMValueRef test, bool outcome)
{
    if (ir_opcode(test) != LLVMICmp || !is_word_sized(LLVMGetOperand(test, 0)))
        return false;
    size_t earlier = ranges->conditions.count;
    LLVMIntPredicate kind = LLVMGetICmpPredicate(test);
    bool is_equality = kind == LLVMIntEQ || kind == LLVMIntNE, is_signed = kind >= LLVMIntSGT;
    bool is_greater = kind == LLVMIntUGT || kind == LLVMIntUGE || kind == LLVMIntSGT || kind == LLVMIntSGE;
    bool is_strict = is_equality || (kind == LLVMIntUGT || kind == LLVMIntULT || kind == LLVMIntSGT ||
                                     kind == LLVMIntSLT) == outcome;
    BUILDER(builder);
    emit_before(builder, ranges->place);
    struct span sides[2];
    bool known = !is_equality || (kind == LLVMIntNE) == outcome;
    for (unsigned i = 0; known && i < 2; i++)
        known =
            measure_as(builder, ranges, scev_of(ranges->flow, LLVMGetOperand(test, i)), is_signed, &sides[i]);
    if (known) {
        LLVMIntPredicate less = is_strict ? LLVMIntSLT : LLVMIntSLE;
        LLVMValueRef below = compare(builder, less, sides[0].high, sides[1].low),
                     above = compare(builder, less, sides[1].high, sides[0].low);
        LIST_ADD(ranges->conditions, is_equality             ? LLVMBuildOr(builder, below, above, "")
                                     : is_greater == outcome ? above
                                                             : below);
    }
    for (size_t i = earlier; known && i < ranges->conditions.count; i++) {
        LLVMValueRef *condition = &ranges->conditions.items[i];
        known = oracle_allows(ranges->oracle, *condition = emit_implication(builder, premise, *condition));
    }
    ranges->conditions.count = known ? ranges->conditions.count : earlier;
    return known;
}

bool extents_keep_apart(struct range_builder *ranges, const access_set *one, const access_set *other)
{
    BUILDER(builder);
    size_t earlier = ranges->conditions.count;
    struct span a = measure_set(builder, ranges, one), b = measure_set(builder, ranges, other);
    LIST_ADD(ranges->conditions, LLVMBuildOr(builder, compare(builder, LLVMIntSLE, a.high, b.low),
                                             compare(builder, LLVMIntSLE, b.high, a.low), ""));
    bool apart = true;
    for (size_t i = earlier; i < ranges->conditions.count; i++)
        apart &= oracle_allows(ranges->oracle, ranges->conditions.items[i]);
    ranges->conditions.count = apart ? ranges->conditions.count : earlier;
    return apart;
}
