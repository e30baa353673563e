/* The control flow of the lanes. Where they agree, it is the original's. Where they may part, the blocks
   follow one another in the nest's order, and each runs for the lanes that have come to it. */
#include "specializer/passes/lanes/group.h"
#include "specializer/passes/lanes/spread.h"
#include "specializer/passes/prepare/floats.h"

enum { CHEAP_BLOCK = 16 }; /* instructions that cost less to run for no lane than to skip */

struct stop {
    LLVMBasicBlockRef check, body; /* the first decides whether the second runs */
    LLVMValueRef is_due;           /* a slot, like the next */
    struct bundle mask;
};

struct head {
    struct group *group;
    const struct nest *nest;
    LLVMBuilderRef builder;
    struct stop *stops;        /* in the nest's order */
    size_t count;              /* that the head has */
    struct value_map arrivals; /* by phi: a struct bundle of slots */
    LLVMBasicBlockRef end;     /* reached from the last block, or on a way round a sparse tail */
};

static size_t index_of(const struct head *head, LLVMBasicBlockRef block)
{
    size_t index = 0;
    while (head->nest->order.items[index] != block)
        index++;
    return index;
}

static struct loop *loop_of(const struct head *head, LLVMBasicBlockRef block)
{
    return flow_loop_of(head->nest->flow, block);
}

static bool is_parted(const struct head *head, LLVMBasicBlockRef block)
{
    return map_get(&head->nest->parted, block) != 0;
}

static LLVMBasicBlockRef check_after(const struct head *head, LLVMBasicBlockRef block)
{
    size_t next = index_of(head, block) + 1;
    return next < head->count ? head->stops[next].check : head->end;
}

/* Where control goes on that has not jumped. */
static LLVMBasicBlockRef successor_in_order(const struct head *head, LLVMBasicBlockRef block)
{
    struct loop_shape loop = loop_shape(loop_of(head, block));
    return block == loop.latch && loop_of(head, block) != head->nest->loop
               ? head->stops[index_of(head, loop.header)].check
               : check_after(head, block);
}

static bool is_linear(const struct nest *nest, LLVMValueRef phi)
{
    return spread_of_value(nest, phi, LLVMGetInstructionParent(phi), &(const struct scev *){NULL}) ==
           SPREAD_LINEAR;
}

static struct bundle *arrivals_of(struct head *head, LLVMValueRef phi)
{
    struct bundle *slots = map_get_pointer(&head->arrivals, phi);
    if (slots)
        return slots;
    map_set_pointer(&head->arrivals, phi, slots = allocate(1, sizeof *slots));
    bool varies = nest_varies(head->nest, phi);
    for (unsigned part = 0; part < (varies ? head->group->form.parts : 1); part++)
        slots->parts[part] =
            group_slot(head->group, varies ? group_type(head->group, LLVMTypeOf(phi)) : LLVMTypeOf(phi));
    return slots;
}

/* Hands the target its phis' values. With `lanes`, those of other lanes stay. */
static void pass_values(struct head *head, LLVMBasicBlockRef from, LLVMBasicBlockRef to,
                        const struct bundle *lanes)
{
    struct group *group = head->group;
    FOR_PHIS (phi, to) {
        if (is_linear(head->nest, phi))
            continue;
        const struct bundle *slots = arrivals_of(head, phi);
        bool varies = nest_varies(head->nest, phi);
        struct bundle value = varies ? group_wide(group, phi_from(phi, from))
                                     : (struct bundle){{group_uniform(group, phi_from(phi, from))}};
        struct bundle old = lanes && varies ? group_load(group, slots) : (struct bundle){0};
        for (unsigned part = 0; part < MAX_PARTS && slots->parts[part]; part++)
            LLVMBuildStore(head->builder,
                           old.parts[0] ? LLVMBuildSelect(head->builder, mask_bits(group, lanes->parts[part]),
                                                          value.parts[part], old.parts[part], "")
                                        : value.parts[part],
                           slots->parts[part]);
    }
    struct loop *loop = loop_of(head, to);
    if (loop_shape(loop).header == to && loop_holds(loop, from))
        emit_add_to(head->builder, group_counter(group, loop), 0, word(1));
    else if (loop_shape(loop).header == to)
        emit_store(head->builder, word(0), group_counter(group, loop), 0);
}

