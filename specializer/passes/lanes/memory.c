#include "common/ir/vector.h"
#include "specializer/passes/lanes/group.h"
#include "specializer/passes/lanes/spread.h"

const struct lane_access *memory_access(const struct nest *nest, LLVMValueRef instruction, bool writes)
{
    FOR_LIST (access, nest->accesses)
        if (access->instruction == instruction && access->writes == writes)
            return access;
    return NULL;
}

/* Scalar arithmetic gives a lane's address more cheaply than a vector of addresses does. */
static LLVMValueRef real_address(struct group *group, const struct lane_access *access, unsigned lane)
{
    if (!access->offset || !spread_can_evaluate(group->nest, access->offset, group->block))
        return group_scalar(group, access->pointer, word(lane));
    /* A constant distance becomes part of the instruction. */
    int64_t stride;
    if (lane && access->spread == SPREAD_LINEAR && nest_is_constant(group->nest, access->stride, &stride))
        return emit_offset(group->builder, real_address(group, access, 0), word(lane * stride));
    return emit_offset(group->builder, group_scalar(group, access->base, word(lane)),
                       group_evaluate(group, access->offset, word(lane)));
}

/* In the first iteration, the copies of a scratch array serve as a mark for each element that has been
 * written. */
static void note_coverage(const struct group *group, const struct lane_access *access, LLVMValueRef mark)
{
    LLVMBuilderRef builder = group->builder;
    if (access->writes) {
        emit_store(builder, LLVMConstAllOnes(byte_type), mark, 0);
        return;
    }
    LLVMValueRef is_written = LLVMBuildIsNotNull(builder, emit_load(builder, byte_type, mark, 0), "");
    emit_store(builder,
               LLVMBuildAnd(builder, emit_load(builder, bit_type, group->is_covered, 0), is_written, ""),
               group->is_covered, 0);
}

LLVMValueRef memory_address(struct group *group, const struct lane_access *access, LLVMValueRef pointer,
                            LLVMValueRef lane)
{
    LLVMBuilderRef builder = group->builder;
    LLVMValueRef copy = NULL;
    bool is_fresh = true;
    for (size_t i = 0; i < group->nest->scratches.count; i++) {
        if (!(access->scratches >> i & 1))
            continue;
        const struct scratch_place *place = &group->scratches[i];
        LLVMValueRef offset = LLVMBuildSub(builder, emit_word(builder, pointer), place->real.low, "");
        LLVMValueRef own = LLVMBuildMul(builder, lane, word(group->nest->scratches.items[i].element), "");
        LLVMValueRef here = emit_offset(
            builder,
            emit_offset(builder, place->copies, LLVMBuildMul(builder, offset, word(group->lanes), "")), own);
        LLVMValueRef size = LLVMBuildSub(builder, place->real.high, place->real.low, "");
        copy = copy ? LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntULT, offset, size, ""), here,
                                      copy, "")
                    : here;
        is_fresh &= group->nest->scratches.items[i].is_fresh;
    }
    if (!group->is_covered || is_fresh)
        return copy ? copy : pointer;
    note_coverage(group, access, copy);
    return pointer;
}

LLVMValueRef memory_trespasses(const struct group *group, const struct lane_access *access,
                               LLVMValueRef address, LLVMValueRef bytes)
{
    const struct nest *nest = group->nest;
    LLVMBuilderRef builder = group->builder;
    LLVMValueRef found = NULL;
    struct value_map done = {0};
    for (size_t i = 0; !access->is_bounded && group->footprints.spans && i < nest->accesses.count; i++) {
        struct span span = group->footprints.spans[i];
        if (!span.low || map_get(&done, span.low) != 0 ||
            !dependence_matters(nest, access, &nest->accesses.items[i]))
            continue;
        map_set(&done, span.low, 1);
        LLVMValueRef start = LLVMBuildSub(builder, span.low, LLVMBuildSub(builder, bytes, word(1), ""), "");
        LLVMValueRef length = LLVMBuildSub(builder, span.high, start, "");
        bool is_wide = ir_kind(address) == LLVMVectorTypeKind;
        LLVMValueRef number =
            LLVMBuildPtrToInt(builder, address, is_wide ? group_type(group, word_type) : word_type, "");
        LLVMValueRef inside =
            LLVMBuildICmp(builder, LLVMIntULT,
                          LLVMBuildSub(builder, number, is_wide ? group_splat(group, start) : start, ""),
                          is_wide ? group_splat(group, length) : length, "");
        found = found ? LLVMBuildOr(builder, found, inside, "") : inside;
    }
    map_clear(&done);
    return found;
}

