#include "specializer/passes/loops/transpose.h"

#include "common/ir/value_map.h"
#include "specializer/model/hints.h"
#include "specializer/passes/loops/unroll.h"
#include "targets/x86_64/machine.h"

#include <stdlib.h>
#include <sys/param.h>

/* Shuffles are cheapest within each part of a vector that has SLOT_BYTES. */
enum {
    SLOT_BYTES = 16,
    MOST_LANES = 32,
    MOST_LENGTH = 8,
    MOST_FIELDS = 4,
    MOST_UNROLLED = 1600,
    MOST_QUERIES = 50000
};

/* A vector that is loaded or stored lane by lane. */
struct column {
    LLVMValueRef vector, accesses[MOST_LANES];
    LLVMValueRef last; /* the instruction that completes it */
    unsigned lanes;
    uint64_t size; /* of an element */
    bool writes, is_done;
    size_t family;  /* the first column whose first lane lies a constant distance away */
    int64_t offset; /* that distance */
};
typedef LIST(struct column) columns;

unsigned transpose_length(uint64_t element_size, unsigned lanes)
{
    return MIN(MIN(SLOT_BYTES / element_size, MOST_LENGTH), lanes);
}

static bool is_lane(LLVMValueRef index, unsigned lane)
{
    return LLVMIsAConstantInt(index) && LLVMConstIntGetZExtValue(index) == lane;
}

static bool find_loads(struct column *column)
{
    LLVMValueRef insert = column->vector;
    for (unsigned lane = column->lanes; lane-- > 0; insert = LLVMGetOperand(insert, 0))
        if (ir_opcode(insert) != LLVMInsertElement || !is_lane(LLVMGetOperand(insert, 2), lane) ||
            ir_opcode(column->accesses[lane] = LLVMGetOperand(insert, 1)) != LLVMLoad)
            return false;
    return true;
}

static bool find_stores(struct column *column)
{
    LLVMValueRef store = column->last;
    for (unsigned lane = column->lanes; lane-- > 0; store = LLVMGetPreviousInstruction(store)) {
        while (store && ir_opcode(store) != LLVMStore)
            store = LLVMGetPreviousInstruction(store);
        LLVMValueRef value = store ? LLVMGetOperand(store, 0) : NULL;
        if (!value || ir_opcode(value) != LLVMExtractElement || LLVMGetOperand(value, 0) != column->vector ||
            !is_lane(LLVMGetOperand(value, 1), lane))
            return false;
        column->accesses[lane] = store;
    }
    return true;
}

static bool ends_column(LLVMValueRef instruction, struct column *column)
{
    bool writes = ir_opcode(instruction) == LLVMStore;
    LLVMValueRef move = writes ? LLVMGetOperand(instruction, 0) : instruction;
    if (ir_opcode(move) != (writes ? LLVMExtractElement : LLVMInsertElement))
        return false;
    LLVMValueRef vector = writes ? LLVMGetOperand(move, 0) : move;
    LLVMTypeRef element = LLVMGetElementType(LLVMTypeOf(vector));
    unsigned lanes = LLVMGetVectorSize(LLVMTypeOf(vector));
    uint64_t size = size_of(LLVMGetGlobalParent(function_of(instruction)), element);
    *column = (struct column){
        .vector = vector, .last = instruction, .lanes = lanes, .size = size, .writes = writes};
    bool is = lanes <= MOST_LANES && !(lanes & (lanes - 1)) && !(size & (size - 1)) && size < SLOT_BYTES &&
              (LLVMGetTypeKind(element) != LLVMIntegerTypeKind || LLVMGetIntTypeWidth(element) == 8 * size) &&
              (writes ? find_stores(column) : find_loads(column));
    for (unsigned lane = 0; is && lane < lanes; lane++)
        is = is_plain_access(column->accesses[lane]) &&
             LLVMGetInstructionParent(column->accesses[lane]) == LLVMGetInstructionParent(instruction);
    return is;
}

static const struct scev *address_of(struct flow *flow, const struct column *column, unsigned lane)
{
    return scev_of(flow, access_pointer(column->accesses[lane]));
}

