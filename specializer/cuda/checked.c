#include "specializer/cuda/checked.h"

#include "common/ir/value_map.h"
#include "common/protocol/cuda_format.h"
#include "specializer/cuda/lift.h"
#include "targets/nvptx/gpu.h"

typedef LIST(LLVMValueRef) value_list;

struct checker {
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMBasicBlockRef stray;
    value_list objects; /* what the kernel has for itself: local, shared and constant variables */
};

static LLVMValueRef call_helper(struct checker *checker, const char *name, LLVMValueRef *arguments,
                                unsigned count)
{
    LLVMValueRef helper = LLVMGetNamedFunction(checker->module, name);
    return LLVMBuildCall2(checker->builder, LLVMGlobalGetValueType(helper), helper, arguments, count, "");
}

static void require(struct checker *checker, LLVMValueRef condition, LLVMValueRef before)
{
    LLVMBasicBlockRef block = LLVMGetInstructionParent(before), rest = bridge_split_block(before);
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(block));
    LLVMPositionBuilderAtEnd(checker->builder, block);
    LLVMBuildCondBr(checker->builder, condition, rest, checker->stray);
}

static LLVMValueRef emit_generic(LLVMBuilderRef builder, LLVMValueRef pointer)
{
    return LLVMBuildPtrToInt(builder, LLVMBuildPointerCast(builder, pointer, pointer_type, ""), word_type,
                             "");
}

/* 0 for anything but an object of a fixed size. */
static uint64_t object_size(LLVMModuleRef module, LLVMValueRef object)
{
    if (LLVMIsAAllocaInst(object) && LLVMIsAConstantInt(LLVMGetOperand(object, 0)))
        return size_of(module, LLVMGetAllocatedType(object)) *
               LLVMConstIntGetZExtValue(LLVMGetOperand(object, 0));
    LLVMTypeRef type = LLVMIsAGlobalVariable(object) && !LLVMIsDeclaration(object)
                           ? LLVMGlobalGetValueType(object)
                           : passed_type(object);
    return type ? size_of(module, type) : 0;
}

static bool is_object(LLVMModuleRef module, LLVMValueRef value)
{
    return object_size(module, value) ||
           (LLVMIsAGlobalVariable(value) && LLVMGetPointerAddressSpace(LLVMTypeOf(value)) == SPACE_SHARED);
}

static LLVMValueRef emit_is_in_object(struct checker *checker, LLVMValueRef object, LLVMValueRef address,
                                      LLVMValueRef size)
{
    LLVMBuilderRef builder = checker->builder;
    LLVMValueRef room = word(object_size(checker->module, object));
    if (LLVMIsNull(room))
        room = emit_word(builder,
                         emit_intrinsic(builder, "llvm.nvvm.read.ptx.sreg.dynamic_smem_size", NULL, NULL, 0));
    LLVMValueRef offset = LLVMBuildSub(builder, address, emit_generic(builder, object), "");
    return LLVMBuildAnd(builder, LLVMBuildICmp(builder, LLVMIntULE, offset, room, ""),
                        LLVMBuildICmp(builder, LLVMIntULE, size, LLVMBuildSub(builder, room, offset, ""), ""),
                        "");
}

static bool is_plainly_inside(struct checker *checker, LLVMValueRef access, LLVMValueRef pointer,
                              LLVMValueRef size)
{
    int64_t offset = 0;
    uint64_t room = object_size(checker->module, bridge_strip_offset(access, pointer, &offset));
    return room && LLVMIsAConstantInt(size) && offset >= 0 && offset + LLVMConstIntGetZExtValue(size) <= room;
}

static void check_access(struct checker *checker, LLVMValueRef access, LLVMValueRef pointer,
                         LLVMValueRef size, unsigned alignment)
{
    if (is_plainly_inside(checker, access, pointer, size))
        return;
    LLVMBuilderRef builder = checker->builder;
    emit_before(builder, access);
    size = emit_word(builder, size);
    LLVMValueRef origin = bridge_origin(pointer), address = emit_generic(builder, pointer), is_inside;
    /* Only what the entry has, before its first check, is at hand on every way to the access. */
    bool is_at_hand =
        origin && (!LLVMIsAInstruction(origin) ||
                   LLVMGetInstructionParent(origin) == LLVMGetEntryBasicBlock(function_of(access)));
    if (is_at_hand && is_object(checker->module, origin)) {
        is_inside = emit_is_in_object(checker, origin, address, size);
    } else {
        is_inside = call_helper(checker, "autojit_is_in_buffer",
                                VALUES(is_at_hand ? emit_generic(builder, origin) : address, address, size));
        FOR_LIST (object, checker->objects)
            if (!origin)
                is_inside =
                    LLVMBuildOr(builder, is_inside, emit_is_in_object(checker, *object, address, size), "");
    }
    LLVMValueRef is_aligned =
        LLVMBuildIsNull(builder, LLVMBuildAnd(builder, address, word(MAX(alignment, 1) - 1), ""), "");
    require(checker, LLVMBuildAnd(builder, is_inside, is_aligned, ""), access);
}