/* Sends these lanes to a block. `is_all`: no other lane can be on its way there. */
static void arrive(struct head *head, LLVMBasicBlockRef to, struct bundle lanes, bool is_all)
{
    struct group *group = head->group;
    const struct stop *stop = &head->stops[index_of(head, to)];
    if (index_of(head, to) >= head->count)
        return;
    pass_values(head, group->block, to, is_all || loop_shape(loop_of(head, to)).header == to ? NULL : &lanes);
    LLVMBuildStore(head->builder, LLVMConstAllOnes(bit_type), stop->is_due);
    struct bundle earlier = group_load(group, &stop->mask);
    for (unsigned part = 0; part < MAX_PARTS && stop->mask.parts[part]; part++)
        LLVMBuildStore(head->builder, LLVMBuildOr(head->builder, earlier.parts[part], lanes.parts[part], ""),
                       stop->mask.parts[part]);
}

static void go_all(struct head *head, LLVMBasicBlockRef to)
{
    LLVMBasicBlockRef from = head->group->block;
    struct loop *loop = loop_of(head, from);
    bool leaves_parted = !loop_holds(loop, to) && is_parted(head, loop_shape(loop).preheader),
         jumps = !is_parted(head, from);
    arrive(head, to, mask_current(head->group), jumps && !leaves_parted);
    LLVMBuildBr(head->builder, !jumps                             ? successor_in_order(head, from)
                               : leaves_parted                    ? check_after(head, loop_shape(loop).latch)
                               : index_of(head, to) < head->count ? head->stops[index_of(head, to)].body
                                                                  : head->end);
}

/* While no lane takes a detour, none needs a mask, and no values have to be blended. */
static void pass_by(struct head *head, struct bundle strays, LLVMBasicBlockRef to)
{
    LLVMValueRef is_clear = LLVMBuildNot(head->builder, mask_any(head->group, strays), "");
    LLVMBasicBlockRef from = LLVMGetInsertBlock(head->builder), apart = emit_if(head->builder, is_clear);
    set_likely(LLVMGetBasicBlockTerminator(from));
    go_all(head, to);
    LLVMPositionBuilderAtEnd(head->builder, apart);
}

static void emit_branch(struct head *head, LLVMValueRef branch)
{
    struct group *group = head->group;
    const struct nest *nest = head->nest;
    LLVMValueRef choice = nest_choice(nest, group->block);
    unsigned kept = !nest_takes(nest, branch, 0);
    if (map_get(&nest->bails, branch) == BAIL_LATE) {
        LLVMValueRef condition = LLVMGetCondition(branch),
                     agreed = nest_varies(nest, condition) ? NULL : group_uniform(group, condition);
        mask_give_up_if(group, !agreed
                                   ? mask_any(group, mask_where(group, group_wide(group, condition), kept))
                               : kept ? agreed
                                      : LLVMBuildNot(head->builder, agreed, ""));
    }
    if (!choice) {
        go_all(head, LLVMGetSuccessor(branch, kept));
    } else if (nest_varies(nest, choice)) {
        struct bundle conditions = group_wide(group, choice);
        for (unsigned way = 0; way < 2; way++)
            if (nest_is_detour(nest, branch, way))
                pass_by(head, mask_where(group, conditions, !way), LLVMGetSuccessor(branch, !way));
        /* A back edge comes last, since it advances the loop's counter. */
        unsigned back = LLVMGetSuccessor(branch, 1) == loop_shape(loop_of(head, group->block)).header;
        for (unsigned way = !back, left = 2; left--; way = !way)
            arrive(head, LLVMGetSuccessor(branch, way), mask_where(group, conditions, !way), false);
        LLVMBuildBr(head->builder, successor_in_order(head, group->block));
    } else {
        LLVMBasicBlockRef ways[2];
        for (unsigned way = 0; way < 2; way++)
            ways[way] = LLVMAppendBasicBlockInContext(context, group->function, "");
        LLVMValueRef copy = LLVMBuildCondBr(head->builder, group_uniform(group, choice), ways[0], ways[1]);
        LLVMSetMetadata(copy, metadata_kind("prof"), LLVMGetMetadata(branch, metadata_kind("prof")));
        for (unsigned way = 0; way < 2; way++) {
            LLVMPositionBuilderAtEnd(head->builder, ways[way]);
            go_all(head, LLVMGetSuccessor(branch, way));
        }
    }
}

