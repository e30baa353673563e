#include "common/ir/labels.h"

#include "common/base/base.h"
#include "common/ir/dispatch.h"
#include "common/ir/ir.h"
#include "common/ir/values.h"

#include <stdlib.h>

enum { MAX_NUMBERED = 2048 };

/* A cell of a table has the number of the label that it holds. */
enum kind { LABEL, CELL };

struct numbered {
    LLVMValueRef value, number;
    enum kind kind;
};

struct numbering {
    LLVMValueRef body;
    LLVMBuilderRef builder; /* NULL while it only checks */
    LLVMTypeRef type;
    LIST(struct numbered) known;
    LIST(LLVMBasicBlockRef) labels; /* by number; NULL for a gap in a table */
};

static const struct numbered *find(const struct numbering *numbering, LLVMValueRef value)
{
    FOR_LIST (known, numbering->known)
        if (known->value == value)
            return known;
    return NULL;
}

static bool add_label(struct numbering *numbering, LLVMValueRef constant)
{
    bool is_own = LLVMIsABlockAddress(constant) && LLVMGetBlockAddressFunction(constant) == numbering->body;
    LIST_ADD(numbering->labels, is_own ? LLVMGetBlockAddressBasicBlock(constant) : NULL);
    return is_own || LLVMIsNull(constant);
}

static bool add_table(struct numbering *numbering, LLVMValueRef table)
{
    LLVMValueRef contents =
        LLVMIsAGlobalVariable(table) && LLVMIsGlobalConstant(table) ? LLVMGetInitializer(table) : NULL;
    bool holds_labels = contents && LLVMIsAConstantArray(contents) &&
                        LLVMGetElementType(LLVMTypeOf(contents)) == LLVMTypeOf(table);
    for (int i = 0; holds_labels && i < LLVMGetNumOperands(contents); i++)
        holds_labels = add_label(numbering, LLVMGetOperand(contents, i));
    return holds_labels;
}

static LLVMValueRef number_of(struct numbering *numbering, LLVMValueRef value, enum kind kind);

static LLVMValueRef number_offset(struct numbering *numbering, LLVMValueRef cell)
{
    LLVMValueRef first = number_of(numbering, LLVMGetOperand(cell, 0), CELL);
    LLVMBuilderRef builder = numbering->builder;
    if (!first || !builder)
        return first;
    LLVMPositionBuilderBefore(builder, cell);
    LLVMValueRef size = LLVMConstInt(numbering->type, sizeof(void *), false);
    return LLVMBuildAdd(builder, first,
                        LLVMBuildExactSDiv(builder, ir_build_gep_offset(builder, cell), size, ""), "");
}

static LLVMValueRef number_phi(struct numbering *numbering, LLVMValueRef phi, enum kind kind)
{
    LLVMValueRef joined = phi;
    if (numbering->builder) {
        LLVMPositionBuilderBefore(numbering->builder, phi);
        joined = LLVMBuildPhi(numbering->builder, numbering->type, "");
    }
    LIST_ADD(numbering->known, (struct numbered){phi, joined, kind});
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMValueRef number = number_of(numbering, LLVMGetIncomingValue(phi, i), kind);
        if (!number)
            return NULL;
        if (numbering->builder)
            LLVMAddIncoming(joined, &number, (LLVMBasicBlockRef[]){LLVMGetIncomingBlock(phi, i)}, 1);
    }
    return joined;
}

static LLVMValueRef number_select(struct numbering *numbering, LLVMValueRef select, enum kind kind)
{
    LLVMValueRef then = number_of(numbering, LLVMGetOperand(select, 1), kind);
    LLVMValueRef otherwise = then ? number_of(numbering, LLVMGetOperand(select, 2), kind) : NULL;
    if (!otherwise || !numbering->builder)
        return otherwise;
    LLVMPositionBuilderBefore(numbering->builder, select);
    return LLVMBuildSelect(numbering->builder, LLVMGetOperand(select, 0), then, otherwise, "");
}

/* NULL if it comes from anywhere else. */
static LLVMValueRef number_of(struct numbering *numbering, LLVMValueRef value, enum kind kind)
{
    const struct numbered *known = find(numbering, value);
    if (known || numbering->known.count > MAX_NUMBERED)
        return known && known->kind == kind ? known->number : NULL;
    if (ir_opcode(value) == LLVMPHI)
        return number_phi(numbering, value, kind);
    LLVMValueRef number = LLVMConstInt(numbering->type, numbering->labels.count, false);
    if (ir_opcode(value) == LLVMSelect)
        number = number_select(numbering, value, kind);
    else if (ir_opcode(value) == LLVMLoad && kind == LABEL && !LLVMGetVolatile(value))
        number = number_of(numbering, LLVMGetOperand(value, 0), CELL);
    else if (ir_opcode(value) == LLVMGetElementPtr && kind == CELL)
        number = number_offset(numbering, value);
    else if (!(kind == CELL ? add_table : add_label)(numbering, value))
        number = NULL;
    if (number)
        LIST_ADD(numbering->known, (struct numbered){value, number, kind});
    return number;
}

