/* The rest of the body, which runs for one lane after another as the original has it. */
#include "specializer/passes/lanes/carried.h"
#include "specializer/passes/lanes/group.h"

struct tail {
    struct group *group;
    const struct nest *nest;
    struct value_map copies;     /* by instruction and block */
    struct value_map ends;       /* by block: the new block that has its branch */
    LLVMValueRef has_trespassed; /* a slot */
    bool shares, may_trespass;
};

static LLVMValueRef translate(struct tail *tail, LLVMValueRef value)
{
    LLVMValueRef copy = map_get_pointer(&tail->copies, value);
    return copy                                   ? copy
           : nest_position(tail->nest, value) > 0 ? group_scalar(tail->group, value, tail->group->lane)
                                                  : value;
}

static void copy_instruction(struct tail *tail, LLVMValueRef instruction)
{
    struct group *group = tail->group;
    LLVMBuilderRef builder = group->builder;
    if (ir_opcode(instruction) == LLVMPHI || ir_opcode(instruction) == LLVMAlloca) {
        map_set_pointer(&tail->copies, instruction,
                        ir_opcode(instruction) == LLVMPHI ? LLVMBuildPhi(builder, LLVMTypeOf(instruction), "")
                                                          : LLVMConstNull(pointer_type));
        return;
    }
    LLVMValueRef *operands = allocate(LLVMGetNumOperands(instruction), sizeof *operands);
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
        operands[i] = translate(tail, LLVMGetOperand(instruction, i));
    bool writes = ir_opcode(instruction) == LLVMStore;
    const struct lane_access *access =
        is_plain_access(instruction) ? memory_access(tail->nest, instruction, writes) : NULL;
    LLVMValueRef trespasses =
        access ? memory_trespasses(group, access, operands[writes], access->size) : NULL;
    tail->may_trespass |= trespasses != NULL;
    if (trespasses)
        emit_store(
            builder,
            LLVMBuildOr(builder, emit_load(builder, bit_type, tail->has_trespassed, 0), trespasses, ""),
            tail->has_trespassed, 0);
    if (access)
        operands[writes] = memory_address(group, access, operands[writes], group->lane);
    LLVMValueRef copy = group_copy(group, instruction, operands);
    if (access && access->scratches) {
        LLVMSetMetadata(copy, metadata_kind("tbaa"), NULL);
        LLVMSetAlignment(copy, 1);
    }
    map_set_pointer(&tail->copies, instruction, copy);
    free((void *)operands);
}

static void copy_branch(struct tail *tail, LLVMBasicBlockRef block)
{
    LLVMBuilderRef builder = tail->group->builder;
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block), choice = nest_choice(tail->nest, block);
    LLVMBasicBlockRef first =
        map_get_pointer(&tail->copies, LLVMGetSuccessor(branch, !nest_takes(tail->nest, branch, 0)));
    LLVMValueRef copy = choice ? LLVMBuildCondBr(builder, translate(tail, choice), first,
                                                 map_get_pointer(&tail->copies, LLVMGetSuccessor(branch, 1)))
                               : LLVMBuildBr(builder, first);
    if (choice)
        LLVMSetMetadata(copy, metadata_kind("prof"), LLVMGetMetadata(branch, metadata_kind("prof")));
}

static void complete_phis(struct tail *tail, LLVMBasicBlockRef block)
{
    struct group *group = tail->group;
    struct loop *shared = tail->shares ? tail->nest->shared_loop : NULL;
    FOR_PHIS (phi, block)
        for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
            LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, i), end = map_get_pointer(&tail->ends, from);
            LLVMValueRef branch = LLVMGetBasicBlockTerminator(from);
            if (!end || (!nest_choice(tail->nest, from) &&
                         LLVMGetSuccessor(branch, !nest_takes(tail->nest, branch, 0)) != block))
                continue;
            emit_before(group->builder, LLVMGetBasicBlockTerminator(end));
            /* The shared loop goes on from where the lanes have left it. */
            bool resumes = shared && block == loop_shape(shared).header && from != block;
            LLVMValueRef value = resumes ? group_scalar(group, phi, group->lane)
                                         : translate(tail, LLVMGetIncomingValue(phi, i));
            LLVMAddIncoming(map_get_pointer(&tail->copies, phi), &value, &end, 1);
        }
}

