/* A direct-threaded interpreter, whose bytecode holds the addresses of its labels. Those must keep their
   values, so its computed goto stays as it is; see MARK_DIRECT. */
#include "plugin/plugin.h"

#include <llvm-c/Comdat.h>
#include <stdlib.h>

LLVMValueRef direct_jump(const struct plan *plan)
{
    LLVMValueRef jump = LLVMGetBasicBlockTerminator(plan->header);
    return plan->is_dispatch && ir_opcode(jump) == LLVMIndirectBr ? jump : NULL;
}

/* It is not a constant, so that no clone takes a copy for it. */
static LLVMValueRef add_offsets(const struct plan *plan)
{
    LLVMValueRef jump = direct_jump(plan);
    LLVMTypeRef half = LLVMInt32TypeInContext(context_of(jump)),
                word = LLVMInt64TypeInContext(context_of(jump));
    unsigned count = LLVMGetNumSuccessors(jump);
    char *name = format("%s.labels", ir_name(plan->outlined));
    LLVMValueRef table =
                     LLVMAddGlobal(LLVMGetGlobalParent(plan->function), LLVMArrayType2(half, count), name),
                 *offsets = allocate(count, sizeof *offsets);
    for (unsigned i = 0; i < count; i++)
        offsets[i] = LLVMConstTrunc(
            LLVMConstSub(LLVMConstPtrToInt(LLVMBlockAddress(plan->function, LLVMGetSuccessor(jump, i)), word),
                         LLVMConstPtrToInt(table, word)),
            half);
    LLVMSetInitializer(table, LLVMConstArray2(half, offsets, count));
    LLVMSetLinkage(table, LLVMInternalLinkage);
    LLVMSetComdat(table, LLVMGetComdat(plan->function));
    free(offsets);
    free(name);
    return table;
}

static LLVMValueRef build_address(LLVMBuilderRef builder, LLVMValueRef table, LLVMValueRef offset)
{
    return LLVMBuildGEP2(builder, LLVMInt8TypeInContext(context_of(table)), table, &offset, 1, "");
}

/* An operation may store a label, to be another operation the next time. */
static void load_labels(LLVMBuilderRef builder, const struct plan *plan, LLVMValueRef table)
{
    LLVMValueRef jump = direct_jump(plan);
    LLVMTypeRef half = LLVMInt32TypeInContext(context_of(jump));
    LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(plan->outlined)));
    struct value_map loaded = {0};
    FOR_BODY (user, plan->outlined)
        for (int at = 0; at < LLVMGetNumOperands(user); at++) {
            LLVMValueRef label = LLVMIsABlockAddress(LLVMGetOperand(user, at));
            for (unsigned i = 0; label && !map_get_pointer(&loaded, label) && i < LLVMGetNumSuccessors(jump);
                 i++) {
                if (LLVMGetSuccessor(jump, i) != LLVMGetBlockAddressBasicBlock(label))
                    continue;
                LLVMValueRef cell = LLVMBuildGEP2(builder, half, table,
                                                  (LLVMValueRef[]){LLVMConstInt(half, i, false)}, 1, "");
                map_set_pointer(&loaded, label,
                                build_address(builder, table, LLVMBuildLoad2(builder, half, cell, "")));
            }
            if (label && map_get_pointer(&loaded, label))
                LLVMSetOperand(user, at, map_get_pointer(&loaded, label));
        }
    map_clear(&loaded);
}

void direct_finish_outline(struct plan *plan)
{
    LLVMContextRef context = context_of(plan->function);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMTypeRef word = LLVMInt64TypeInContext(context);
    LLVMValueRef table = plan->offsets = add_offsets(plan);
    load_labels(builder, plan, table);
    FOR_BLOCKS (block, plan->outlined) {
        LLVMValueRef jump = LLVMGetBasicBlockTerminator(block);
        if (ir_opcode(jump) != LLVMIndirectBr)
            continue;
        LLVMPositionBuilderBefore(builder, jump);
        LLVMValueRef offset =
            LLVMBuildSub(builder, LLVMBuildPtrToInt(builder, LLVMGetOperand(jump, 0), word, ""),
                         LLVMConstPtrToInt(table, word), "");
        LLVMSetOperand(jump, 0, build_address(builder, table, offset));
        LLVMSetMetadata(jump, metadata_kind(jump, MARK_DIRECT), LLVMMDNodeInContext(context, NULL, 0));
    }
    LLVMDisposeBuilder(builder);
}

static bool is_phi_of(LLVMValueRef value, LLVMBasicBlockRef block)
{
    return LLVMIsAPHINode(value) && LLVMGetInstructionParent(value) == block;
}

/* What a value of the header will be after this way to the latch. */
static LLVMValueRef value_after(const struct plan *plan, LLVMValueRef value, LLVMBasicBlockRef way)
{
    value = is_phi_of(value, plan->header) ? incoming_value(value, plan->latch) : value;
    return is_phi_of(value, plan->latch) ? incoming_value(value, way) : value;
}

/* Whether the next label is read at a fixed distance from a place that the header had. */
static bool goes_straight_on(const struct plan *plan, LLVMBasicBlockRef way)
{
    int64_t offset;
    LLVMValueRef jump = direct_jump(plan), label = value_after(plan, LLVMGetOperand(jump, 0), way);
    if (ir_opcode(label) != LLVMLoad)
        return false;
    LLVMValueRef place = bridge_strip_offset(jump, LLVMGetOperand(label, 0), &offset);
    if (LLVMGetInstructionParent(label) == plan->header || is_phi_of(place, plan->latch))
        place = bridge_strip_offset(jump, value_after(plan, place, way), &offset);
    return is_phi_of(place, plan->header);
}

void direct_bypass_latch(const struct plan *plan)
{
    LIST(LLVMBasicBlockRef) straight = {0};
    bool has_jump = false;
    FOR_USES (use, LLVMBasicBlockAsValue(plan->latch)) {
        LLVMBasicBlockRef way =
            LLVMIsAInstruction(LLVMGetUser(use)) ? LLVMGetInstructionParent(LLVMGetUser(use)) : NULL;
        if (way && goes_straight_on(plan, way))
            LIST_ADD(straight, way);
        else
            has_jump |= way != NULL;
    }
    FOR_LIST (way, straight)
        if (has_jump)
            bridge_copy_block_for(plan->latch, *way);
    free(straight.items);
}
