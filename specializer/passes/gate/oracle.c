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
    for (unsigned i = 0; LLVMIsAArgument(value); i++)
        if (LLVMGetParam(function_of(value), i) == value)
            return constant_of(type, oracle->calls->harness->is_loop && i == 0
                                         ? oracle->calls->loop_budget
                                         : call_argument(oracle->calls, call, i, 64));
    if (LLVMIsAGlobalValue(value)) {
        uint64_t address = closure_address(oracle->closure, ir_name(value));
        return address ? emit_address(address) : LLVMIsAFunction(value) ? value : NULL;
    }
    if (!LLVMIsAInstruction(value) && !LLVMIsAConstantExpr(value))
        return value;
    LLVMValueRef operands[MAX_OPERANDS] = {0};
    int count = LLVMGetNumOperands(value);
    if (count > MAX_OPERANDS || ir_opcode(value) == LLVMPHI || ir_opcode(value) == LLVMAlloca)
        return NULL;
    for (int i = 0; i < count; i++)
        if (!(operands[i] = evaluate(oracle, known, call, LLVMGetOperand(value, i))))
            return NULL;
    if (ir_opcode(value) != LLVMLoad)
        return bridge_fold(closure_module(oracle->closure), value, operands);
    uint64_t bits = 0, size = size_of(closure_module(oracle->closure), type);
    LLVMValueRef address = LLVMConstPtrToInt(operands[0], word_type);
    address = bridge_fold(closure_module(oracle->closure), address, NULL);
    bool read = size <= sizeof bits && call->snapshot && address && LLVMIsAConstantInt(address) &&
                snapshot_read(call->snapshot, LLVMConstIntGetZExtValue(address), &bits, size) >= 0;
    return read ? constant_of(type, bits) : NULL;
}

/* NULL if it is unknown, which `known` remembers as poison. */
static LLVMValueRef evaluate(struct oracle *oracle, struct value_map *known, const struct call *call,
                             LLVMValueRef value)
{
    if (LLVMIsAConstantInt(value))
        return value;
    LLVMValueRef result = map_get_pointer(known, value);
    if (!result) {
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