/* One access, or one element of a copy. */
struct move {
    const struct lane_access *access;
    LLVMTypeRef type;
    LLVMValueRef shift;  /* bytes to add to the address */
    struct bundle value; /* that is stored, or has been loaded */
    struct bundle mask;
};

static LLVMValueRef emit_plain(const struct group *group, const struct move *move, LLVMValueRef address,
                               LLVMTypeRef type, LLVMValueRef value)
{
    const struct lane_access *access = move->access;
    LLVMValueRef made = value ? LLVMBuildStore(group->builder, value, address)
                              : LLVMBuildLoad2(group->builder, type, address, "");
    LLVMSetAlignment(made, 1);
    if (is_plain_access(access->instruction) && !access->scratches)
        LLVMSetMetadata(made, metadata_kind("tbaa"),
                        LLVMGetMetadata(access->instruction, metadata_kind("tbaa")));
    return made;
}

static LLVMValueRef reversed(const struct group *group, LLVMValueRef vector)
{
    LLVMValueRef order[MAX_LANES];
    for (unsigned i = 0; i < group->form.width; i++)
        order[i] = LLVMConstInt(int_type, group->form.width - 1 - i, false);
    return LLVMBuildShuffleVector(group->builder, vector, vector, LLVMConstVector(order, group->form.width),
                                  "");
}

/* The lanes' elements lie side by side from `first`, upwards or downwards. */
static void move_whole(struct group *group, struct move *move, LLVMValueRef first, int64_t stride)
{
    LLVMBuilderRef builder = group->builder;
    LLVMTypeRef type = group_type(group, move->type);
    bool writes = move->access->writes, falls = stride < 0 && group->form.width > 1;
    for (unsigned part = 0; part < group->form.parts; part++) {
        int64_t lowest = (int64_t)part * group->form.width + (falls ? group->form.width - 1 : 0);
        LLVMValueRef address = emit_offset(builder, first, word(lowest * stride)),
                     value = writes ? move->value.parts[part] : NULL;
        LLVMValueRef bits = move->mask.parts[0] ? mask_bits(group, move->mask.parts[part]) : NULL;
        value = value && falls ? reversed(group, value) : value;
        bits = bits && falls ? reversed(group, bits) : bits;
        /* A lane's own copy can always be read and written back. */
        if (bits && move->access->scratches) {
            value = value ? LLVMBuildSelect(builder, bits, value,
                                            emit_plain(group, move, address, type, NULL), "")
                          : NULL;
            bits = NULL;
        }
        LLVMValueRef made = !bits   ? emit_plain(group, move, address, type, value)
                            : value ? vector_emit_masked_store(builder, value, address, bits)
                                    : vector_emit_masked_load(builder, type, address, bits);
        if (!writes)
            move->value.parts[part] = falls ? reversed(group, made) : made;
    }
}

/* A lane that is off gets an address on the stack, so no branch is needed. */
static void move_each(struct group *group, struct move *move)
{
    LLVMBuilderRef builder = group->builder;
    LLVMValueRef results[MAX_LANES], spare = move->mask.parts[0] ? group_slot(group, move->type) : NULL;
    struct bundle bits = {0};
    for (unsigned part = 0; spare && part < group->form.parts; part++)
        bits.parts[part] = mask_bits(group, move->mask.parts[part]);
    if (spare && !move->access->writes)
        LLVMBuildStore(builder, LLVMConstNull(move->type), spare);
    for (unsigned lane = 0; lane < group->lanes; lane++) {
        LLVMValueRef address = memory_address(
            group, move->access, emit_offset(builder, real_address(group, move->access, lane), move->shift),
            word(lane));
        if (spare)
            address = LLVMBuildSelect(builder, group_extract(group, &bits, lane), address, spare, "");
        results[lane] = emit_plain(group, move, address, move->type,
                                   move->access->writes ? group_extract(group, &move->value, lane) : NULL);
        if (spare)
            LLVMSetMetadata(results[lane], metadata_kind("tbaa"), NULL);
    }
    if (!move->access->writes)
        move->value = group_collect(group, results);
}