static columns find_columns(struct flow *flow, LLVMBasicBlockRef block)
{
    columns all = {0};
    struct column column;
    FOR_INSTRUCTIONS (instruction, block) {
        if (!ends_column(instruction, &column))
            continue;
        while (column.family < all.count &&
               (all.items[column.family].family != column.family ||
                !scev_distance(flow, address_of(flow, &all.items[column.family], 0),
                               address_of(flow, &column, 0), &column.offset)))
            column.family++;
        LIST_ADD(all, column);
    }
    return all;
}

/* The column whose elements lie `steps` further in every lane, or NULL. */
static struct column *find_neighbour(struct flow *flow, const columns *all, const struct column *column,
                                     int steps)
{
    int64_t wanted = steps * (int64_t)column->size, distance;
    FOR_LIST (other, *all) {
        bool is = !other->is_done && other->family == column->family && other->writes == column->writes &&
                  other->offset == column->offset + wanted &&
                  LLVMTypeOf(other->vector) == LLVMTypeOf(column->vector);
        for (unsigned lane = 1; is && lane < column->lanes; lane++)
            is = scev_distance(flow, address_of(flow, column, lane), address_of(flow, other, lane),
                               &distance) &&
                 distance == wanted;
        if (is)
            return other;
    }
    return NULL;
}

/* Neighbouring columns by rising address, and the one at whose place they will all be moved. */
struct run {
    struct column *columns[MOST_LENGTH];
    unsigned length, host;
    bool is_dense; /* the lanes' records lie side by side, and the run has all of each */
};

static bool may_overlap(struct flow *flow, LLVMValueRef store, LLVMValueRef other)
{
    int64_t distance;
    if (scev_distance(flow, scev_of(flow, access_pointer(store)), scev_of(flow, access_pointer(other)),
                      &distance))
        return distance < (int64_t)access_size(store) && distance > -(int64_t)access_size(other);
    return flow_may_clobber(flow, store, other);
}

static bool can_pass(struct flow *flow, const struct run *run, LLVMValueRef passed, size_t *queries)
{
    LLVMValueRef place = run->columns[run->host]->last;
    bool writes = run->columns[0]->writes, can = bridge_always_continues(passed);
    if (!bridge_may_write(passed) && !(writes && ir_opcode(passed) == LLVMLoad))
        return can;
    for (unsigned i = 0; i < run->length; i++)
        for (unsigned lane = 0; can && lane < run->columns[i]->lanes; lane++) {
            LLVMValueRef access = run->columns[i]->accesses[lane];
            if (access != passed && bridge_comes_before(access, passed) != bridge_comes_before(place, passed))
                can = ++*queries <= MOST_QUERIES && is_plain_access(passed) &&
                      !may_overlap(flow, writes ? access : passed, writes ? passed : access);
        }
    return can;
}

/* Loads move up to the first of the run, and stores down to the last. */
static bool can_move(struct flow *flow, const struct run *run, size_t *queries)
{
    LLVMValueRef first = run->columns[0]->last, last = first;
    for (unsigned i = 0; i < run->length; i++) {
        last = bridge_comes_before(last, run->columns[i]->last) ? run->columns[i]->last : last;
        for (unsigned lane = 0; lane < run->columns[i]->lanes; lane++)
            first = bridge_comes_before(run->columns[i]->accesses[lane], first)
                        ? run->columns[i]->accesses[lane]
                        : first;
    }
    while (first != last && can_pass(flow, run, first, queries))
        first = LLVMGetNextInstruction(first);
    return first == last;
}

static LLVMValueRef emit_shuffle(LLVMBuilderRef builder, LLVMValueRef one, LLVMValueRef other,
                                 const unsigned *order, unsigned count)
{
    LLVMValueRef indexes[MOST_FIELDS * MOST_LANES];
    for (unsigned i = 0; i < count; i++)
        indexes[i] = LLVMConstInt(int_type, order[i], false);
    return LLVMBuildShuffleVector(builder, one, other, LLVMConstVector(indexes, count), "");
}

static LLVMValueRef emit_slice(LLVMBuilderRef builder, LLVMValueRef one, LLVMValueRef other, unsigned first,
                               unsigned count)
{
    unsigned order[MOST_FIELDS * MOST_LANES];
    for (unsigned i = 0; i < count; i++)
        order[i] = first + i;
    return emit_shuffle(builder, one, other, order, count);
}

