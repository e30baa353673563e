#include "lifter/closure/constants.h"
#include "common/ir/bitcode.h"
#include "common/ir/ir.h"

#include <llvm-c/Target.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MAX_NESTING = 8, MAX_SEARCHED_BYTES = 64 << 20, MAX_DERIVED_POINTERS = 256 };

struct pointer {
    uint64_t offset;
    LLVMValueRef target;
    int64_t addend;
    bool is_relative; /* 32 bits, counted from the start of the table */
};

/* An initializer as memory holds it. Padding and undefined values match anything. */
struct pattern {
    LLVMValueRef constant;
    uint64_t size;
    uint8_t *bytes, *known;
    LIST(struct pointer) pointers;
    bool is_complete;
};

static LLVMTargetDataRef layout_of(LLVMValueRef global)
{
    return LLVMGetModuleDataLayout(LLVMGetGlobalParent(global));
}

static bool is_expression(LLVMValueRef value, LLVMOpcode opcode)
{
    return LLVMIsAConstantExpr(value) && LLVMGetConstOpcode(value) == opcode;
}

static bool add_pointer(struct pattern *pattern, LLVMValueRef value, uint64_t offset)
{
    LLVMModuleRef module = LLVMGetGlobalParent(pattern->constant);
    struct pointer pointer = {.offset = offset, .is_relative = is_expression(value, LLVMTrunc)};
    int64_t origin = 0;
    if (LLVMStoreSizeOfType(layout_of(pattern->constant), LLVMTypeOf(value)) != (pointer.is_relative ? 4 : 8))
        return false;
    if (pointer.is_relative) {
        LLVMValueRef difference = LLVMGetOperand(value, 0);
        if (!is_expression(difference, LLVMSub) ||
            bitcode_constant_base(module, LLVMGetOperand(difference, 1), &origin) != pattern->constant)
            return false;
        value = LLVMGetOperand(difference, 0);
    }
    pointer.target = bitcode_constant_base(module, value, &pointer.addend);
    pointer.addend -= origin;
    LIST_ADD(pattern->pointers, pointer);
    return pointer.target;
}

static bool flatten(struct pattern *pattern, LLVMValueRef value, uint64_t offset)
{
    LLVMTargetDataRef layout = layout_of(pattern->constant);
    LLVMTypeRef type = LLVMTypeOf(value);
    if (is_expression(value, LLVMIntToPtr) && LLVMIsAConstantInt(LLVMGetOperand(value, 0)))
        value = LLVMGetOperand(value, 0);
    size_t size = LLVMIsNull(value) ? LLVMStoreSizeOfType(layout, type)
                                    : bitcode_store_constant(value, pattern->bytes + offset);
    memset(pattern->known + offset, UINT8_MAX, size);
    if (size || LLVMIsUndef(value) || LLVMIsNull(value))
        return true;
    if (!LLVMIsAConstantArray(value) && !LLVMIsAConstantStruct(value))
        return add_pointer(pattern, value, offset);
    for (int i = 0; i < LLVMGetNumOperands(value); i++) {
        uint64_t start = LLVMIsAConstantStruct(value)
                             ? LLVMOffsetOfElement(layout, type, i)
                             : i * LLVMABISizeOfType(layout, LLVMGetElementType(type));
        if (!flatten(pattern, LLVMGetOperand(value, i), offset + start))
            return false;
    }
    return true;
}

static struct pattern pattern_of(const struct scope *scope, LLVMValueRef constant)
{
    struct pattern pattern = {constant,
                              LLVMABISizeOfType(layout_of(constant), LLVMGlobalGetValueType(constant)),
                              .is_complete = false};
    if (pattern.size > scope->source.image->binary.file.size)
        return pattern;
    pattern.bytes = allocate(2, pattern.size);
    pattern.known = pattern.bytes + pattern.size;
    pattern.is_complete = flatten(&pattern, LLVMGetInitializer(constant), 0);
    return pattern;
}

static void pattern_free(struct pattern *pattern)
{
    free(pattern->bytes);
    free(pattern->pointers.items);
}

static bool is_constant_with(LLVMValueRef global, LLVMLinkage linkage)
{
    return LLVMIsAGlobalVariable(global) && LLVMIsGlobalConstant(global) &&
           LLVMGetLinkage(global) == linkage && !LLVMIsThreadLocal(global);
}

bool constant_is_nameless(const struct scope *scope, LLVMValueRef global)
{
    return !scope->source.module->is_packed && is_constant_with(global, LLVMPrivateLinkage);
}

static bool is_at(const struct scope *scope, LLVMValueRef constant, uint64_t address, struct sightings *inner,
                  int depth);

static bool pointer_matches(const struct scope *scope, const struct pointer *pointer, uint64_t table,
                            struct sightings *inner, int depth)
{
    struct binary *binary = &scope->source.image->binary;
    uint64_t value = 0;
    bool is_known = pointer->is_relative || binary_pointer(binary, table + pointer->offset, &value);
    if (pointer->is_relative) {
        int32_t distance;
        memcpy(&distance, binary_constant_bytes(binary, table + pointer->offset, sizeof distance),
               sizeof distance);
        value = table + distance;
    }
    value -= pointer->addend;
    if (constant_is_nameless(scope, pointer->target)) {
        if (inner)
            LIST_ADD(inner->list, (struct sighting){pointer->target, value});
        return is_known && depth < MAX_NESTING && is_at(scope, pointer->target, value, NULL, depth + 1);
    }
    struct place place;
    if (!bind_global(scope, pointer->target, &place, &(struct refusal){0}))
        return false;
    return !is_known || (place.kind == PLACE_DIRECT ? value == place.offset
                                                    : place.kind == PLACE_ABSOLUTE && value == place.addend);
}

