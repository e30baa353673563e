#include "specializer/passes/loops/edges.h"

#include "common/ir/slice.h"
#include "specializer/model/hints.h"
#include "specializer/passes/loops/unroll.h"

#include <stdlib.h>

enum { LEAST_TRIPS = 24, EDGE_TRIPS = 8, LARGEST_BODY = 600, LARGEST_STEP = 1 << 10, MOST_LOOPS = 6 };
static const double USUAL = 0.75;

/* A value that moves by `step` in each iteration, and one that stays. Both are known in the preheader. */
struct pair {
    LLVMValueRef start, bound;
    int64_t step;
};

/* That the moving value lies above or below the bound throughout the middle. */
struct limit {
    struct pair pair;
    bool above, strict, is_signed;
};

struct splitter {
    struct flow *flow;
    struct loop *loop;
    LLVMValueRef place, repeats;
    LIST(struct limit) limits;
    LIST(LLVMValueRef) outcomes; /* an instruction, then what it equals in the middle */
};

static LLVMValueRef constant_like(LLVMValueRef model, int64_t value)
{
    return LLVMConstInt(LLVMTypeOf(model), value, true);
}

static LLVMValueRef emit_value_at(LLVMBuilderRef builder, struct pair pair, LLVMValueRef iteration)
{
    LLVMValueRef steps = LLVMBuildTruncOrBitCast(builder, iteration, LLVMTypeOf(pair.start), "");
    return LLVMBuildAdd(builder, pair.start,
                        LLVMBuildMul(builder, steps, constant_like(steps, pair.step), ""), "");
}

static bool find_pair(const struct splitter *splitter, LLVMValueRef moving, LLVMValueRef bound,
                      struct pair *pair)
{
    if (LLVMTypeOf(moving) != int_type && LLVMTypeOf(moving) != word_type)
        return false;
    struct flow *flow = splitter->flow;
    struct scev_shape shape = scev_shape(flow, scev_of(flow, moving));
    if (shape.kind != SCEV_ADDREC || shape.loop != splitter->loop)
        return false;
    struct scev_shape step = scev_shape(flow, shape.operands[1]);
    if (step.least != step.most || step.least < -LARGEST_STEP || step.most > LARGEST_STEP || !step.least)
        return false;
    *pair = (struct pair){scev_expand(flow, shape.operands[0], splitter->place),
                          scev_expand(flow, scev_of(flow, bound), splitter->place), step.least};
    return pair->start && pair->bound;
}

enum side { UNKNOWN, AT_START, AT_END, INSIDE };

/* Without casts and small constants, which seldom move it far. */
static const struct scev *core_of(struct flow *flow, const struct scev *scev)
{
    struct scev_shape shape = scev_shape(flow, scev);
    if (shape.kind == SCEV_SEXT || shape.kind == SCEV_ZEXT || shape.kind == SCEV_TRUNC)
        return core_of(flow, shape.operands[0]);
    if (shape.operand_count != 2 ||
        (shape.kind != SCEV_ADD && shape.kind != SCEV_SIGNED_EXTREME && shape.kind != SCEV_UNSIGNED_EXTREME))
        return scev;
    struct scev_shape first = scev_shape(flow, shape.operands[0]);
    return first.least >= -EDGE_TRIPS && first.most <= EDGE_TRIPS ? core_of(flow, shape.operands[1]) : scev;
}

/* Where the moving value probably meets the bound. */
static enum side find_side(LLVMBuilderRef builder, const struct splitter *splitter, struct pair pair)
{
    struct flow *flow = splitter->flow;
    emit_before(builder, splitter->place);
    const struct scev *bound = scev_of(flow, pair.bound),
                      *ends[] = {scev_of(flow, pair.start),
                                 scev_of(flow, emit_value_at(builder, pair, splitter->repeats))};
    enum side side = UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        int64_t gap, reach = EDGE_TRIPS * llabs(pair.step);
        bool is_known = scev_distance(flow, ends[i], bound, &gap);
        if (is_known ? gap >= -reach && gap <= reach : core_of(flow, ends[i]) == core_of(flow, bound))
            return i ? AT_END : AT_START;
        side = is_known ? INSIDE : side;
    }
    return side;
}

static void require_positive(struct splitter *splitter, struct pair pair)
{
    pair.bound = constant_like(pair.start, 0);
    LIST_ADD(splitter->limits, (struct limit){pair, true, false, true});
}