static void copy_body(struct tail *tail)
{
    const struct nest *nest = tail->nest;
    struct group *group = tail->group;
    const LLVMBasicBlockRef *first = nest->order.items, *end = nest->order.items + nest->order.count;
    while (*first != LLVMGetInstructionParent(nest->tail))
        first++;
    for (const LLVMBasicBlockRef *block = first + 1; block < end; block++)
        map_set_pointer(&tail->copies, *block, LLVMAppendBasicBlockInContext(context, group->function, ""));
    for (const LLVMBasicBlockRef *block = first; block < end; block++) {
        if (block != first)
            LLVMPositionBuilderAtEnd(group->builder, map_get_pointer(&tail->copies, *block));
        struct loop *loop = flow_loop_of(nest->flow, *block);
        if (loop != nest->loop && loop_shape(loop).header == *block)
            LIST_ADD(*group->copies, (struct loop_copy){LLVMGetInsertBlock(group->builder), loop, true});
        FOR_INSTRUCTIONS (instruction, *block)
            if (!nest_in_head(nest, instruction) && ir_opcode(instruction) != LLVMBr &&
                !nest_ignores(instruction))
                copy_instruction(tail, instruction);
        if (block + 1 < end) {
            copy_branch(tail, *block);
            map_set_pointer(&tail->ends, *block, LLVMGetInsertBlock(group->builder));
        }
    }
    LLVMBasicBlockRef last = LLVMGetInsertBlock(group->builder);
    for (const LLVMBasicBlockRef *block = first + 1; block < end; block++)
        complete_phis(tail, *block);
    LLVMPositionBuilderAtEnd(group->builder, last);
}

static LLVMValueRef emit_differs(const struct group *group, LLVMValueRef one, LLVMValueRef other)
{
    LLVMTypeRef element = LLVMGetElementType(LLVMTypeOf(one));
    LLVMTypeRef bits = LLVMGetTypeKind(element) == LLVMFloatTypeKind    ? int_type
                       : LLVMGetTypeKind(element) == LLVMDoubleTypeKind ? word_type
                                                                        : element;
    return LLVMBuildICmp(group->builder, LLVMIntNE,
                         LLVMBuildBitCast(group->builder, one, group_type(group, bits), ""),
                         LLVMBuildBitCast(group->builder, other, group_type(group, bits), ""), "");
}

/* Runs the tail in lanes, each on the values that the group began with. Whether any would change one. */
static LLVMValueRef emit_would_change(struct group *group, const struct value_map *carried)
{
    const struct nest *nest = group->nest;
    LLVMBuilderRef builder = group->builder;
    FOR_PHIS (phi, nest->shape.header) {
        struct bundle same = {0};
        for (unsigned part = 0; map_get(&nest->phis, phi) == PHI_SERIAL && part < group->form.parts; part++)
            same.parts[part] =
                group_splat(group, emit_load(builder, LLVMTypeOf(phi), map_get_pointer(carried, phi), 0));
        if (same.parts[0])
            group_define(group, phi, same);
    }
    for (LLVMValueRef step = nest->tail; ir_opcode(step) != LLVMBr; step = LLVMGetNextInstruction(step))
        group_compute(group, step);
    LLVMValueRef changes = LLVMConstNull(bit_type);
    FOR_PHIS (phi, nest->shape.header) {
        if (map_get(&nest->phis, phi) != PHI_SERIAL)
            continue;
        LLVMValueRef next = phi_from(phi, nest->shape.latch);
        bool is_choice = ir_opcode(next) == LLVMSelect &&
                         (LLVMGetOperand(next, 1) == phi || LLVMGetOperand(next, 2) == phi);
        struct bundle tests = group_wide(group, is_choice ? LLVMGetOperand(next, 0) : next),
                      old = group_wide(group, phi);
        for (unsigned part = 0; !is_choice && part < group->form.parts; part++)
            tests.parts[part] = emit_differs(group, tests.parts[part], old.parts[part]);
        /* An old value may make a later lane poison, which must not hide an earlier lane's change. */
        for (unsigned part = 0; part < group->form.parts; part++)
            tests.parts[part] = LLVMBuildFreeze(builder, tests.parts[part], "");
        struct bundle changed = mask_where(group, tests, !is_choice || LLVMGetOperand(next, 2) == phi);
        changes = LLVMBuildOr(builder, changes, mask_any(group, changed), "");
    }
    return changes;
}

