#include "specializer/passes/gate/extent.h"

#include <stdlib.h>
#include <sys/param.h>

/* Bounds on a term read as a true integer, which its machine value equals modulo its width. All arithmetic
   here is on 64 bits; `least` and `most` prove that it cannot wrap, or else a condition is added. */
struct span {
    LLVMValueRef low, high;
    int64_t least, most;
};

static const int64_t ADDEND_LIMIT = (int64_t)1 << 60, FACTOR_LIMIT = (int64_t)1 << 31,
                     GUESS_LIMIT = (int64_t)1 << 24;

static LLVMValueRef compare(LLVMIntPredicate predicate, LLVMValueRef left, LLVMValueRef right)
{
    return LLVMBuildICmp(builder, predicate, left, right, "");
}

static LLVMValueRef smaller(LLVMValueRef a, LLVMValueRef b)
{
    return a == b ? a : LLVMBuildSelect(builder, compare(LLVMIntSLT, a, b), a, b, "");
}

static LLVMValueRef larger(LLVMValueRef a, LLVMValueRef b)
{
    return a == b ? a : LLVMBuildSelect(builder, compare(LLVMIntSGT, a, b), a, b, "");
}

static struct span between(int64_t least, int64_t most)
{
    return (struct span){word(least), word(most), least, most};
}

static bool fit(struct surveyor *surveyor, struct span *span, int64_t least, int64_t most)
{
    LLVMValueRef conditions[] = {span->least < least ? compare(LLVMIntSGE, span->low, word(least)) : NULL,
                                 span->most > most ? compare(LLVMIntSLE, span->high, word(most)) : NULL};
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        if (conditions[i] && !oracle_allows(surveyor->oracle, conditions[i]))
            return false;
        if (conditions[i])
            LIST_ADD(surveyor->conditions, conditions[i]);
    }
    span->least = MAX(span->least, least);
    span->most = MIN(span->most, most);
    return span->least <= span->most;
}

static bool add(struct surveyor *surveyor, struct span *sum, struct span other)
{
    if (!fit(surveyor, sum, -ADDEND_LIMIT, ADDEND_LIMIT) ||
        !fit(surveyor, &other, -ADDEND_LIMIT, ADDEND_LIMIT))
        return false;
    *sum = (struct span){LLVMBuildAdd(builder, sum->low, other.low, ""),
                         LLVMBuildAdd(builder, sum->high, other.high, ""), sum->least + other.least,
                         sum->most + other.most};
    return true;
}

static struct span hull(struct span a, struct span b)
{
    return (struct span){a.most <= b.least   ? a.low
                         : b.most <= a.least ? b.low
                                             : smaller(a.low, b.low),
                         a.most <= b.least   ? b.high
                         : b.most <= a.least ? a.high
                                             : larger(a.high, b.high),
                         MIN(a.least, b.least), MAX(a.most, b.most)};
}

static int64_t magnitude(struct span span)
{
    return MAX(span.most, span.least == INT64_MIN ? INT64_MAX : -span.least);
}

static bool multiply(struct surveyor *surveyor, struct span *product, struct span other)
{
    struct span *small = magnitude(*product) < magnitude(other) ? product : &other;
    struct span *large = small == product ? &other : product;
    if (!fit(surveyor, small, -FACTOR_LIMIT, FACTOR_LIMIT))
        return false;
    int64_t limit = 4 * ADDEND_LIMIT / MAX(magnitude(*small), 1);
    if (!fit(surveyor, large, -limit, limit))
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
        product->low = !corner ? value : ordered ? product->low : smaller(product->low, value);
        product->high = !corner || ordered ? value : larger(product->high, value);
    }
    return true;
}

static bool measure(struct surveyor *surveyor, const struct term *term, struct span *span);

/* Bounds on the machine value itself, read with or without a sign. */
static bool measure_as(struct surveyor *surveyor, const struct term *term, bool is_signed, struct span *span)
{
    if (!term || !measure(surveyor, term, span))
        return false;
    unsigned bits = term_shape(surveyor->flow, term).bits;
    int64_t most = INT64_MAX >> (64 - MIN(bits + !is_signed, 64));
    return fit(surveyor, span, is_signed ? -most - 1 : 0, most);
}

static bool measure_parts(struct surveyor *surveyor, struct term_shape shape, struct span *span)
{
    const struct term *const *parts = shape.operands;
    struct span other, step;
    switch (shape.kind) {
    case TERM_SUM:
    case TERM_PRODUCT:
        for (unsigned i = 0; i < shape.operand_count; i++)
            if (!measure(surveyor, parts[i], i ? &other : span) ||
                (i && !(shape.kind == TERM_SUM ? add : multiply)(surveyor, span, other)))
                return false;
        return true;
    case TERM_RECURRENCE:
        return measure(surveyor, parts[0], span) && measure(surveyor, parts[1], &step) &&
               measure_as(surveyor, term_of_repeats(surveyor->flow, shape.loop), false, &other) &&
               multiply(surveyor, &step, (struct span){word(0), other.high, 0, other.most}) &&
               add(surveyor, span, step);
    case TERM_QUOTIENT:
        if (!measure_as(surveyor, parts[0], false, span) || !measure_as(surveyor, parts[1], false, &other) ||
            other.least < 1 || other.least != other.most)
            return false;
        *span = (struct span){LLVMBuildUDiv(builder, span->low, word(other.least), ""),
                              LLVMBuildUDiv(builder, span->high, word(other.least), ""),
                              span->least / other.least, span->most / other.least};
        return true;
    case TERM_SIGN_EXTENSION:
    case TERM_ZERO_EXTENSION:
        return measure_as(surveyor, parts[0], shape.kind == TERM_SIGN_EXTENSION, span);
    case TERM_TRUNCATION:
        return measure(surveyor, parts[0], span);
    case TERM_SIGNED_EXTREME:
    case TERM_UNSIGNED_EXTREME:
        for (unsigned i = 0; i < shape.operand_count; i++) {
            if (!measure_as(surveyor, parts[i], shape.kind == TERM_SIGNED_EXTREME, &other))
                return false;
            *span = i ? hull(*span, other) : other;
        }
        return true;
    default:
        return false;
    }
}