bool labels_are_listed_once(LLVMValueRef jump)
{
    for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++)
        for (unsigned earlier = 0; earlier < i; earlier++)
            if (LLVMGetSuccessor(jump, i) == LLVMGetSuccessor(jump, earlier))
                return false;
    return true;
}

/* A label may have several numbers, so a block between gives its phis one way in, as before. */
static void replace_jump(const struct numbering *numbering, LLVMValueRef jump, LLVMValueRef number)
{
    LLVMBuilderRef builder = numbering->builder;
    LLVMContextRef context = LLVMGetTypeContext(numbering->type);
    LLVMBasicBlockRef nowhere = LLVMAppendBasicBlockInContext(context, numbering->body, "");
    LLVMPositionBuilderBefore(builder, jump);
    LLVMValueRef choice = LLVMBuildSwitch(builder, number, nowhere, 0);
    LLVMSetMetadata(choice, LLVMGetMDKindIDInContext(context, MARK_THREADED, strlen(MARK_THREADED)),
                    LLVMMDNodeInContext(context, NULL, 0));
    LLVMPositionBuilderAtEnd(builder, nowhere);
    LLVMBuildUnreachable(builder);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++) {
        LLVMBasicBlockRef label = LLVMGetSuccessor(jump, i),
                          between = LLVMInsertBasicBlockInContext(context, label, "");
        LLVMPositionBuilderAtEnd(builder, between);
        LLVMBuildBr(builder, label);
        bridge_retarget_phis(label, LLVMGetInstructionParent(jump), between);
        for (size_t at = 0; at < numbering->labels.count; at++)
            if (numbering->labels.items[at] == label)
                LLVMAddCase(choice, LLVMConstInt(numbering->type, at, false), between);
    }
    LLVMInstructionEraseFromParent(jump);
}

/* Unless the addresses serve another end too, they go, and their tables need not be found. */
static void drop_addresses(const struct numbering *numbering)
{
    FOR_LIST (known, numbering->known)
        if (LLVMIsAInstruction(known->value))
            FOR_USES (use, known->value)
                if (!find(numbering, LLVMGetUser(use)))
                    return;
    FOR_LIST (known, numbering->known) {
        if (!LLVMIsAInstruction(known->value))
            continue;
        LLVMReplaceAllUsesWith(known->value, LLVMGetPoison(LLVMTypeOf(known->value)));
        LLVMInstructionEraseFromParent(known->value);
    }
}

void labels_to_switches(LLVMValueRef body)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(body));
    struct numbering numbering = {.body = body, .type = LLVMInt64TypeInContext(context)};
    LIST(LLVMValueRef) jumps = {0};
    bool all_known = true;
    FOR_BLOCKS (block, body) {
        LLVMValueRef jump = LLVMGetBasicBlockTerminator(block);
        if (ir_opcode(jump) != LLVMIndirectBr)
            continue;
        LIST_ADD(jumps, jump);
        all_known = all_known && labels_are_listed_once(jump) &&
                    number_of(&numbering, LLVMGetOperand(jump, 0), LABEL);
    }
    if (jumps.count && all_known) {
        numbering.known.count = numbering.labels.count = 0;
        numbering.builder = LLVMCreateBuilderInContext(context);
        FOR_LIST (jump, jumps)
            replace_jump(&numbering, *jump, number_of(&numbering, LLVMGetOperand(*jump, 0), LABEL));
        LLVMDisposeBuilder(numbering.builder);
        drop_addresses(&numbering);
    }
    free(jumps.items);
    free(numbering.known.items);
    free(numbering.labels.items);
}

void labels_switch_by(LLVMBuilderRef builder, LLVMValueRef jump, LLVMValueRef number)
{
    struct numbering numbering = {.body = LLVMGetBasicBlockParent(LLVMGetInstructionParent(jump)),
                                  .builder = builder,
                                  .type = LLVMTypeOf(number)};
    for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++)
        LIST_ADD(numbering.labels, LLVMGetSuccessor(jump, i));
    replace_jump(&numbering, jump, number);
    free(numbering.labels.items);
}
