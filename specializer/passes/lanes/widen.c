#include "specializer/passes/lanes/widen.h"

#include <llvm-c/Target.h>

#include "specializer/passes/gate/gate.h"
#include "specializer/passes/lanes/exits.h"
#include "specializer/passes/lanes/spread.h"
#include "targets/x86_64/levels.h"

enum {
    FIXED_SCRATCH_BYTES = 16 << 10,
    MOST_SCRATCH_BYTES = 1 << 20,
    SCRATCH_ALIGNMENT = 64,
    COPY_IDS = 1 << 16
};

struct widener {
    const struct nest *nest;
    LLVMBuilderRef builder;
    LLVMValueRef function;
    struct reach *reach;
    LLVMValueRef total, done; /* the iterations that groups may take; a slot with those that they have */
    struct value_map carried; /* by phi that is no induction: a slot with its next value */
    struct scratch_place scratches[MAX_SCRATCHES];
    LLVMValueRef is_long_enough;
    LLVMValueRef stack; /* its pointer at the start */
    bool is_minor;
    bool has_wide;  /* groups, without which the original loop would have to be compiled well */
    bool has_grown; /* the stack has, by scratch */
    LLVMBasicBlockRef give_up, resume;
    loop_copies copies;
};

static struct group open_group(struct widener *widener, struct lane_form form)
{
    const struct target *target = clone_target();
    return (struct group){.nest = widener->nest,
                          .builder = widener->builder,
                          .function = widener->function,
                          .form = form,
                          .lanes = form.width * form.parts,
                          .mask_bits = form.width == 1 || target->level == LEVEL_V4
                                           ? 1
                                           : MIN(MAX(target->vector_bits / form.width, 8), 64),
                          .copies = &widener->copies,
                          .first = emit_load(widener->builder, word_type, widener->done, 0),
                          .give_up = widener->give_up,
                          .scratches = widener->scratches,
                          .block = widener->nest->shape.header};
}

/* Takes the chained phis through all lanes. `states` gets, by phi, its value in each lane and after the last.
 */
static void run_chain(struct widener *widener, struct group *group, struct value_map *states)
{
    const struct nest *nest = widener->nest;
    LLVMBuilderRef builder = widener->builder;
    FOR_PHIS (phi, nest->shape.header)
        if (map_get(&nest->phis, phi) == PHI_CHAINED) {
            LLVMValueRef *values = allocate(group->lanes + 1, sizeof *values);
            values[0] = emit_load(builder, LLVMTypeOf(phi), map_get_pointer(&widener->carried, phi), 0);
            map_set_pointer(states, phi, (void *)values);
        }
    for (unsigned lane = 0; (states->count || nest->chain.count) && lane < group->lanes; lane++) {
        /* A lane that is absent repeats the last one's loads. */
        LLVMValueRef present =
            emit_intrinsic(builder, "llvm.umin", word_type,
                           VALUES(word(lane), LLVMBuildSub(builder, group->count, word(1), "")));
        struct value_map known = {0};
        FOR_PHIS (phi, nest->shape.header) {
            LLVMValueRef *values = map_get_pointer(states, phi);
            if (map_get(&nest->phis, phi) != PHI_SERIAL)
                map_set_pointer(&known, phi, values ? values[lane] : group_scalar(group, phi, present));
        }
        FOR_LIST (step, nest->chain) {
            if (ir_opcode(*step) == LLVMBr) {
                LLVMValueRef test = LLVMGetCondition(*step);
                test = LLVMBuildFreeze(
                    builder, map_get_pointer(&known, test) ? map_get_pointer(&known, test) : test, "");
                mask_give_up_if(group, nest_takes(nest, *step, 0) ? LLVMBuildNot(builder, test, "") : test);
                continue;
            }
            LLVMValueRef copy = group_copy(group, *step, NULL);
            for (int i = 0; i < LLVMGetNumOperands(copy); i++)
                if (map_get_pointer(&known, LLVMGetOperand(copy, i)))
                    LLVMSetOperand(copy, i, map_get_pointer(&known, LLVMGetOperand(copy, i)));
            map_set_pointer(&known, *step, copy);
        }
        FOR_PHIS (phi, nest->shape.header) {
            LLVMValueRef *values = map_get_pointer(states, phi), next = phi_from(phi, nest->shape.latch);
            if (values)
                values[lane + 1] = map_get_pointer(&known, next) ? map_get_pointer(&known, next) : next;
        }
        map_clear(&known);
    }
    FOR_PHIS (phi, nest->shape.header)
        if (map_get_pointer(states, phi))
            group_define(group, phi, group_collect(group, map_get_pointer(states, phi)));
}