/* With no lane on, a uniform load or division might fault, and a uniform branch go astray. */
static bool needs_a_lane(const struct head *head, LLVMBasicBlockRef block)
{
    size_t size = 0;
    bool needs = loop_shape(loop_of(head, block)).header == block;
    FOR_INSTRUCTIONS (instruction, block) {
        const struct lane_access *access =
            is_plain_access(instruction)
                ? memory_access(head->nest, instruction, ir_opcode(instruction) == LLVMStore)
                : NULL;
        if (access)
            needs |= access->writes || access->spread == SPREAD_UNIFORM || !access->is_bounded;
        else if (!nest_varies(head->nest, instruction) && ir_opcode(instruction) != LLVMPHI)
            needs |= ir_opcode(instruction) == LLVMBr ? LLVMIsConditional(instruction)
                                                      : !bridge_is_speculatable(instruction);
        needs |= ++size > CHEAP_BLOCK || LLVMIsAMemIntrinsic(instruction) ||
                 floats_raise_easily(instruction) || nest_is_root(instruction) ||
                 floats_product_of(instruction);
    }
    return needs;
}

static void emit_check(struct head *head, size_t index)
{
    LLVMBasicBlockRef block = head->nest->order.items[index];
    const struct stop *stop = &head->stops[index];
    struct loop_shape loop = loop_shape(loop_of(head, block));
    LLVMPositionBuilderAtEnd(head->builder, stop->check);
    LLVMValueRef runs = LLVMBuildLoad2(head->builder, bit_type, stop->is_due, "");
    if (stop->mask.parts[0] && needs_a_lane(head, block))
        runs = LLVMBuildAnd(head->builder, runs, mask_any(head->group, group_load(head->group, &stop->mask)),
                            "");
    LLVMBuildCondBr(head->builder, runs, stop->body,
                    loop.header == block ? check_after(head, loop.latch) : successor_in_order(head, block));
}

/* Nobody is on the way to a loop's blocks when an iteration begins. */
static void begin_iteration(struct head *head, struct loop *loop)
{
    struct group *group = head->group;
    for (size_t i = 0; i < head->count; i++) {
        LLVMBasicBlockRef block = head->nest->order.items[i];
        struct loop_shape own = loop_shape(loop_of(head, block));
        if (loop_of(head, block) != loop && (own.header != block || own.parent != loop))
            continue;
        LLVMBuildStore(head->builder, LLVMConstNull(bit_type), head->stops[i].is_due);
        for (unsigned part = 0; part < MAX_PARTS && head->stops[i].mask.parts[part]; part++)
            LLVMBuildStore(head->builder, LLVMConstNull(mask_type(group)), head->stops[i].mask.parts[part]);
        /* Lanes that never arrive hold zeros. */
        FOR_PHIS (phi, block)
            for (unsigned part = 0;
                 own.header != block && part < MAX_PARTS && arrivals_of(head, phi)->parts[part]; part++)
                LLVMBuildStore(head->builder,
                               LLVMConstNull(LLVMGetAllocatedType(arrivals_of(head, phi)->parts[part])),
                               arrivals_of(head, phi)->parts[part]);
    }
    if (loop == head->nest->loop)
        return;
    LLVMValueRef anchor = LLVMBuildFreeze(head->builder, word(0), "");
    map_set_pointer(&group->anchors, loop, anchor);
    LIST_ADD(*group->copies, (struct loop_copy){LLVMGetInstructionParent(anchor), loop, false});
}