static void emit_move(struct group *group, struct move *move)
{
    const struct lane_access *access = move->access;
    int64_t stride, size = (int64_t)size_of(LLVMGetGlobalParent(group->function), move->type);
    /* The elements of a vector of odd integers are packed more tightly than in memory. */
    bool is_even = !(size & (size - 1)) && (LLVMGetTypeKind(move->type) != LLVMIntegerTypeKind ||
                                            LLVMGetIntTypeWidth(move->type) == 8 * size);
    bool is_own = access->scratches && access->spread == SPREAD_UNIFORM && !group->is_covered;
    /* A lane that is absent has a copy of the scratch too. */
    move->mask =
        is_own && !nest_is_masked(group->nest, access->instruction) ? (struct bundle){0} : group->mask;
    if (is_even &&
        (is_own || (!access->scratches && group->form.width > 1 && access->spread == SPREAD_LINEAR &&
                    nest_is_constant(group->nest, access->stride, &stride) && llabs(stride) == size)))
        move_whole(group, move,
                   memory_address(group, access,
                                  emit_offset(group->builder, real_address(group, access, 0), move->shift),
                                  word(0)),
                   is_own ? size : stride);
    else
        move_each(group, move);
}

/* Gives up if a load whose address follows from the data would read what another lane writes. */
static void watch(struct group *group, const struct lane_access *access)
{
    LLVMBuilderRef builder = group->builder;
    int64_t stride = 0;
    if (access->is_bounded)
        return;
    if (access->spread == SPREAD_UNIFORM ||
        (access->spread == SPREAD_LINEAR && nest_is_constant(group->nest, access->stride, &stride))) {
        LLVMValueRef lowest = real_address(group, access, stride < 0 ? group->lanes - 1 : 0);
        LLVMValueRef found = memory_trespasses(
            group, access, lowest,
            LLVMBuildAdd(builder, access->size, word(llabs(stride) * (group->lanes - 1)), ""));
        if (found)
            mask_give_up_if(group, LLVMBuildFreeze(builder, found, ""));
        return;
    }
    struct bundle found = group_wide(group, access->pointer);
    for (unsigned part = 0; part < group->form.parts; part++)
        if (!(found.parts[part] = memory_trespasses(group, access, found.parts[part], access->size)))
            return;
    mask_give_up_if(group, mask_any(group, mask_where(group, found, true)));
}

/* A copy to or from scratch goes element by element. */
static void emit_element_loop(struct group *group, const struct lane_access *to,
                              const struct lane_access *from)
{
    LLVMBuilderRef builder = group->builder;
    uint64_t element =
        group->nest->scratches.items[__builtin_ctz(to->scratches ? to->scratches : from->scratches)].element;
    LLVMValueRef size = emit_word(builder, group_uniform(group, to->size)),
                 done = group_slot(group, word_type);
    LLVMBasicBlockRef again = LLVMAppendBasicBlockInContext(context, group->function, "");
    emit_store(builder, word(0), done, 0);
    LLVMBuildBr(builder, again);
    LLVMPositionBuilderAtEnd(builder, again);
    struct move move = {from,
                        LLVMIntTypeInContext(context, 8 * element),
                        emit_load(builder, word_type, done, 0),
                        {{0}},
                        {{0}}};
    LLVMBasicBlockRef after = emit_if(builder, LLVMBuildICmp(builder, LLVMIntULT, move.shift, size, ""));
    for (unsigned part = 0; part < group->form.parts; part++)
        move.value.parts[part] = LLVMConstNull(group_type(group, move.type));
    if (from)
        emit_move(group, &move);
    move.access = to;
    emit_move(group, &move);
    emit_add_to(builder, done, 0, word(element));
    LLVMBuildBr(builder, again);
    LLVMPositionBuilderAtEnd(builder, after);
}