static bool matches(const struct scope *scope, const struct pattern *pattern, uint64_t address,
                    struct sightings *inner, int depth)
{
    const uint8_t *bytes = binary_constant_bytes(&scope->source.image->binary, address, pattern->size);
    if (!bytes || !pattern->is_complete || address % MAX(LLVMGetAlignment(pattern->constant), 1))
        return false;
    for (size_t i = 0; i < pattern->size; i++)
        if ((bytes[i] ^ pattern->bytes[i]) & pattern->known[i])
            return false;
    FOR_LIST (pointer, pattern->pointers)
        if (!pointer_matches(scope, pointer, address, inner, depth))
            return false;
    return true;
}

static bool is_at(const struct scope *scope, LLVMValueRef constant, uint64_t address, struct sightings *inner,
                  int depth)
{
    if (!binary_constant_bytes(&scope->source.image->binary, address, 0))
        return false;
    struct pattern pattern = pattern_of(scope, constant);
    bool found = matches(scope, &pattern, address, inner, depth);
    pattern_free(&pattern);
    return found;
}

bool constant_is_at(const struct scope *scope, LLVMValueRef constant, uint64_t address,
                    struct sightings *inner)
{
    size_t count = inner->list.count;
    bool found = is_at(scope, constant, address, inner, 0);
    inner->list.count = found ? inner->list.count : count;
    return found;
}

struct search {
    uint64_t address;
    bool is_ambiguous;
};

/* A short constant, such as "", matches the start of many objects. */
static bool starts_another_object(const struct scope *scope, const struct pattern *pattern, uint64_t address)
{
    FOR_LIST (symbol, scope->source.image->binary.definitions)
        if (symbol->address == address && symbol->type == STT_OBJECT && symbol->size > pattern->size)
            return true;
    return false;
}

static void try_address(struct search *search, const struct scope *scope, const struct pattern *pattern,
                        uint64_t address)
{
    if (search->is_ambiguous || address == search->address || !matches(scope, pattern, address, NULL, 0))
        return;
    if (!search->address || starts_another_object(scope, pattern, search->address))
        search->address = address;
    else
        search->is_ambiguous = !starts_another_object(scope, pattern, address);
}

uint64_t constant_in_code(const struct scope *scope, LLVMValueRef constant)
{
    struct pattern pattern = pattern_of(scope, constant);
    struct search search = {0};
    /* Code that only reads at an address may be reading an equal number from a constant pool. */
    FOR_LIST (reference, scope->references.list)
        if (reference->is_taken)
            try_address(&search, scope, &pattern, reference->address);
    pattern_free(&pattern);
    return search.is_ambiguous ? 0 : search.address;
}

uint64_t constant_in_file(const struct scope *scope, LLVMValueRef constant)
{
    struct pattern pattern = pattern_of(scope, constant);
    struct search search = {0};
    uint64_t searched = 0, step = MAX(LLVMGetAlignment(constant), 1);
    FOR_LIST (section, scope->source.image->binary.constant_sections) {
        searched += section->range.end - section->range.start;
        search.is_ambiguous |= searched > MAX_SEARCHED_BYTES || !pattern.is_complete || !pattern.size;
        for (uint64_t at = align_up(section->range.start, step);
             at < section->range.end && !search.is_ambiguous; at += step)
            if (!((section->data[at - section->range.start] ^ pattern.bytes[0]) & pattern.known[0]))
                try_address(&search, scope, &pattern, at);
    }
    pattern_free(&pattern);
    return search.is_ambiguous ? 0 : search.address;
}

struct derived {
    LIST(LLVMValueRef) list;
};

static bool follow(struct derived *derived, LLVMValueRef pointer)
{
    FOR_LIST (seen, derived->list)
        if (*seen == pointer)
            return true;
    LIST_ADD(derived->list, pointer);
    return derived->list.count < MAX_DERIVED_POINTERS;
}

static bool only_reads(LLVMValueRef body, LLVMUseRef use, struct derived *derived)
{
    LLVMValueRef user = LLVMGetUser(use);
    if (!LLVMIsAInstruction(user))
        return is_expression(user, LLVMGetElementPtr) && follow(derived, user);
    if (LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)) != body)
        return true;
    LLVMOpcode opcode = ir_opcode(user);
    if (opcode == LLVMGetElementPtr || opcode == LLVMPHI || opcode == LLVMSelect)
        return follow(derived, user);
    return opcode == LLVMLoad || (ir_is_call(user) && !bitcode_call_captures(use));
}

bool constant_can_be_copied(const struct scope *scope, LLVMValueRef constant)
{
    if (!is_constant_with(constant, LLVMPrivateLinkage) && !is_constant_with(constant, LLVMInternalLinkage))
        return false;
    struct pattern pattern = pattern_of(scope, constant);
    struct derived derived = {0};
    bool can = pattern.is_complete && follow(&derived, constant);
    /* A copy would be too far from the original's other constants for 32 bits. */
    FOR_LIST (pointer, pattern.pointers)
        can &= !pointer->is_relative;
    for (size_t i = 0; can && i < derived.list.count; i++)
        FOR_USES (use, derived.list.items[i])
            can = can && only_reads(scope->source.body, use, &derived);
    free((void *)derived.list.items);
    pattern_free(&pattern);
    return can;
}