/* Up to the block's branch, or to the tail. */
static void emit_instructions(struct head *head, LLVMBasicBlockRef block, LLVMValueRef end)
{
    struct group *group = head->group;
    group->block = block;
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction != end;
         instruction = LLVMGetNextInstruction(instruction)) {
        if (is_plain_access(instruction) || LLVMIsAMemIntrinsic(instruction))
            memory_emit(group, instruction);
        else if (ir_opcode(instruction) != LLVMPHI)
            group_compute(group, instruction);
        else if (block != head->nest->shape.header && !is_linear(head->nest, instruction))
            group_define(group, instruction, group_load(group, arrivals_of(head, instruction)));
    }
}

/* The fewest times that any lane takes the back edge. */
static LLVMValueRef emit_fewest(struct group *group, const struct scev *backedges)
{
    LLVMValueRef fewest = NULL;
    for (unsigned lane = 0; lane < group->lanes; lane++) {
        LLVMValueRef own = emit_word(group->builder, group_evaluate(group, backedges, word(lane)));
        fewest = fewest ? emit_intrinsic(group->builder, "llvm.umin", word_type, VALUES(fewest, own)) : own;
    }
    return fewest;
}

/* Runs a loop of one block for all lanes at once, with no test of its exit. Its phis then hold the next
 * iteration's values. */
static void emit_together(struct head *head, struct loop *loop, LLVMValueRef iterations)
{
    struct group *group = head->group;
    LLVMBuilderRef builder = head->builder;
    LLVMBasicBlockRef block = loop_shape(loop).header,
                      again = LLVMAppendBasicBlockInContext(context, group->function, "");
    LLVMBuildBr(builder, again);
    LLVMPositionBuilderAtEnd(builder, again);
    LLVMValueRef done = emit_load(builder, word_type, group_counter(group, loop), 0);
    LLVMBasicBlockRef after = emit_if(builder, LLVMBuildICmp(builder, LLVMIntULT, done, iterations, ""));
    LIST_ADD(*group->copies, (struct loop_copy){again, loop, false});
    group->mask = (struct bundle){0};
    emit_instructions(head, block, LLVMGetBasicBlockTerminator(block));
    pass_values(head, block, block, NULL);
    LLVMBuildBr(builder, again);
    LLVMPositionBuilderAtEnd(builder, after);
}

/* Where lanes leave a loop at different times, they need no mask until the first does. */
static void emit_head_start(struct head *head, LLVMBasicBlockRef preheader)
{
    struct group *group = head->group;
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(preheader);
    LLVMBasicBlockRef header = LLVMGetSuccessor(branch, 0);
    struct loop *loop = loop_of(head, header);
    const struct scev *backedges =
        loop != loop_of(head, preheader) && loop_shape(loop).block_count == 1 && is_parted(head, header)
            ? scev_exact_backedges(head->nest->flow, loop)
            : NULL;
    if (!backedges || scev_shape(head->nest->flow, backedges).bits > 64 ||
        !spread_can_evaluate(head->nest, backedges, preheader)) {
        emit_branch(head, branch);
        return;
    }
    struct bundle lanes = mask_current(group);
    arrive(head, header, lanes, true);
    LLVMValueRef fewest = emit_fewest(group, backedges);
    emit_together(head, loop, LLVMBuildSelect(head->builder, mask_all(group, lanes), fewest, word(0), ""));
    LLVMBuildBr(head->builder, head->stops[index_of(head, header)].check);
}

static void emit_stop(struct head *head, size_t index)
{
    struct group *group = head->group;
    const struct nest *nest = head->nest;
    LLVMBasicBlockRef block = nest->order.items[index];
    const struct stop *stop = &head->stops[index];
    LLVMPositionBuilderAtEnd(head->builder, stop->body);
    group->mask = stop->mask.parts[0] ? group_load(group, &stop->mask) : group->present;
    if (loop_shape(loop_of(head, block)).header == block)
        begin_iteration(head, loop_of(head, block));
    bool is_last = index + 1 == head->count;
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    emit_instructions(head, block, is_last ? nest->tail : branch);
    if (!is_last && LLVMIsConditional(branch))
        emit_branch(head, branch);
    else if (!is_last)
        emit_head_start(head, block);
}