static void advance(struct widener *widener, const struct group *group, struct value_map *states,
                    LLVMValueRef finished)
{
    LLVMBuilderRef builder = widener->builder;
    FOR_PHIS (phi, widener->nest->shape.header) {
        LLVMValueRef *values = map_get_pointer(states, phi), next = values ? values[group->lanes] : NULL;
        for (unsigned lane = 1; values && finished != word(group->lanes) && lane < group->lanes; lane++)
            next =
                LLVMBuildSelect(builder, emit_equal(builder, finished, word(lane)), values[lane], next, "");
        if (values)
            emit_store(builder, next, map_get_pointer(&widener->carried, phi), 0);
        free((void *)values);
    }
    map_clear(states);
    emit_add_to(builder, widener->done, 0, finished);
}

/* `form` names its checkpoint. The first iteration on its own needs neither that nor a check. */
static void emit_group(struct widener *widener, struct group *group, enum form form)
{
    const struct nest *nest = widener->nest;
    LLVMBuilderRef builder = widener->builder;
    LLVMValueRef shared = nest->shared_loop ? head_count_shared(group) : NULL;
    if (!group->is_covered) {
        LLVMValueRef last =
            LLVMBuildAdd(builder, group->first, LLVMBuildSub(builder, group->count, word(1), ""), "");
        group->footprints = dependence_emit(builder, nest, (struct window){nest->loop, group->first, last},
                                            group->lanes, shared);
        mask_give_up_if(group, LLVMBuildNot(builder, group->footprints.apart, ""));
    }
    group->negatives = group_slot(group, mask_type(group));
    LLVMBuildStore(builder, LLVMConstNull(mask_type(group)), group->negatives);
    struct value_map states = {0};
    run_chain(widener, group, &states);
    memory_defer(group);
    head_emit(group);
    memory_flush(group);
    if (shared)
        head_emit_shared(group, shared);
    group_report_negatives(group);
    if (!group->is_covered)
        reach_emit_checkpoint(
            builder, widener->reach,
            (struct vector_code){0, loop_hint(nest->loop, HINT_ID), form,
                                 widener->is_minor || (form == FORM_NARROW && widener->has_wide)});
    LLVMValueRef finished = tail_emit(group, &widener->carried, shared);
    advance(widener, group, &states, finished);
    mask_give_up_if(group, LLVMBuildICmp(builder, LLVMIntNE, finished, group->count, ""));
    free(group->footprints.spans);
    group_forget(group);
}

