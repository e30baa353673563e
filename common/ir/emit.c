#include "common/ir/emit.h"

#include "common/protocol/channel.h"

#include <llvm-c/Target.h>
#include <stdlib.h>

LLVMContextRef context;
LLVMTypeRef void_type, bit_type, byte_type, int_type, word_type, pointer_type;

void emit_start(LLVMModuleRef module)
{
    context = LLVMGetModuleContext(module);

    void_type = LLVMVoidTypeInContext(context);
    bit_type = LLVMInt1TypeInContext(context);
    byte_type = LLVMInt8TypeInContext(context);
    int_type = LLVMInt32TypeInContext(context);
    word_type = LLVMInt64TypeInContext(context);
    pointer_type = LLVMPointerTypeInContext(context, 0);
}

void emit_before(LLVMBuilderRef builder, LLVMValueRef instruction)
{
    LLVMPositionBuilderBefore(builder, instruction);
}

LLVMValueRef function_of(LLVMValueRef value)
{
    return LLVMIsAArgument(value) ? LLVMGetParamParent(value)
                                  : LLVMGetBasicBlockParent(LLVMGetInstructionParent(value));
}

LLVMValueRef first_after_allocas(LLVMValueRef function)
{
    LLVMValueRef first = ir_first_in_body(function);
    while (ir_opcode(first) == LLVMAlloca && LLVMIsConstant(LLVMGetOperand(first, 0)))
        first = LLVMGetNextInstruction(first);
    return first;
}

LLVMValueRef first_after_phis(LLVMBasicBlockRef block)
{
    LLVMValueRef first = LLVMGetFirstInstruction(block);
    while (ir_opcode(first) == LLVMPHI)
        first = LLVMGetNextInstruction(first);
    return first;
}

void emit_after(LLVMBuilderRef builder, LLVMValueRef value)
{
    LLVMValueRef next =
        LLVMIsAArgument(value) ? first_after_allocas(function_of(value)) : LLVMGetNextInstruction(value);
    while (ir_opcode(next) == LLVMPHI || ir_opcode(next) == LLVMLandingPad)
        next = LLVMGetNextInstruction(next);
    emit_before(builder, next);
}

LLVMBasicBlockRef emit_block(LLVMBuilderRef builder, LLVMValueRef function)
{
    LLVMBasicBlockRef block = LLVMAppendBasicBlockInContext(context, function, "");
    LLVMPositionBuilderAtEnd(builder, block);
    LLVMSetCurrentDebugLocation2(builder, NULL);
    return block;
}

LLVMBasicBlockRef emit_if(LLVMBuilderRef builder, LLVMValueRef condition)
{
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder));
    LLVMBasicBlockRef then = LLVMAppendBasicBlockInContext(context, function, ""),
                      rest = LLVMAppendBasicBlockInContext(context, function, "");
    LLVMBuildCondBr(builder, condition, then, rest);
    LLVMPositionBuilderAtEnd(builder, then);
    return rest;
}

LLVMValueRef word(uint64_t value)
{
    return LLVMConstInt(word_type, value, false);
}

LLVMValueRef emit_word(LLVMBuilderRef builder, LLVMValueRef value)
{
    return ir_kind(value) == LLVMPointerTypeKind ? LLVMBuildPtrToInt(builder, value, word_type, "")
                                                 : LLVMBuildZExtOrBitCast(builder, value, word_type, "");
}

LLVMValueRef emit_address(uint64_t address)
{
    return LLVMConstIntToPtr(word(address), pointer_type);
}

LLVMValueRef emit_offset(LLVMBuilderRef builder, LLVMValueRef pointer, LLVMValueRef bytes)
{
    return LLVMBuildGEP2(builder, byte_type, pointer, &bytes, 1, "");
}

LLVMValueRef emit_load(LLVMBuilderRef builder, LLVMTypeRef type, LLVMValueRef pointer, uint64_t offset)
{
    return LLVMBuildLoad2(builder, type, emit_offset(builder, pointer, word(offset)), "");
}

LLVMValueRef emit_store(LLVMBuilderRef builder, LLVMValueRef value, LLVMValueRef pointer, uint64_t offset)
{
    return LLVMBuildStore(builder, value, emit_offset(builder, pointer, word(offset)));
}

LLVMValueRef emit_add_to(LLVMBuilderRef builder, LLVMValueRef pointer, uint64_t offset, LLVMValueRef amount)
{
    LLVMValueRef sum = LLVMBuildAdd(builder, emit_load(builder, word_type, pointer, offset), amount, "");
    emit_store(builder, sum, pointer, offset);
    return sum;
}