static void require(struct splitter *splitter, struct limit limit)
{
    LIST_ADD(splitter->limits, limit);
    if (!limit.is_signed && !limit.above)
        require_positive(splitter, limit.pair);
}

static void settle(struct splitter *splitter, LLVMValueRef instruction, LLVMValueRef outcome)
{
    LIST_ADD(splitter->outcomes, instruction);
    LIST_ADD(splitter->outcomes, outcome);
}

/* A clamp on both sides is one clamp of another. */
static LLVMValueRef in_middle(const struct splitter *splitter, LLVMValueRef value)
{
    for (size_t i = 0; i < splitter->outcomes.count; i += 2)
        if (splitter->outcomes.items[i] == value)
            return splitter->outcomes.items[i + 1];
    return value;
}

/* Whether the profile shows that it usually has this value, through a branch on it or on a compound. */
static bool is_usually(LLVMValueRef test, bool value)
{
    FOR_USES (use, test) {
        LLVMValueRef user = LLVMGetUser(use);
        if (ir_opcode(user) == LLVMBr && chance_taken(user, !value) >= USUAL)
            return true;
        bool joins = ir_opcode(user) == LLVMSelect
                         ? LLVMGetOperand(user, 1 + value) == LLVMConstInt(bit_type, !value, false)
                         : ir_opcode(user) == (value ? LLVMAnd : LLVMOr);
        if (joins && is_usually(user, value))
            return true;
    }
    return false;
}

static void consider_test(struct splitter *splitter, LLVMValueRef test, struct pair pair, bool swapped)
{
    BUILDER(builder);
    LLVMIntPredicate kind = LLVMGetICmpPredicate(test);
    enum side side = find_side(builder, splitter, pair);
    bool is_near = side == AT_START || side == AT_END, above = (side == AT_START) == (pair.step > 0);
    if (kind == LLVMIntEQ || kind == LLVMIntNE) {
        if (is_near) {
            require(splitter, (struct limit){pair, above, true, true});
            settle(splitter, test, LLVMConstInt(bit_type, kind == LLVMIntNE, false));
        }
        return;
    }
    bool greater = kind == LLVMIntUGT || kind == LLVMIntUGE || kind == LLVMIntSGT || kind == LLVMIntSGE;
    bool strict = kind == LLVMIntUGT || kind == LLVMIntULT || kind == LLVMIntSGT || kind == LLVMIntSLT;
    greater ^= swapped;
    bool holds = is_near ? greater == above : is_usually(test, true);
    if (!is_near && !holds && !is_usually(test, false))
        return;
    require(splitter, (struct limit){pair, greater == holds, strict == holds, kind >= LLVMIntSGT});
    settle(splitter, test, LLVMConstInt(bit_type, holds, false));
}

static void consider_clamp(struct splitter *splitter, LLVMValueRef clamp, struct pair pair,
                           LLVMValueRef moving)
{
    BUILDER(builder);
    bool above = ir_calls(clamp, "llvm.smax") || ir_calls(clamp, "llvm.umax");
    enum side side = find_side(builder, splitter, pair),
              expected = above == (pair.step > 0) ? AT_START : AT_END;
    if (side != expected && side != UNKNOWN)
        return;
    require(splitter, (struct limit){pair, above, false, ir_calls(clamp, "llvm.s")});
    settle(splitter, clamp, moving);
}

/* Such as (x + 1) % n, which is x + 1 until the end, and (x + n - 1) % n, which is x - 1 after the start. */
static void consider_wrap(LLVMBuilderRef builder, struct splitter *splitter, LLVMValueRef wrap,
                          struct pair pair)
{
    enum side side = find_side(builder, splitter, pair);
    if (pair.step < 0 || (side != AT_START && side != AT_END))
        return;
    LLVMValueRef outcome = LLVMGetOperand(wrap, 0);
    require_positive(splitter, pair);
    if (side == AT_START) {
        pair.start = LLVMBuildSub(builder, pair.start, pair.bound, "");
        require_positive(splitter, pair);
        emit_before(builder, wrap);
        outcome = LLVMBuildNSWSub(builder, outcome, pair.bound, "");
    }
    require(splitter, (struct limit){pair, false, true, true});
    settle(splitter, wrap, outcome);
}

