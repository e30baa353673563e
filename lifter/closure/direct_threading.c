#include "lifter/closure/direct_threading.h"

#include "common/ir/ir.h"
#include "common/ir/labels.h"
#include "common/protocol/packed_format.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MOST_SPAN = 512 << 10 }; /* bytes of code */

static LLVMValueRef add_numbers(LLVMModuleRef module, const int32_t *offsets, unsigned count, int64_t first,
                                size_t span)
{
    uint16_t *numbers = allocate(span, sizeof *numbers);
    /* Labels that share an address do the same. */
    for (unsigned i = 0; i < count; i++)
        numbers[offsets[i] - first] = (uint16_t)i;
    LLVMValueRef contents = LLVMConstStringInContext2(LLVMGetModuleContext(module), (const char *)numbers,
                                                      span * sizeof *numbers, true);
    LLVMValueRef table = LLVMAddGlobal(module, LLVMTypeOf(contents), "autojit.numbers");
    LLVMSetInitializer(table, contents);
    LLVMSetGlobalConstant(table, true);
    LLVMSetAlignment(table, sizeof *numbers);
    LLVMSetLinkage(table, LLVMPrivateLinkage);
    LLVMSetUnnamedAddress(table, LLVMGlobalUnnamedAddr);
    free(numbers);
    return table;
}

static void resolve(const struct scope *scope, LLVMValueRef jump)
{
    LLVMValueRef address = LLVMGetOperand(jump, 0);
    unsigned count = LLVMGetNumSuccessors(jump);
    struct place place;
    if (ir_opcode(address) != LLVMGetElementPtr || !LLVMIsAGlobalVariable(LLVMGetOperand(address, 0)) ||
        !bind_global(scope, LLVMGetOperand(address, 0), &place, &(struct refusal){0}) ||
        place.kind != PLACE_DIRECT)
        return;
    const int32_t *offsets =
        (const int32_t *)binary_bytes(&place.image->binary, place.offset, count * sizeof *offsets);
    int64_t first = INT32_MAX, last = INT32_MIN;
    for (unsigned i = 0; offsets && i < count; i++)
        first = MIN(first, offsets[i]), last = MAX(last, offsets[i]);
    if (last < first || last - first > MOST_SPAN)
        return;

    LLVMModuleRef module = scope->source.module->ir;
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    LLVMPositionBuilderBefore(builder, jump);
    LLVMValueRef table = add_numbers(module, offsets, count, first, last - first + 1),
                 offset = LLVMGetOperand(address, 1);
    LLVMTypeRef cell = LLVMInt16TypeInContext(LLVMGetModuleContext(module));
    LLVMValueRef index = LLVMBuildSub(builder, offset, LLVMConstInt(LLVMTypeOf(offset), first, true), "");
    LLVMValueRef number =
        LLVMBuildLoad2(builder, cell, LLVMBuildGEP2(builder, cell, table, &index, 1, ""), "");
    labels_switch_by(builder, jump, LLVMBuildZExt(builder, number, LLVMTypeOf(offset), ""));
    LLVMDisposeBuilder(builder);
}

void direct_threading_resolve(const struct scope *scope)
{
    unsigned mark = LLVMGetMDKindIDInContext(LLVMGetModuleContext(scope->source.module->ir), MARK_DIRECT,
                                             strlen(MARK_DIRECT));
    FOR_BLOCKS (block, scope->source.body) {
        LLVMValueRef jump = LLVMGetBasicBlockTerminator(block);
        if (ir_opcode(jump) == LLVMIndirectBr && LLVMGetMetadata(jump, mark)) {
            resolve(scope, jump);
            return;
        }
    }
}