LLVMValueRef emit_equal(LLVMBuilderRef builder, LLVMValueRef left, LLVMValueRef right)
{
    return LLVMBuildICmp(builder, LLVMIntEQ, left, right, "");
}

LLVMValueRef emit_hash(LLVMBuilderRef builder, LLVMValueRef value, uint64_t multiplier, unsigned bits)
{
    return LLVMBuildLShr(builder, LLVMBuildMul(builder, value, word(multiplier), ""), word(64 - bits), "");
}

static LLVMModuleRef current_module(LLVMBuilderRef builder)
{
    return LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
}

LLVMValueRef emit_intrinsic(LLVMBuilderRef builder, const char *name, LLVMTypeRef overload,
                            LLVMValueRef *arguments, unsigned count)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    LLVMValueRef callee =
        LLVMGetIntrinsicDeclaration(current_module(builder), id, &overload, overload != NULL);
    return LLVMBuildCall2(builder, LLVMGlobalGetValueType(callee), callee, arguments, count, "");
}

static void set_valued_attribute(LLVMValueRef function, const char *name, uint64_t value)
{
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(context, ir_attribute_kind(name), value));
}

LLVMValueRef emit_call(LLVMBuilderRef builder, const char *name, LLVMTypeRef result, int memory,
                       LLVMValueRef *arguments, unsigned count)
{
    LLVMValueRef callee = LLVMGetNamedFunction(current_module(builder), name);
    if (!callee) {
        LLVMTypeRef *types = allocate(count, sizeof *types);
        for (unsigned i = 0; i < count; i++)
            types[i] = LLVMTypeOf(arguments[i]);
        callee =
            LLVMAddFunction(current_module(builder), name, LLVMFunctionType(result, types, count, false));
        free(types);
        set_attribute(callee, "nounwind");
        if (memory >= 0)
            set_valued_attribute(callee, "memory", memory);
    }
    return LLVMBuildCall2(builder, LLVMGlobalGetValueType(callee), callee, arguments, count, "");
}

LLVMValueRef emit_shard(LLVMBuilderRef builder, LLVMValueRef shards, size_t size)
{
    LLVMValueRef thread =
        emit_word(builder, emit_intrinsic(builder, "llvm.thread.pointer", pointer_type, NULL, 0));
    LLVMValueRef index = emit_hash(builder, thread, HASH_MULTIPLIER, SHARD_BITS);
    return emit_offset(builder, shards, LLVMBuildMul(builder, index, word(size), ""));
}

void set_attribute(LLVMValueRef function, const char *name)
{
    set_valued_attribute(function, name, strcmp(name, "uwtable") == 0 ? 2 /* asynchronous */ : 0);
}

void drop_attribute(LLVMValueRef function, const char *name)
{
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, ir_attribute_kind(name));
}

unsigned metadata_kind(const char *name)
{
    return LLVMGetMDKindIDInContext(context, name, strlen(name));
}

void set_mark(LLVMValueRef instruction, const char *name)
{
    LLVMSetMetadata(instruction, metadata_kind(name), LLVMMDNodeInContext(context, NULL, 0));
}

bool has_mark(LLVMValueRef instruction, const char *name)
{
    return LLVMGetMetadata(instruction, metadata_kind(name));
}

void set_weights(LLVMValueRef terminator, const uint32_t *weights)
{
    unsigned count = LLVMGetNumSuccessors(terminator);
    LLVMValueRef *items = allocate(count + 1, sizeof *items);
    items[0] = LLVMMDStringInContext(context, "branch_weights", strlen("branch_weights"));
    for (unsigned i = 0; i < count; i++)
        items[i + 1] = LLVMConstInt(int_type, weights[i], false);
    LLVMSetMetadata(terminator, metadata_kind("prof"), LLVMMDNodeInContext(context, items, count + 1));
    free(items);
}

void set_likely(LLVMValueRef branch)
{
    set_weights(branch, (uint32_t[]){ALWAYS_WEIGHT, NEVER_WEIGHT});
}

void hint_every_loop(LLVMValueRef function, const char *name, unsigned value)
{
    struct flow *flow = flow_open(function);
    size_t count;
    struct loop **loops = flow_loops(flow, &count);
    for (size_t i = 0; i < count; i++)
        loop_set_hint(loops[i], name, value);
    flow_close(flow);
}