/* Transposes each square of `length` by `length` elements, by rounds of perfect shuffles. */
static void emit_transposition(LLVMBuilderRef builder, LLVMValueRef *vectors, unsigned length, unsigned lanes)
{
    for (unsigned round = 1; round < length; round *= 2) {
        LLVMValueRef next[MOST_LENGTH];
        for (unsigned i = 0; i < length; i++) {
            unsigned order[MOST_LANES];
            for (unsigned at = 0; at < lanes; at++)
                order[at] = at % 2 * lanes + at / length * length + i % 2 * length / 2 + at % length / 2;
            next[i] = emit_shuffle(builder, vectors[i / 2], vectors[i / 2 + length / 2], order, lanes);
        }
        memcpy((void *)vectors, (void *)next, length * sizeof *next);
    }
}

static LLVMValueRef emit_piece(LLVMBuilderRef builder, const struct run *run, unsigned lane,
                               LLVMValueRef stored)
{
    const struct column *host = run->columns[run->host];
    unsigned length = run->length * (run->is_dense ? host->lanes : 1);
    LLVMValueRef back = word(-(run->host * host->size)),
                 address =
                     LLVMBuildGEP2(builder, byte_type, access_pointer(host->accesses[lane]), &back, 1, "");
    LLVMValueRef access =
        stored ? LLVMBuildStore(builder, stored, address)
               : LLVMBuildLoad2(builder, LLVMVectorType(LLVMGetElementType(LLVMTypeOf(host->vector)), length),
                                address, "");
    LLVMSetAlignment(access, 1);
    return access;
}

/* One access for all lanes, in the form that LLVM's own vectorizer gives an interleaved group. */
static void emit_dense_run(const struct run *run)
{
    BUILDER(builder);
    const struct column *host = run->columns[run->host];
    unsigned length = run->length, lanes = host->lanes, order[MOST_FIELDS * MOST_LANES];
    emit_before(builder, host->last);
    if (!host->writes) {
        LLVMValueRef records = emit_piece(builder, run, 0, NULL);
        for (unsigned field = 0; field < length; field++) {
            for (unsigned lane = 0; lane < lanes; lane++)
                order[lane] = lane * length + field;
            LLVMReplaceAllUsesWith(run->columns[field]->vector,
                                   emit_shuffle(builder, records, records, order, lanes));
        }
        return;
    }
    LLVMValueRef fields[MOST_FIELDS];
    for (unsigned field = 0; field < MOST_FIELDS; field++)
        fields[field] =
            field < length ? run->columns[field]->vector : LLVMGetPoison(LLVMTypeOf(host->vector));
    for (unsigned at = 0; at < length * lanes; at++)
        order[at] = at % length * lanes + at / length;
    LLVMValueRef low = emit_slice(builder, fields[0], fields[1], 0, 2 * lanes),
                 high = emit_slice(builder, fields[2], fields[3], 0, 2 * lanes);
    emit_piece(builder, run, 0, emit_shuffle(builder, low, high, order, length * lanes));
}

static void emit_run(const struct run *run)
{
    BUILDER(builder);
    const struct column *host = run->columns[run->host];
    unsigned length = run->length, lanes = host->lanes;
    if (length < 2)
        abort();
    LLVMValueRef vectors[MOST_LENGTH] = {0}, pieces[MOST_LANES] = {0};
    emit_before(builder, host->last);
    for (unsigned i = 0; i < length; i++) {
        for (unsigned slot = 0; !host->writes && slot < lanes / length; slot++)
            pieces[slot] = emit_piece(builder, run, slot * length + i, NULL);
        for (unsigned width = length; !host->writes && width < lanes; width *= 2)
            for (size_t pair = 0; pair < lanes / width / 2; pair++)
                pieces[pair] = emit_slice(builder, pieces[2 * pair], pieces[2 * pair + 1], 0, 2 * width);
        vectors[i] = host->writes ? run->columns[i]->vector : pieces[0];
    }
    emit_transposition(builder, vectors, length, lanes);
    for (unsigned lane = 0; host->writes && lane < lanes; lane++)
        emit_piece(builder, run, lane,
                   emit_slice(builder, vectors[lane % length], vectors[lane % length], lane / length * length,
                              length));
    for (unsigned i = 0; !host->writes && i < length; i++)
        LLVMReplaceAllUsesWith(run->columns[i]->vector, vectors[i]);
}

/* The fields of a record if the lanes' records follow one another, and are too short or too odd for a
 * transposition. Else 0. */