/* What a remainder or a mask wraps its first operand at, or NULL. */
static LLVMValueRef modulus_of(LLVMValueRef value)
{
    if (ir_opcode(value) == LLVMURem || ir_opcode(value) == LLVMSRem)
        return LLVMGetOperand(value, 1);
    if (ir_opcode(value) != LLVMAnd || !is_word_sized(value) || !LLVMIsAConstantInt(LLVMGetOperand(value, 1)))
        return NULL;
    int64_t mask = LLVMConstIntGetSExtValue(LLVMGetOperand(value, 1));
    return mask > 0 && mask < INT32_MAX && !(mask & (mask + 1)) ? constant_like(value, mask + 1) : NULL;
}

static void consider(LLVMBuilderRef builder, struct splitter *splitter, LLVMValueRef value)
{
    struct pair pair;
    bool clamps = ir_calls(value, "llvm.smin") || ir_calls(value, "llvm.smax") ||
                  ir_calls(value, "llvm.umin") || ir_calls(value, "llvm.umax");
    if (modulus_of(value) && find_pair(splitter, LLVMGetOperand(value, 0), modulus_of(value), &pair))
        consider_wrap(builder, splitter, value, pair);
    for (unsigned side = 0; side < 2 && (clamps || ir_opcode(value) == LLVMICmp); side++) {
        LLVMValueRef moving = in_middle(splitter, LLVMGetOperand(value, side));
        if (!find_pair(splitter, moving, LLVMGetOperand(value, !side), &pair))
            continue;
        if (clamps)
            consider_clamp(splitter, value, pair, moving);
        else
            consider_test(splitter, value, pair, side);
    }
}

/* Code that runs only at the edges says nothing about the middle. */
static void consider_from(LLVMBuilderRef builder, struct splitter *splitter, LLVMBasicBlockRef block,
                          struct value_map *visited)
{
    if (!loop_holds(splitter->loop, block) || map_get(visited, block) != 0)
        return;
    map_set(visited, block, 1);
    FOR_INSTRUCTIONS (instruction, block)
        if (LLVMGetFirstUse(instruction) && instruction != exit_condition(splitter->flow, block))
            consider(builder, splitter, instruction);
    LLVMValueRef end = LLVMGetBasicBlockTerminator(block);
    for (unsigned way = 0; way < LLVMGetNumSuccessors(end); way++)
        if (ir_opcode(end) != LLVMBr || !LLVMIsConditional(end) || chance_taken(end, !way) < USUAL)
            consider_from(builder, splitter, LLVMGetSuccessor(end, way), visited);
}

static LLVMValueRef emit_extreme(LLVMBuilderRef builder, const char *name, LLVMValueRef left,
                                 LLVMValueRef right)
{
    return emit_intrinsic(builder, name, word_type, VALUES(left, right));
}

/* The iteration in which the limit starts or stops to hold. Overflow may make it wrong, but never unsafe. */
static LLVMValueRef emit_turn(LLVMBuilderRef builder, struct limit limit, bool starts)
{
    LLVMValueRef start = LLVMBuildSExtOrBitCast(builder, limit.pair.start, word_type, "");
    LLVMValueRef bound = LLVMBuildSExtOrBitCast(builder, limit.pair.bound, word_type, "");
    bool rises = limit.pair.step > 0;
    LLVMValueRef gap = LLVMBuildSub(builder, rises ? bound : start, rises ? start : bound, "");
    uint64_t stride = llabs(limit.pair.step);
    gap = LLVMBuildAdd(builder, gap, word(stride - 1 + (limit.strict == starts)), "");
    return LLVMBuildUDiv(builder, emit_extreme(builder, "llvm.smax", gap, word(0)), word(stride), "");
}

static LLVMValueRef emit_less(LLVMBuilderRef builder, LLVMValueRef left, LLVMValueRef right, bool strict,
                              bool is_signed)
{
    static const LLVMIntPredicate kinds[2][2] = {{LLVMIntULE, LLVMIntULT}, {LLVMIntSLE, LLVMIntSLT}};
    return LLVMBuildICmp(builder, kinds[is_signed][strict], left, right, "");
}

/* The least and the greatest value are in order, so nothing wraps between them, and the nearer one is within
   the limit. */