double chance_taken(LLVMValueRef branch, unsigned successor)
{
    LLVMValueRef node = LLVMGetMetadata(branch, metadata_kind("prof"));
    int ways = ir_opcode(branch) == LLVMSelect ? 2
               : LLVMIsATerminatorInst(branch) ? (int)LLVMGetNumSuccessors(branch)
                                               : 0;
    if (!node || ways < 2 || LLVMGetNumOperands(node) != 1 + ways)
        return -1;
    double total = 0;
    for (int i = 0; i < ways; i++)
        total += (double)LLVMConstIntGetZExtValue(LLVMGetOperand(node, 1 + i));
    return (double)LLVMConstIntGetZExtValue(LLVMGetOperand(node, 1 + successor)) / total;
}

bool is_never_taken(LLVMValueRef branch, unsigned successor)
{
    double chance = chance_taken(branch, successor);
    return chance >= 0 && chance < 4.0 * NEVER_WEIGHT / LEAST_TAKEN_WEIGHT;
}

LLVMValueRef add_variable(LLVMModuleRef module, const char *name, size_t size)
{
    LLVMValueRef variable = LLVMGetNamedGlobal(module, name);
    if (variable)
        return variable;
    LLVMTypeRef type = LLVMArrayType2(byte_type, size);
    variable = LLVMAddGlobal(module, type, name);
    LLVMSetInitializer(variable, LLVMConstNull(type));
    LLVMSetAlignment(variable, SHARD_SIZE);
    LLVMSetVisibility(variable, LLVMHiddenVisibility);
    return variable;
}

uint64_t size_of(LLVMModuleRef module, LLVMTypeRef type)
{
    return LLVMStoreSizeOfType(LLVMGetModuleDataLayout(module), type);
}

bool is_plain_access(LLVMValueRef instruction)
{
    return (ir_opcode(instruction) == LLVMLoad || ir_opcode(instruction) == LLVMStore) &&
           !LLVMGetVolatile(instruction) && LLVMGetOrdering(instruction) == LLVMAtomicOrderingNotAtomic;
}

LLVMValueRef access_pointer(LLVMValueRef access)
{
    return LLVMGetOperand(access, ir_opcode(access) == LLVMStore);
}

uint64_t access_size(LLVMValueRef access)
{
    LLVMValueRef value = ir_opcode(access) == LLVMStore ? LLVMGetOperand(access, 0) : access;
    return size_of(LLVMGetGlobalParent(function_of(access)), LLVMTypeOf(value));
}

LLVMValueRef access_origin(LLVMValueRef access)
{
    return bridge_origin(access_pointer(access));
}

bool is_word_sized(LLVMValueRef value)
{
    return ir_kind(value) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(LLVMTypeOf(value)) <= 64;
}

unsigned argument_index(LLVMValueRef argument)
{
    unsigned index = 0;
    while (LLVMGetParam(LLVMGetParamParent(argument), index) != argument)
        index++;
    return index;
}

bool has_attribute(LLVMValueRef function, const char *name)
{
    return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, ir_attribute_kind(name));
}

bool has_loop(LLVMValueRef function)
{
    size_t count;
    struct flow *flow = flow_open(function);
    flow_loops(flow, &count);
    flow_close(flow);
    return count > 0;
}

LLVMValueRef phi_from(LLVMValueRef phi, LLVMBasicBlockRef block)
{
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
        if (LLVMGetIncomingBlock(phi, i) == block)
            return LLVMGetIncomingValue(phi, i);
    return NULL;
}

LLVMValueRef emit_clone_word(LLVMBuilderRef builder, size_t offset)
{
    bool changes = offset < offsetof(struct clone_words, window_offset);
    const char *name = changes ? CHANGING_WORDS : CLONE_WORDS;
    LLVMValueRef words = LLVMGetNamedGlobal(current_module(builder), name);
    if (!words) {
        words = LLVMAddGlobal(current_module(builder), LLVMArrayType2(byte_type, sizeof(struct clone_words)),
                              name);
        LLVMSetVisibility(words, LLVMHiddenVisibility);
        LLVMSetAlignment(words, sizeof(uint64_t));
        LLVMSetGlobalConstant(words, !changes);
    }
    return emit_load(builder, word_type, words, offset);
}

LLVMValueRef emit_implication(LLVMBuilderRef builder, LLVMValueRef premise, LLVMValueRef conclusion)
{
    return premise ? LLVMBuildSelect(builder, premise, conclusion, LLVMConstAllOnes(bit_type), "")
                   : conclusion;
}