static void emit_groups(struct widener *widener, struct lane_form lanes, bool is_whole, enum form form)
{
    LLVMBuilderRef builder = widener->builder;
    LLVMBasicBlockRef again = LLVMAppendBasicBlockInContext(context, widener->function, "");
    LLVMBuildBr(builder, again);
    LLVMPositionBuilderAtEnd(builder, again);
    LIST_ADD(widener->copies, (struct loop_copy){again, widener->nest->loop, false});
    struct group group = open_group(widener, lanes);
    LLVMValueRef left = LLVMBuildSub(builder, widener->total, group.first, ""), numbers[MAX_LANES];
    /* A single iteration is faster in the original. */
    LLVMValueRef runs = LLVMBuildICmp(builder, LLVMIntUGE, left, word(is_whole ? group.lanes : 2), "");
    if (form == FORM_NARROW || widener->is_minor)
        runs = LLVMBuildAnd(builder, runs,
                            LLVMBuildNot(builder, reach_emit_switch(builder, widener->reach), ""), "");
    LLVMBasicBlockRef after = emit_if(builder, runs);
    group.count = is_whole ? word(group.lanes)
                           : emit_intrinsic(builder, "llvm.umin", word_type, VALUES(left, word(group.lanes)));
    if (!is_whole) {
        LLVMTypeRef type = LLVMIntTypeInContext(context, MAX(group.mask_bits, 16));
        for (unsigned lane = 0; lane < group.lanes; lane++)
            numbers[lane] = LLVMConstInt(type, lane, false);
        struct bundle present = group_collect(&group, numbers);
        for (unsigned part = 0; part < lanes.parts; part++)
            present.parts[part] = LLVMBuildICmp(
                builder, LLVMIntSLT, present.parts[part],
                group_splat(&group, LLVMBuildTruncOrBitCast(builder, group.count, type, "")), "");
        group.present = mask_where(&group, present, true);
    }
    emit_group(widener, &group, form);
    LLVMBuildBr(builder, again);
    LLVMPositionBuilderAtEnd(builder, after);
}

static void require(struct widener *widener, LLVMValueRef condition)
{
    mask_give_up_if(&(struct group){.builder = widener->builder,
                                    .function = widener->function,
                                    .give_up = widener->give_up},
                    LLVMBuildNot(widener->builder, condition, ""));
}

static void place_scratch(struct widener *widener, unsigned lanes)
{
    const struct nest *nest = widener->nest;
    LLVMBuilderRef builder = widener->builder;
    struct group group = {.function = widener->function};
    uint64_t fixed_bytes = 0;
    for (size_t i = 0; i < nest->scratches.count; i++) {
        struct scratch_place *place = &widener->scratches[i];
        LLVMValueRef is_valid, base = nest->scratches.items[i].base;
        dependence_emit_scratch(builder, nest, i, &place->real, &is_valid);
        uint64_t bytes =
            ir_opcode(base) == LLVMAlloca && LLVMIsAConstantInt(LLVMGetOperand(base, 0))
                ? lanes * LLVMConstIntGetZExtValue(LLVMGetOperand(base, 0)) *
                      LLVMABISizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(widener->function)),
                                        LLVMGetAllocatedType(base))
                : FIXED_SCRATCH_BYTES + 1;
        if (fixed_bytes + bytes <= FIXED_SCRATCH_BYTES) {
            fixed_bytes += bytes;
            place->copies = group_slot(&group, LLVMArrayType2(byte_type, bytes));
        } else {
            LLVMValueRef size = LLVMBuildSub(builder, place->real.high, place->real.low, ""),
                         all = LLVMBuildMul(builder, size, word(lanes), "");
            require(widener,
                    LLVMBuildAnd(
                        builder, is_valid,
                        LLVMBuildICmp(builder, LLVMIntULE, size, word(MOST_SCRATCH_BYTES / lanes), ""), ""));
            require(widener, emit_stack_has_room(builder, all));
            place->copies = LLVMBuildArrayAlloca(builder, byte_type, all, "");
            widener->has_grown = true;
        }
        LLVMSetAlignment(place->copies, SCRATCH_ALIGNMENT);
    }
}

/* Runs the first iteration on the real scratch, and sees that it reads nothing there that it has not written.
 */