static unsigned count_dense_fields(struct flow *flow, const struct column *column)
{
    int64_t stride = 0, distance;
    for (unsigned lane = 1; lane < column->lanes; lane++) {
        if (!scev_distance(flow, address_of(flow, column, lane - 1), address_of(flow, column, lane),
                           &distance) ||
            (lane > 1 && distance != stride))
            return 0;
        stride = distance;
    }
    int64_t fields = stride / (int64_t)column->size;
    return stride % (int64_t)column->size == 0 && fields > 1 && fields <= MOST_FIELDS && stride % SLOT_BYTES
               ? (unsigned)fields
               : 0;
}

static bool plan_run(struct flow *flow, const columns *all, struct column *column, struct run *run)
{
    for (struct column *lower; (lower = find_neighbour(flow, all, column, -1));)
        column = lower;
    *run = (struct run){{column}, 1, 0, false};
    unsigned fields = count_dense_fields(flow, column), most = transpose_length(column->size, column->lanes);
    while (run->length < (fields ? fields : most) &&
           (run->columns[run->length] = find_neighbour(flow, all, column, (int)run->length)))
        run->length++;
    run->is_dense = run->length == fields;
    while (!run->is_dense && (run->length > most || run->length & (run->length - 1)))
        run->length--;
    for (unsigned i = 0; i < run->length; i++) {
        run->columns[i]->is_done = true;
        if (column->writes ? run->columns[i] > run->columns[run->host]
                           : run->columns[i] < run->columns[run->host])
            run->host = i;
    }
    return run->length > 1;
}

/* All runs are judged before any is moved. Two that would pass each other were each seen to be clear of the
 * other's accesses. */
static bool transpose_in(struct flow *flow, LLVMBasicBlockRef block, size_t *queries)
{
    columns all = find_columns(flow, block);
    LIST(struct run) runs = {0};
    struct run run;
    FOR_LIST (column, all)
        while (!column->is_done)
            if (plan_run(flow, &all, column, &run) && can_move(flow, &run, queries))
                LIST_ADD(runs, run);
    /* Stores come first, since they may store a vector that a load has yet to replace. */
    for (int writes = 1; writes >= 0; writes--)
        FOR_LIST (each, runs)
            if (each->columns[0]->writes == writes)
                (each->is_dense ? emit_dense_run : emit_run)(each);
    FOR_LIST (each, runs)
        for (unsigned i = 0; each->columns[0]->writes && i < each->length; i++)
            for (unsigned lane = 0; lane < each->columns[i]->lanes; lane++)
                LLVMInstructionEraseFromParent(each->columns[i]->accesses[lane]);
    free(runs.items);
    free(all.items);
    return runs.count;
}

/* How many iterations of the loop would fill the longest run. */
static unsigned wanted_unrolling(struct flow *flow, struct loop *loop)
{
    columns all =
        loop_shape(loop).block_count == 1 && !loop_hint(loop, HINT_COLD) && scev_exact_backedges(flow, loop)
            ? find_columns(flow, loop_shape(loop).header)
            : (columns){0};
    unsigned count = 1;
    FOR_LIST (column, all) {
        unsigned length = transpose_length(column->size, column->lanes);
        for (unsigned lane = 0; lane < column->lanes; lane++)
            length = (uint64_t)llabs(scev_step(flow, address_of(flow, column, lane), loop)) == column->size
                         ? length
                         : 1;
        count = MAX(count, length);
    }
    free(all.items);
    return count <= loop_hint(loop, HINT_MEAN) && count * loop_size(loop) <= MOST_UNROLLED ? count : 1;
}

void transpose_accesses(LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    bool changed = false;
    LIST(struct loop *) innermost = {0};
    FOR_LOOPS (loop, flow)
        if (loop_shape(loop).innermost)
            LIST_ADD(innermost, loop);
    FOR_LIST (loop, innermost) {
        unsigned count = wanted_unrolling(flow, *loop);
        if (count > 1) {
            loop_set_hint(*loop, "llvm.loop.unroll.count", 1);
            changed |= loop_unroll_with_remainder(flow, *loop, count);
        }
    }
    free((void *)innermost.items);
    flow_close(flow);
    if (changed)
        run_passes(function, "simplifycfg");
    flow = flow_open(function);
    size_t queries = 0;
    changed = false;
    FOR_BLOCKS (block, function)
        changed |= transpose_in(flow, block, &queries);
    flow_close(flow);
    if (changed)
        run_passes(function, "dce");
}