static LLVMValueRef emit_holds(LLVMBuilderRef builder, struct limit limit, LLVMValueRef first,
                               LLVMValueRef last)
{
    bool rises = limit.pair.step > 0;
    LLVMValueRef least = emit_value_at(builder, limit.pair, rises ? first : last);
    LLVMValueRef most = emit_value_at(builder, limit.pair, rises ? last : first), bound = limit.pair.bound;
    LLVMValueRef within = emit_less(builder, limit.above ? bound : most, limit.above ? least : bound,
                                    limit.strict, limit.is_signed);
    return LLVMBuildAnd(builder, within, emit_less(builder, least, most, false, limit.is_signed), "");
}

static void split(struct splitter *splitter)
{
    BUILDER(builder);
    emit_before(builder, splitter->place);
    LLVMValueRef begin = word(0), end = splitter->repeats;
    FOR_LIST (limit, splitter->limits) {
        /* The original may compute these only under a condition. */
        limit->pair.start = LLVMBuildFreeze(builder, limit->pair.start, "");
        limit->pair.bound = LLVMBuildFreeze(builder, limit->pair.bound, "");
        if (limit->above == (limit->pair.step > 0))
            begin = emit_extreme(builder, "llvm.umax", begin, emit_turn(builder, *limit, true));
        else
            end = emit_extreme(builder, "llvm.umin", end, emit_turn(builder, *limit, false));
    }
    begin = emit_extreme(builder, "llvm.umin", begin, end);
    LLVMValueRef length = LLVMBuildSub(builder, end, begin, "");
    /* Within this, no counter of 32 bits or more can wrap twice. */
    FOR_LIST (limit, splitter->limits)
        length = emit_extreme(builder, "llvm.umin", length, word(INT32_MAX / llabs(limit->pair.step)));
    LLVMValueRef last = LLVMBuildAdd(builder, begin, LLVMBuildSub(builder, length, word(1), ""), "");
    FOR_LIST (limit, splitter->limits)
        length = LLVMBuildSelect(builder, emit_holds(builder, *limit, begin, last), length, word(0), "");

    LLVMValueRef *outcomes = splitter->outcomes.items;
    loop_set_hint(splitter->loop, HINT_COLD, 1);
    loop_split(splitter->loop, begin, NULL, 0);
    loop_set_hint(splitter->loop, HINT_COLD, 0);
    loop_split(splitter->loop, length, outcomes, splitter->outcomes.count);
    loop_set_hint(splitter->loop, HINT_COLD, 1);
    for (size_t i = 0; i < splitter->outcomes.count; i += 2)
        LLVMReplaceAllUsesWith(outcomes[i], outcomes[i + 1]);
}

static bool try_loop(struct flow *flow, struct loop *loop)
{
    BUILDER(builder);
    struct loop_shape shape = loop_shape(loop);
    unsigned trips = loop_trips(flow, loop) ? loop_trips(flow, loop) : loop_hint(loop, HINT_TRIPS);
    if (!shape.innermost || !shape.preheader || loop_hint(loop, HINT_COLD) || trips < LEAST_TRIPS ||
        loop_size(loop) > LARGEST_BODY)
        return false;
    struct splitter splitter = {
        .flow = flow, .loop = loop, .place = LLVMGetBasicBlockTerminator(shape.preheader)};
    const struct scev *repeats = scev_exact_backedges(flow, loop);
    splitter.repeats = repeats ? scev_expand(flow, repeats, splitter.place) : NULL;
    if (!splitter.repeats || !is_word_sized(splitter.repeats))
        return false;
    emit_before(builder, splitter.place);
    splitter.repeats = emit_word(builder, splitter.repeats);
    struct value_map visited = {0};
    consider_from(builder, &splitter, shape.header, &visited);
    map_clear(&visited);
    if (splitter.outcomes.count)
        split(&splitter);
    free(splitter.limits.items);
    free(splitter.outcomes.items);
    return splitter.outcomes.count;
}

bool split_edges(LLVMValueRef function)
{
    unsigned splits = 0;
    for (bool found = true; found && splits < MOST_LOOPS; splits += found) {
        struct flow *flow = flow_open(function);
        size_t count;
        struct loop **loops = flow_loops(flow, &count);
        found = false;
        for (size_t i = 0; i < count && !found; i++)
            found = try_loop(flow, loops[i]);
        flow_close(flow);
    }
    return splits;
}
