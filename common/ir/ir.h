/* Shorthand for LLVM-C. Header-only, so that the plugin can use it too. */
#pragma once
#include <llvm-c/Core.h>
#include <stdbool.h>
#include <string.h>

/* Each step fetches its successor first, so the body may erase or move the current item. */
#define FOR_CHAIN(type, item, first, next)                                  \
    for (type item = (first), item##_next = item ? next(item) : NULL; item; \
         item = item##_next, item##_next = item ? next(item) : NULL)

#define FOR_FUNCTIONS(item, module) \
    FOR_CHAIN(LLVMValueRef, item, LLVMGetFirstFunction(module), LLVMGetNextFunction)
#define FOR_GLOBALS(item, module) FOR_CHAIN(LLVMValueRef, item, LLVMGetFirstGlobal(module), LLVMGetNextGlobal)
#define FOR_BLOCKS(item, function) \
    FOR_CHAIN(LLVMBasicBlockRef, item, LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock)
#define FOR_INSTRUCTIONS(item, block) \
    FOR_CHAIN(LLVMValueRef, item, LLVMGetFirstInstruction(block), LLVMGetNextInstruction)
#define FOR_PHIS(item, block) \
    FOR_CHAIN(LLVMValueRef, item, ir_phi_or_null(LLVMGetFirstInstruction(block)), ir_next_phi)
#define FOR_USES(item, value) FOR_CHAIN(LLVMUseRef, item, LLVMGetFirstUse(value), LLVMGetNextUse)
#define FOR_BODY(item, function) FOR_CHAIN(LLVMValueRef, item, ir_first_in_body(function), ir_next_in_body)

static inline LLVMValueRef ir_first_from(LLVMBasicBlockRef block)
{
    while (block && !LLVMGetFirstInstruction(block))
        block = LLVMGetNextBasicBlock(block);
    return block ? LLVMGetFirstInstruction(block) : NULL;
}

static inline LLVMValueRef ir_phi_or_null(LLVMValueRef instruction)
{
    return instruction ? LLVMIsAPHINode(instruction) : NULL;
}

static inline LLVMValueRef ir_next_phi(LLVMValueRef phi)
{
    return ir_phi_or_null(LLVMGetNextInstruction(phi));
}

static inline LLVMValueRef ir_first_in_body(LLVMValueRef function)
{
    return ir_first_from(LLVMGetFirstBasicBlock(function));
}

static inline LLVMValueRef ir_next_in_body(LLVMValueRef instruction)
{
    LLVMValueRef next = LLVMGetNextInstruction(instruction);
    return next ? next : ir_first_from(LLVMGetNextBasicBlock(LLVMGetInstructionParent(instruction)));
}

static inline const char *ir_name(LLVMValueRef value)
{
    size_t length = 0;
    const char *name = LLVMGetValueName2(value, &length);
    return length ? name : "";
}

static inline void ir_rename(LLVMValueRef value, const char *name)
{
    LLVMSetValueName2(value, name, strlen(name));
}

/* 0 for anything but an instruction. */
static inline LLVMOpcode ir_opcode(LLVMValueRef value)
{
    return LLVMGetInstructionOpcode(value);
}

static inline LLVMTypeKind ir_kind(LLVMValueRef value)
{
    return LLVMGetTypeKind(LLVMTypeOf(value));
}

static inline bool ir_is_call(LLVMValueRef value)
{
    return ir_opcode(value) == LLVMCall || ir_opcode(value) == LLVMInvoke;
}

/* The function that a call names; NULL for an indirect call or any other value. */
static inline LLVMValueRef ir_callee(LLVMValueRef value)
{
    return ir_is_call(value) ? LLVMIsAFunction(LLVMGetCalledValue(value)) : NULL;
}

static inline bool ir_calls(LLVMValueRef value, const char *prefix)
{
    LLVMValueRef callee = ir_callee(value);
    return callee && strncmp(ir_name(callee), prefix, strlen(prefix)) == 0;
}

static inline unsigned ir_attribute_kind(const char *name)
{
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

static inline void set_text_attribute(LLVMValueRef function, const char *name, const char *value)
{
    LLVMAddTargetDependentFunctionAttr(function, name, value);
}

/* "" if absent. */
static inline const char *text_attribute(LLVMValueRef function, const char *name)
{
    LLVMAttributeRef found =
        LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, strlen(name));
    unsigned length = 0;
    const char *text = found ? LLVMGetStringAttributeValue(found, &length) : NULL;
    return length ? text : "";
}

static inline size_t ir_size(LLVMValueRef function)
{
    size_t size = 0;
    FOR_BODY (instruction, function)
        size++;
    return size;
}

/* The bytes that a getelementptr adds to its pointer. */
static inline LLVMValueRef ir_build_gep_offset(LLVMBuilderRef builder, LLVMValueRef address)
{
    LLVMValueRef from_null = LLVMInstructionClone(address);
    LLVMSetOperand(from_null, 0, LLVMConstNull(LLVMTypeOf(address)));
    LLVMGEPSetNoWrapFlags(from_null, 0);
    LLVMInsertIntoBuilder(builder, from_null);
    return LLVMBuildPtrToInt(builder, from_null,
                             LLVMInt64TypeInContext(LLVMGetTypeContext(LLVMTypeOf(address))), "");
}