static bool measure(struct surveyor *surveyor, const struct term *term, struct span *span)
{
    struct term_shape shape = term_shape(surveyor->flow, term);
    if (shape.bits > 64)
        return false;
    LLVMValueRef value =
        shape.least == shape.most ? word(shape.least) : term_expand(surveyor->flow, term, surveyor->place);
    if (value) {
        value =
            is_word_sized(value) ? LLVMBuildSExtOrBitCast(builder, value, word_type, "") : emit_word(value);
        *span = (struct span){value, value, shape.least, shape.most};
        return true;
    }
    size_t earlier = surveyor->conditions.count;
    bool narrow = shape.least >= -GUESS_LIMIT && shape.most <= GUESS_LIMIT;
    /* An index that is cut to a few bits is meant to wrap. */
    if (!(narrow && shape.kind == TERM_ZERO_EXTENSION) && measure_parts(surveyor, shape, span))
        return true;
    surveyor->conditions.count = earlier;
    *span = between(shape.least, shape.most);
    return narrow;
}

/* Offsets from the base: `low` is the first byte, `high` the one after the last. */
static bool measure_access(struct surveyor *surveyor, const struct access *access, LLVMValueRef *base,
                           struct span *span)
{
    emit_before(surveyor->place);
    const struct term *offset = term_of_pointer(surveyor->flow, access->pointer, base);
    struct span size;
    return offset && term_expand(surveyor->flow, term_of(surveyor->flow, *base), surveyor->place) &&
           measure(surveyor, offset, span) &&
           measure_as(surveyor, term_of(surveyor->flow, access->size), false, &size) &&
           add(surveyor, span, (struct span){word(0), size.high, 0, size.most}) &&
           fit(surveyor, span, -ADDEND_LIMIT, ADDEND_LIMIT);
}

/* Unrolled code has many accesses at constant distances from each other; each such family is measured once.
 */
struct family {
    const struct access *first;
    const struct term *offset;
    int64_t before, after;
};

static struct span measure_set(struct surveyor *surveyor, const access_set *set)
{
    LIST(struct family) families = {0};
    LLVMValueRef base;
    FOR_LIST (access, *set) {
        const struct term *offset = term_of_pointer(surveyor->flow, (*access)->pointer, &base);
        struct family *family = families.items, *end = families.items + families.count;
        int64_t distance = 0;
        while (family < end && !(family->first->size == (*access)->size &&
                                 term_distance(surveyor->flow, family->offset, offset, &distance) &&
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
        if (!measure_access(surveyor, family->first, &base, &span) ||
            !add(surveyor, &span, between(family->before, family->after))) {
            LIST_ADD(surveyor->conditions, LLVMConstNull(bit_type));
            span = between(0, 0);
        }
        whole = whole.low ? hull(whole, span) : span;
    }
    free(families.items);
    LLVMValueRef address = emit_word((*set->items)->base);
    whole.low = LLVMBuildAdd(builder, address, whole.low, "");
    whole.high = LLVMBuildAdd(builder, address, whole.high, "");
    return whole;
}

bool extent_is_known(struct surveyor *surveyor, struct access *access)
{
    size_t earlier = surveyor->conditions.count;
    struct span span;
    if (!measure_access(surveyor, access, &access->base, &span))
        access->base = NULL;
    surveyor->conditions.count = earlier;
    return access->base;
}

bool extent_confine(struct surveyor *surveyor, LLVMValueRef value, int64_t least, int64_t most)
{
    size_t earlier = surveyor->conditions.count;
    struct span span;
    emit_before(surveyor->place);
    bool confined =
        measure(surveyor, term_of(surveyor->flow, value), &span) && fit(surveyor, &span, least, most);
    surveyor->conditions.count = confined ? surveyor->conditions.count : earlier;
    return confined;
}

bool extents_keep_apart(struct surveyor *surveyor, const access_set *one, const access_set *other)
{
    size_t earlier = surveyor->conditions.count;
    struct span a = measure_set(surveyor, one), b = measure_set(surveyor, other);
    LIST_ADD(surveyor->conditions, LLVMBuildOr(builder, compare(LLVMIntSLE, a.high, b.low),
                                               compare(LLVMIntSLE, b.high, a.low), ""));
    bool apart = true;
    for (size_t i = earlier; i < surveyor->conditions.count; i++)
        apart &= oracle_allows(surveyor->oracle, surveyor->conditions.items[i]);
    surveyor->conditions.count = apart ? surveyor->conditions.count : earlier;
    return apart;
}