static void prove_scratch(struct widener *widener)
{
    const struct nest *nest = widener->nest;
    LLVMBuilderRef builder = widener->builder;
    bool is_needed = false;
    for (size_t i = 0; i < nest->scratches.count; i++) {
        const struct scratch_place *place = &widener->scratches[i];
        is_needed |= !nest->scratches.items[i].is_fresh;
        if (!nest->scratches.items[i].is_fresh)
            LLVMBuildMemSet(builder, place->copies, LLVMConstNull(byte_type),
                            LLVMBuildSub(builder, place->real.high, place->real.low, ""), 1);
    }
    if (!is_needed)
        return;
    struct group group = open_group(widener, (struct lane_form){1, 1});
    group.count = word(1);
    group.is_covered = group_slot(&group, bit_type);
    emit_store(builder, LLVMConstAllOnes(bit_type), group.is_covered, 0);
    size_t earlier = widener->copies.count;
    emit_group(widener, &group, FORM_WIDE);
    for (size_t i = earlier; i < widener->copies.count; i++)
        widener->copies.items[i].is_in_tail = true;
    require(widener, emit_load(builder, bit_type, group.is_covered, 0));
}

static LLVMValueRef emit_total(const struct widener *widener)
{
    const struct nest *nest = widener->nest;
    LLVMBuilderRef builder = widener->builder;
    LLVMValueRef total = word(INT64_MAX >> 1);
    FOR_LIST (end, nest->ends)
        total = emit_intrinsic(
            builder, "llvm.umin", word_type,
            VALUES(total, LLVMBuildFreeze(
                              builder, emit_word(builder, scev_expand(nest->flow, *end, nest->place)), "")));
    return nest->leaves_last ? total : LLVMBuildAdd(builder, total, word(1), "");
}

/* Hands the rest to the original loop, or leaves it out. This is the first change to the original's blocks.
 */
static void connect(struct widener *widener, LLVMBasicBlockRef start)
{
    const struct nest *nest = widener->nest;
    LLVMBuilderRef builder = widener->builder;
    LLVMPositionBuilderAtEnd(builder, widener->resume);
    if (widener->has_grown)
        emit_intrinsic(builder, "llvm.stackrestore", pointer_type, VALUES(widener->stack));
    struct group group = open_group(widener, (struct lane_form){1, 1});
    struct value_map nexts = {0};
    FOR_PHIS (phi, nest->shape.header) {
        LLVMValueRef slot = map_get_pointer(&widener->carried, phi);
        map_set_pointer(&nexts, phi,
                        slot ? emit_load(builder, LLVMTypeOf(phi), slot, 0)
                             : group_scalar(&group, phi, word(0)));
    }
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(nest->shape.latch);
    LLVMBasicBlockRef exit = nest->leaves_last ? NULL : LLVMGetSuccessor(branch, nest_takes(nest, branch, 0));
    if (exit) {
        LLVMBuildCondBr(builder, emit_equal(builder, group.first, widener->total), exit, nest->shape.header);
        FOR_PHIS (result, exit) {
            LLVMValueRef value = phi_from(result, nest->shape.latch), own = value;
            FOR_PHIS (phi, nest->shape.header)
                if (nest_position(nest, own) > 0 && phi_from(phi, nest->shape.latch) == own)
                    value = map_get_pointer(&nexts, phi);
            LLVMAddIncoming(result, &value, &widener->resume, 1);
        }
    } else {
        LLVMBuildBr(builder, nest->shape.header);
    }
    /* The preheader keeps its way to the original, for loops that are too short. */
    FOR_PHIS (phi, nest->shape.header)
        LLVMAddIncoming(phi, (LLVMValueRef[]){map_get_pointer(&nexts, phi)}, &widener->resume, 1);
    emit_before(builder, nest->place);
    LLVMBuildCondBr(builder, widener->is_long_enough, start, nest->shape.header);
    LLVMInstructionEraseFromParent(nest->place);
    map_clear(&nexts);
}

struct hinted_copy {
    struct loop_copy copy;
    unsigned hints[4];
    bool is_outermost;
};

