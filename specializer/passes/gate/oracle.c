#include "specializer/passes/gate/oracle.h"

#include <sys/param.h>

enum { MAX_OPERANDS = 6 };

static LLVMValueRef constant_of(LLVMTypeRef type, uint64_t bits)
{
    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind)
        return emit_address(bits);
    bool fits = LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) <= 64;
    return fits ? LLVMConstInt(type, bits & (UINT64_MAX >> (64 - LLVMGetIntTypeWidth(type))), false) : NULL;
}

static LLVMValueRef evaluate(struct oracle *oracle, struct value_map *known, const struct call *call,
                             LLVMValueRef value);

static LLVMValueRef compute(struct oracle *oracle, struct value_map *known, const struct call *call,
                            LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    if (LLVMIsAArgument(value) && oracle->visit && function_of(value) != function_of(oracle->visit))
        return evaluate(oracle, known, call, LLVMGetOperand(oracle->visit, argument_index(value)));
    if (LLVMIsAArgument(value))
        return constant_of(type, oracle->argument(oracle, call, argument_index(value)));
    if (LLVMIsAGlobalValue(value)) {
        uint64_t address = oracle->address(oracle, ir_name(value));
        return address ? emit_address(address) : LLVMIsAFunction(value) ? value : NULL;
    }
    /* An operand may also be a block, metadata or assembly. */
    if (!LLVMIsAInstruction(value) && !LLVMIsAConstantExpr(value))
        return LLVMIsAConstant(value);
    LLVMValueRef operands[MAX_OPERANDS] = {0};
    int count = LLVMGetNumOperands(value);
    for (int i = 0; oracle->visit && ir_opcode(value) == LLVMPHI && i < count; i++)
        if (evaluate(oracle, known, call, LLVMGetOperand(value, i)))
            return evaluate(oracle, known, call, LLVMGetOperand(value, i));
    if (count > MAX_OPERANDS || ir_opcode(value) == LLVMPHI || ir_opcode(value) == LLVMAlloca)
        return NULL;
    for (int i = 0; i < count; i++)
        if (!(operands[i] = evaluate(oracle, known, call, LLVMGetOperand(value, i))))
            return NULL;
    if (ir_opcode(value) != LLVMLoad)
        return bridge_fold(oracle->module, value, operands);
    uint64_t bits = 0, size = size_of(oracle->module, type);
    LLVMValueRef address = LLVMConstPtrToInt(operands[0], word_type);
    address = bridge_fold(oracle->module, address, NULL);
    bool read = size <= sizeof bits && address && LLVMIsAConstantInt(address) &&
                oracle->read(call, LLVMConstIntGetZExtValue(address), &bits, size);
    /* What is blank at the root's entry may be filled in before the nest is reached. */
    return read && (bits || !oracle->visit) ? constant_of(type, bits) : NULL;
}

/* NULL if it is unknown, which `known` remembers as poison. */
static LLVMValueRef evaluate(struct oracle *oracle, struct value_map *known, const struct call *call,
                             LLVMValueRef value)
{
    if (LLVMIsAConstantInt(value))
        return value;
    LLVMValueRef result = map_get_pointer(known, value);
    if (!result) {
        map_set_pointer(known, value, LLVMGetPoison(bit_type));
        result = compute(oracle, known, call, value);
        map_set_pointer(known, value, result ? result : LLVMGetPoison(bit_type));
    }
    return result && !LLVMIsPoison(result) ? result : NULL;
}

bool oracle_allows(struct oracle *oracle, LLVMValueRef condition)
{
    size_t count = oracle ? oracle->facts->calls.count : 0;
    for (size_t i = 0; i < MIN(count, ORACLE_CALLS); i++) {
        const struct call *call = oracle->facts->calls.items[i * count / MIN(count, ORACLE_CALLS)];
        if (evaluate(oracle, &oracle->known[i], call, condition) == LLVMConstNull(bit_type))
            return false;
    }
    return condition != LLVMConstNull(bit_type);
}

void oracle_forget(struct oracle *oracle)
{
    for (size_t i = 0; oracle && i < ORACLE_CALLS; i++)
        map_clear(&oracle->known[i]);
}