static void close_head(struct head *head)
{
    for (size_t i = 0; i < head->arrivals.capacity; i++)
        free(head->arrivals.entries[i].pointer);
    map_clear(&head->arrivals);
    free(head->stops);
}

static void meet_before_tail(const struct head *head)
{
    struct group *group = head->group;
    const struct stop *last = &head->stops[head->count - 1];
    LLVMBuildBr(head->builder, head->end);
    LLVMPositionBuilderAtEnd(head->builder, head->end);
    group->block = head->nest->shape.header;
    group->mask = group->present;
    struct bundle due = {0};
    for (unsigned part = 0; part < group->form.parts; part++)
        due.parts[part] = group_splat(group, LLVMBuildLoad2(head->builder, bit_type, last->is_due, ""));
    group->in_tail = last->mask.parts[0] ? group_load(group, &last->mask) : mask_where(group, due, true);
}

void head_emit(struct group *group)
{
    const struct nest *nest = group->nest;
    struct head head = {group, nest, group->builder, allocate(nest->order.count, sizeof *head.stops), 0,
                        {0},   NULL};
    head.count = index_of(&head, LLVMGetInstructionParent(nest->tail)) + 1;
    for (size_t i = 0; i < head.count; i++) {
        struct stop *stop = &head.stops[i];
        stop->check = LLVMAppendBasicBlockInContext(context, group->function, "");
        stop->body = LLVMAppendBasicBlockInContext(context, group->function, "");
        stop->is_due = group_slot(group, bit_type);
        for (unsigned part = 0; map_get(&nest->masked, nest->order.items[i]) != 0 && part < group->form.parts;
             part++)
            stop->mask.parts[part] = group_slot(group, mask_type(group));
    }
    LLVMBuildBr(head.builder, head.stops->body);
    head.end = LLVMAppendBasicBlockInContext(context, group->function, "");
    for (size_t i = 0; i < head.count; i++) {
        emit_check(&head, i);
        emit_stop(&head, i);
    }
    if (nest_has_sparse_tail(nest)) {
        meet_before_tail(&head);
    } else {
        BUILDER(builder);
        LLVMPositionBuilderAtEnd(builder, head.end);
        LLVMBuildUnreachable(builder);
    }
    close_head(&head);
}

LLVMValueRef head_count_shared(struct group *group)
{
    const struct nest *nest = group->nest;
    LLVMValueRef fewest = emit_fewest(group, scev_exact_backedges(nest->flow, nest->shared_loop));
    return group->present.parts[0]
               ? LLVMBuildSelect(group->builder, mask_all(group, group->present), fewest, word(0), "")
               : fewest;
}

LLVMValueRef head_emit_shared(struct group *group, LLVMValueRef iterations)
{
    const struct nest *nest = group->nest;
    struct head head = {.group = group, .nest = nest, .builder = group->builder};
    struct loop_shape loop = loop_shape(nest->shared_loop);
    LLVMBasicBlockRef fork = group->block;
    LLVMValueRef choice = nest_choice(nest, fork);
    if (choice) {
        bool way = LLVMGetSuccessor(nest->tail, 0) == loop.preheader ||
                   LLVMGetSuccessor(nest->tail, 0) == loop.header;
        iterations =
            LLVMBuildSelect(head.builder, mask_all(group, mask_where(group, group_wide(group, choice), way)),
                            iterations, word(0), "");
    }
    if (loop.preheader != fork)
        emit_instructions(&head, loop.preheader, LLVMGetBasicBlockTerminator(loop.preheader));
    pass_values(&head, loop.preheader, loop.header, NULL);
    emit_together(&head, nest->shared_loop, iterations);
    FOR_PHIS (phi, loop.header)
        if (!is_linear(nest, phi))
            group_define(group, phi, group_load(group, arrivals_of(&head, phi)));
    close_head(&head);
    return iterations;
}