static void emit_copies(struct group *group, LLVMValueRef call)
{
    const struct lane_access *to = memory_access(group->nest, call, true),
                             *from = memory_access(group->nest, call, false);
    if (to->scratches || (from && from->scratches)) {
        emit_element_loop(group, to, from);
        return;
    }
    for (unsigned lane = 0; lane < group->lanes; lane++) {
        LLVMValueRef size = group_scalar(group, to->size, word(lane));
        if (group->mask.parts[0]) {
            struct bundle bits = {0};
            bits.parts[lane / group->form.width] =
                mask_bits(group, group->mask.parts[lane / group->form.width]);
            size = LLVMBuildSelect(group->builder, group_extract(group, &bits, lane), size,
                                   LLVMConstNull(LLVMTypeOf(size)), "");
        }
        LLVMValueRef source =
            from ? real_address(group, from, lane) : group_scalar(group, LLVMGetOperand(call, 1), word(lane));
        group_copy(group, call,
                   (LLVMValueRef[]){real_address(group, to, lane), source, size, LLVMGetOperand(call, 3),
                                    ir_callee(call)});
    }
}

void memory_defer(struct group *group)
{
    const struct nest *nest = group->nest;
    group->deferred = allocate(nest->accesses.count, sizeof *group->deferred);
    FOR_LIST (store, nest->accesses)
        for (unsigned part = 0; store->keeper == store && part < group->form.parts; part++) {
            struct deferred *slots = &group->deferred[store - nest->accesses.items];
            LLVMTypeRef type = group_type(group, LLVMTypeOf(LLVMGetOperand(store->instruction, 0)));
            LLVMBuildStore(group->builder, LLVMConstNull(type),
                           slots->values.parts[part] = group_slot(group, type));
            LLVMBuildStore(group->builder, LLVMConstNull(mask_type(group)),
                           slots->mask.parts[part] = group_slot(group, mask_type(group)));
        }
}

static void keep(const struct group *group, const struct move *move)
{
    LLVMBuilderRef builder = group->builder;
    const struct deferred *slots = &group->deferred[move->access->keeper - group->nest->accesses.items];
    struct bundle lanes = mask_current(group), values = group_load(group, &slots->values),
                  earlier = group_load(group, &slots->mask);
    for (unsigned part = 0; part < group->form.parts; part++) {
        LLVMBuildStore(builder,
                       LLVMBuildSelect(builder, mask_bits(group, lanes.parts[part]), move->value.parts[part],
                                       values.parts[part], ""),
                       slots->values.parts[part]);
        LLVMBuildStore(builder, LLVMBuildOr(builder, earlier.parts[part], lanes.parts[part], ""),
                       slots->mask.parts[part]);
    }
}

void memory_flush(struct group *group)
{
    const struct nest *nest = group->nest;
    struct bundle lanes = group->mask;
    FOR_LIST (store, nest->accesses) {
        const struct deferred *slots = &group->deferred[store - nest->accesses.items];
        if (store->keeper != store)
            continue;
        group->mask = group_load(group, &slots->mask);
        emit_move(group, &(struct move){store,
                                        LLVMTypeOf(LLVMGetOperand(store->instruction, 0)),
                                        word(0),
                                        group_load(group, &slots->values),
                                        {{0}}});
    }
    group->mask = lanes;
    free(group->deferred);
}

void memory_emit(struct group *group, LLVMValueRef instruction)
{
    if (!is_plain_access(instruction)) {
        emit_copies(group, instruction);
        return;
    }
    bool writes = ir_opcode(instruction) == LLVMStore;
    struct move move = {memory_access(group->nest, instruction, writes),
                        LLVMTypeOf(writes ? LLVMGetOperand(instruction, 0) : instruction),
                        word(0),
                        {{0}},
                        {{0}}};
    watch(group, move.access);
    if (writes)
        move.value = group_wide(group, LLVMGetOperand(instruction, 0));
    if (move.access->keeper)
        keep(group, &move);
    else if (writes || nest_varies(group->nest, instruction))
        emit_move(group, &move);
    else
        move.value.parts[0] = emit_plain(group, &move, real_address(group, move.access, 0), move.type, NULL);
    if (!writes)
        group_define(group, instruction, move.value);
}
