#include "specializer/passes/gate/merge.h"

#include <sys/param.h>

/* A wide load stalls on a recent narrow store, so a few fields among others are better checked one by one. */
enum { LEAST_GUARDS = 6, MOST_BYTES = 512, WIDEST = 32 };

struct pattern {
    LLVMValueRef base;
    int64_t start, end; /* offsets */
    uint8_t bytes[MOST_BYTES], mask[MOST_BYTES];
};

static int64_t width_of(const struct load_guard *guard)
{
    return LLVMGetIntTypeWidth(LLVMTypeOf(guard->load)) / 8;
}

static bool belongs(const struct pattern *pattern, const struct load_guard *guard, int64_t *offset)
{
    return guard->requirement && LLVMGetIntTypeWidth(LLVMTypeOf(guard->load)) % 8 == 0 &&
           bridge_strip_offset(guard->load, LLVMGetOperand(guard->load, 0), offset) == pattern->base;
}

static LLVMValueRef vector_of(const uint8_t *bytes, int64_t width)
{
    LLVMValueRef words[WIDEST / 8];
    for (int64_t i = 0; i < width / 8; i++) {
        uint64_t value;
        memcpy(&value, bytes + 8 * i, sizeof value);
        words[i] = word(value);
    }
    return LLVMConstVector(words, width / 8);
}

static LLVMValueRef emit_matches(LLVMBuilderRef builder, const struct pattern *pattern)
{
    int64_t size = pattern->end - pattern->start, width = size >= WIDEST ? WIDEST : size >= 16 ? 16 : 8;
    LLVMValueRef differences = NULL;
    for (int64_t next = 0; next < size; next += width) {
        int64_t at = MIN(next, size - width);
        LLVMValueRef expected = vector_of(pattern->bytes + at, width);
        LLVMValueRef actual = emit_load(builder, LLVMTypeOf(expected), pattern->base, pattern->start + at);
        LLVMSetAlignment(actual, 1);
        /* The bytes between the guarded ones may be anything, even undefined. */
        LLVMValueRef difference = LLVMBuildXor(builder, LLVMBuildFreeze(builder, actual, ""), expected, "");
        difference = LLVMBuildAnd(builder, difference, vector_of(pattern->mask + at, width), "");
        differences = differences ? LLVMBuildOr(builder, differences, difference, "") : difference;
    }
    return LLVMBuildIsNull(
        builder,
        emit_intrinsic(builder, "llvm.vector.reduce.or", LLVMTypeOf(differences), VALUES(differences)), "");
}

/* The first guard's load is safe, so the rest of its page can be read too. */
static void merge_from(struct gate *gate, struct load_guard *first, const struct load_guard *end)
{
    BUILDER(builder);
    int64_t offset;
    struct pattern pattern = {bridge_strip_offset(first->load, LLVMGetOperand(first->load, 0), &offset),
                              INT64_MAX,
                              INT64_MIN,
                              {0},
                              {0}};
    size_t count = 0;
    for (const struct load_guard *guard = first; guard < end; guard++)
        if (belongs(&pattern, guard, &offset)) {
            pattern.start = MIN(pattern.start, offset);
            pattern.end = MAX(pattern.end, offset + width_of(guard));
            count++;
        }
    if (count < LEAST_GUARDS || !belongs(&pattern, first, &offset) ||
        pattern.end - pattern.start > MIN(MOST_BYTES, 16 * (int64_t)count) || pattern.end - pattern.start < 8)
        return;
    for (const struct load_guard *guard = first; guard < end; guard++)
        for (int64_t i = 0; belongs(&pattern, guard, &offset) && i < width_of(guard); i++) {
            int64_t at = offset - pattern.start + i;
            if (pattern.mask[at] && pattern.bytes[at] != (uint8_t)(guard->expected >> 8 * i))
                return;
            pattern.bytes[at] = guard->expected >> 8 * i;
            pattern.mask[at] = UINT8_MAX;
        }
    emit_before(builder, first->load);
    LLVMValueRef together = emit_same_page(builder, pattern.base, pattern.start, pattern.end);
    if (!oracle_allows(gate->ranges.oracle, together))
        return;
    gate_require_here(builder, together);
    gate_require_here(builder, emit_matches(builder, &pattern));
    for (struct load_guard *guard = first; guard < end; guard++)
        if (belongs(&pattern, guard, &offset)) {
            LLVMSetOperand(guard->requirement, 0, LLVMConstAllOnes(bit_type));
            guard->requirement = NULL;
        }
}

void merge_guards(struct gate *gate, load_guards *guards)
{
    FOR_LIST (guard, *guards)
        if (guard->requirement)
            merge_from(gate, guard, guards->items + guards->count);
}