/* New loops take the hints of their originals, under ids of their own. */
static void pass_hints(LLVMValueRef function, const struct hinted_copy *copies, size_t count, bool is_tile)
{
    static const char *const names[] = {HINT_ID, HINT_LINE, HINT_TRIPS, HINT_MEAN};
    struct flow *flow = flow_open(function);
    for (const struct hinted_copy *copy = copies; copy < copies + count; copy++) {
        struct loop *loop = flow_loop_of(flow, copy->copy.block);
        for (size_t i = 0; loop && i < COUNT_OF(names); i++)
            loop_set_hint(loop, names[i],
                          copy->hints[i] + (i ? 0 : COPY_IDS * (unsigned)(1 + copy - copies)));
        if (loop && (!is_tile || copy->is_outermost))
            loop_set_hint(loop, HINT_LANED, 1);
        if (loop && !is_tile)
            loop_set_hint(loop, copy->copy.is_in_tail ? HINT_COLD : HINT_VECTORIZED, 1);
    }
    flow_close(flow);
}

void widen_nest(const struct nest *nest, struct widening how, struct reach *reach)
{
    BUILDER(builder);
    struct widener widener = {.nest = nest,
                              .builder = builder,
                              .function = function_of(nest->place),
                              .reach = reach,
                              .is_minor = how.is_minor,
                              .has_wide = how.wide.parts};
    struct group none = {.function = widener.function};
    unsigned wide = how.wide.width * how.wide.parts, narrow = how.narrow.width * how.narrow.parts;
    emit_before(builder, nest->place);
    widener.total = emit_total(&widener);
    widener.is_long_enough = LLVMBuildAnd(builder, emit_no_aliases(builder),
                                          LLVMBuildICmp(builder, LLVMIntUGE, widener.total,
                                                        word(!narrow               ? wide
                                                             : how.is_narrow_whole ? narrow
                                                                                   : 2),
                                                        ""),
                                          "");
    widener.resume = emit_block(builder, widener.function);
    widener.give_up = emit_block(builder, widener.function);
    /* A way out that the program takes is no failure. */
    if (!nest->bails.count)
        emit_count(builder, offsetof(struct tally, strays));
    LLVMBuildBr(builder, widener.resume);

    LLVMBasicBlockRef start = emit_block(builder, widener.function);
    widener.stack = emit_intrinsic(builder, "llvm.stacksave", pointer_type, NULL, 0);
    emit_store(builder, word(0), widener.done = group_slot(&none, word_type), 0);
    FOR_PHIS (phi, nest->shape.header)
        if (map_get(&nest->phis, phi) != PHI_INDUCTION) {
            map_set_pointer(&widener.carried, phi, group_slot(&none, LLVMTypeOf(phi)));
            emit_store(builder, phi_from(phi, nest->shape.preheader), map_get_pointer(&widener.carried, phi),
                       0);
        }
    exits_require_readable(builder, nest, widener.give_up);
    place_scratch(&widener, MAX(wide, narrow));
    prove_scratch(&widener);
    if (wide)
        emit_groups(&widener, how.wide, true, how.is_tile ? FORM_TILE : FORM_WIDE);
    if (narrow)
        emit_groups(&widener, how.narrow, how.is_narrow_whole, FORM_NARROW);
    LLVMBuildBr(builder, widener.resume);

    struct hinted_copy *copies = allocate(widener.copies.count, sizeof *copies);
    for (size_t i = 0; i < widener.copies.count; i++) {
        struct loop *loop = widener.copies.items[i].original;
        copies[i] = (struct hinted_copy){widener.copies.items[i],
                                         {loop_hint(loop, HINT_ID), loop_hint(loop, HINT_LINE),
                                          loop_hint(loop, HINT_TRIPS), loop_hint(loop, HINT_MEAN)},
                                         loop == nest->loop};
    }
    connect(&widener, start);
    pass_hints(widener.function, copies, widener.copies.count, how.is_tile);
    free(copies);
    free(widener.copies.items);
    map_clear(&widener.carried);
}