static void check(struct checker *checker, LLVMValueRef instruction)
{
    LLVMOpcode opcode = ir_opcode(instruction);
    if (opcode == LLVMLoad || opcode == LLVMStore) {
        check_access(checker, instruction, access_pointer(instruction), word(access_size(instruction)),
                     LLVMGetAlignment(instruction));
    } else if (opcode == LLVMAtomicRMW || opcode == LLVMAtomicCmpXchg) {
        check_access(checker, instruction, LLVMGetOperand(instruction, 0),
                     word(size_of(checker->module, LLVMTypeOf(LLVMGetOperand(instruction, 1)))),
                     LLVMGetAlignment(instruction));
    } else if (LLVMIsAMemIntrinsic(instruction)) {
        for (unsigned i = 0; i < 2 && ir_kind(LLVMGetOperand(instruction, i)) == LLVMPointerTypeKind; i++) {
            LLVMAttributeRef align =
                LLVMGetCallSiteEnumAttribute(instruction, i + 1, ir_attribute_kind("align"));
            check_access(checker, instruction, LLVMGetOperand(instruction, i), LLVMGetOperand(instruction, 2),
                         align ? LLVMGetEnumAttributeValue(align) : 1);
        }
    } else if (ir_calls(instruction, "llvm.assume")) {
        require(checker, LLVMGetOperand(instruction, 0), instruction);
        LLVMInstructionEraseFromParent(instruction);
    } else if (opcode == LLVMUnreachable || ir_calls(instruction, "llvm.trap") ||
               ir_calls(instruction, "__assertfail")) {
        require(checker, LLVMConstNull(bit_type), instruction);
    }
}

/* Each cycle has an edge that goes back in this order, whether it is a natural loop or not. */
static void find_back_edges(LLVMValueRef function, value_list *terminators)
{
    struct flow *flow = flow_open(function);
    struct value_map seen = {0};
    size_t count = 0;
    LLVMBasicBlockRef *blocks = flow_blocks(flow, &count);
    for (size_t i = 0; i < count; i++) {
        LLVMValueRef terminator = LLVMGetBasicBlockTerminator(blocks[i]);
        bool goes_back = false;
        map_set(&seen, blocks[i], 1);
        for (unsigned j = 0; j < LLVMGetNumSuccessors(terminator); j++)
            goes_back |= map_get(&seen, LLVMGetSuccessor(terminator, j)) != 0;
        if (goes_back)
            LIST_ADD(*terminators, terminator);
    }
    map_clear(&seen);
    flow_close(flow);
}

static void find_objects(struct checker *checker, LLVMValueRef function)
{
    FOR_GLOBALS (global, checker->module)
        if (strcmp(ir_name(global), "autojit_setting") != 0 &&
            strcmp(ir_name(global), "autojit_findings") != 0 && is_object(checker->module, global))
            LIST_ADD(checker->objects, global);
    FOR_INSTRUCTIONS (instruction, LLVMGetEntryBasicBlock(function))
        if (is_object(checker->module, instruction) &&
            bridge_comes_before(instruction, first_after_allocas(function)))
            LIST_ADD(checker->objects, instruction);
}

void checked_add(LLVMValueRef kernel)
{
    BUILDER(builder);
    struct checker checker = {.module = LLVMGetGlobalParent(kernel), .builder = builder};
    gpu_link_helpers(checker.module);
    set_attribute(LLVMGetNamedFunction(checker.module, "autojit_buffer_start"), "speculatable");
    set_attribute(LLVMGetNamedFunction(checker.module, "autojit_buffer_end"), "speculatable");
    LLVMValueRef function = bridge_copy_function(kernel, NULL, 0);
    ir_rename(function, CHECKED_KERNEL);
    drop_attribute(function, "memory");
    drop_attribute(function, "nosync");
    value_list body = {0}, latches = {0};
    FOR_BODY (instruction, function) {
        if (ir_opcode(instruction) == LLVMGetElementPtr) /* or a check of its result could be folded away */
            LLVMGEPSetNoWrapFlags(instruction, 0);
        LIST_ADD(body, instruction);
    }
    find_objects(&checker, function);
    find_back_edges(function, &latches);
    checker.stray = emit_block(builder, function);
    call_helper(&checker, "autojit_stray", NULL, 0);
    LLVMBuildRetVoid(builder);

    LLVMValueRef start = first_after_allocas(function);
    emit_before(builder, start);
    LLVMValueRef clock = LLVMBuildAlloca(builder, LLVMArrayType2(word_type, 2), "");
    LLVMBuildStore(builder, LLVMConstNull(LLVMGetAllocatedType(clock)), clock);
    FOR_LIST (instruction, body)
        check(&checker, *instruction);
    FOR_LIST (latch, latches) {
        emit_before(builder, *latch);
        require(&checker, call_helper(&checker, "autojit_may_go_on", VALUES(clock)), *latch);
    }
    free(checker.objects.items);
    free(latches.items);
    free(body.items);
}