LLVMValueRef tail_emit(struct group *group, const struct value_map *carried, bool shares)
{
    const struct nest *nest = group->nest;
    LLVMBuilderRef builder = group->builder;
    bool carries = false;
    FOR_PHIS (phi, nest->shape.header)
        carries |= map_get(&nest->phis, phi) == PHI_SERIAL;
    if (!carries && nest->tail == LLVMGetBasicBlockTerminator(nest->shape.latch))
        return group->count;

    struct tail tail = {group, nest, {0}, {0}, group_slot(group, bit_type), shares, false};
    /* The lanes that have yet to run a sparse tail, as bits. */
    LLVMValueRef due = group->in_tail.parts[0] ? mask_as_number(group, group->in_tail) : NULL;
    LLVMValueRef done = group_slot(group, word_type),
                 waiting = due ? group_slot(group, LLVMTypeOf(due)) : NULL;
    LLVMBasicBlockRef again = LLVMAppendBasicBlockInContext(context, group->function, "");
    emit_store(builder, LLVMConstNull(bit_type), tail.has_trespassed, 0);
    emit_store(builder, word(0), done, 0);
    LLVMBasicBlockRef after = emit_if(builder, due ? LLVMBuildIsNotNull(builder, due, "")
                                               : group->form.width > 1 && carried_are_picked(nest)
                                                   ? emit_would_change(group, carried)
                                                   : LLVMConstAllOnes(bit_type));
    if (due)
        emit_store(builder, due, waiting, 0);
    map_set_pointer(&group->anchors, group, LLVMBuildBr(builder, again));
    LLVMPositionBuilderAtEnd(builder, again);
    LIST_ADD(*group->copies, (struct loop_copy){again, nest->loop, true});
    if (due) {
        due = emit_load(builder, LLVMTypeOf(due), waiting, 0);
        LLVMValueRef next =
            emit_intrinsic(builder, "llvm.cttz", LLVMTypeOf(due), VALUES(due, LLVMConstAllOnes(bit_type)));
        emit_store(builder, LLVMBuildTruncOrBitCast(builder, next, word_type, ""), done, 0);
        due =
            LLVMBuildAnd(builder, due, LLVMBuildAdd(builder, due, LLVMConstAllOnes(LLVMTypeOf(due)), ""), "");
        emit_store(builder, due, waiting, 0);
    }
    group->lane = emit_load(builder, word_type, done, 0);
    FOR_PHIS (phi, nest->shape.header)
        if (map_get(&nest->phis, phi) == PHI_SERIAL)
            map_set_pointer(&tail.copies, phi,
                            emit_load(builder, LLVMTypeOf(phi), map_get_pointer(carried, phi), 0));
    copy_body(&tail);
    FOR_PHIS (phi, nest->shape.header)
        if (map_get(&nest->phis, phi) == PHI_SERIAL)
            emit_store(builder, translate(&tail, phi_from(phi, nest->shape.latch)),
                       map_get_pointer(carried, phi), 0);
    /* After a store to what a later lane has read, that lane has to begin again. */
    LLVMValueRef finished = emit_add_to(builder, done, 0, word(1));
    LLVMValueRef goes_on = due ? LLVMBuildIsNotNull(builder, due, "")
                               : LLVMBuildICmp(builder, LLVMIntULT, finished, group->count, "");
    LLVMBuildCondBr(
        builder,
        LLVMBuildAnd(builder, goes_on,
                     LLVMBuildNot(builder, emit_load(builder, bit_type, tail.has_trespassed, 0), ""), ""),
        again, after);
    LLVMPositionBuilderAtEnd(builder, after);
    group->lane = NULL;
    map_clear(&tail.copies);
    map_clear(&tail.ends);
    return tail.may_trespass ? LLVMBuildSelect(builder, emit_load(builder, bit_type, tail.has_trespassed, 0),
                                               emit_load(builder, word_type, done, 0), group->count, "")
                             : group->count;
}
