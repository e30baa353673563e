#include "specializer/passes/prepare/promises.h"

#include "common/ir/bitcode.h"
#include "common/ir/dispatch.h"
#include "common/ir/value_map.h"
#include "common/protocol/packed_format.h"

#include <stdlib.h>

enum {
    MEMORY_WRITES = 0xaaaaaaaa,
    MEMORY_READS_INACCESSIBLE = 1 << 2
}; /* two bits for each kind of memory */

/* Of functions that are called, and of calls. Those of arguments and results describe one call and its
   values, as the language or the callee's own code has them, so they all stay; LLVM's inliner turns `noalias`
   into scopes. */
static const char *const lasting_attributes[] = {
    /* What the callee's code does, whoever calls it. */
    "noreturn",
    "returns_twice",
    "willreturn",
    "nofree",
    "nosync",
    "speculatable",
    "convergent",
    "strictfp",
    "allocsize",
    "allockind",
    "nocreateundeforpoison",
    /* How to call it. */
    "nonlazybind",
    "nobuiltin",
    "builtin",
    "nomerge",
    "noduplicate",
    "nocf_check",
    "alignstack",
    /* Advice, which cannot be wrong. */
    "cold",
    "hot",
    "noinline",
    /* weaken_effects() decides on these two. */
    "memory",
    "nounwind",
};

static const char *const lasting_metadata[] = {
    /* The language's rules for one loaded value. */
    "range",
    "nonnull",
    "noundef",
    "align",
    "dereferenceable",
    "dereferenceable_or_null",
    "invariant.load",
    /* `restrict` of functions that were inlined at build time. The inliner renames the scopes for each copy.
     */
    "alias.scope",
    "noalias",
    /* Hints on loops, and the groups that they name. A call's group would spread to its callee's stack, so it
       goes. */
    "llvm.loop",
    "llvm.access.group",
    /* Advice, and where it came from. */
    "prof",
    "unpredictable",
    "nontemporal",
    "srcloc",
    "dbg",
    MARK_THREADED,
    MARK_COUNTDOWN,
    /* rename_types() confines it to one body. */
    "tbaa",
};

static bool is_listed(unsigned kind, const char *const *names, size_t count,
                      unsigned (*kind_of)(const char *))
{
    for (size_t i = 0; i < count; i++)
        if (kind_of(names[i]) == kind)
            return true;
    return false;
}

static LLVMAttributeRef find(LLVMValueRef owner, const char *name)
{
    return (LLVMIsAFunction(owner) ? LLVMGetEnumAttributeAtIndex : LLVMGetCallSiteEnumAttribute)(
        owner, LLVMAttributeFunctionIndex, ir_attribute_kind(name));
}

static void drop(LLVMValueRef owner, unsigned kind)
{
    (LLVMIsAFunction(owner) ? LLVMRemoveEnumAttributeAtIndex
                            : LLVMRemoveCallSiteEnumAttribute)(owner, LLVMAttributeFunctionIndex, kind);
}

static void weaken_effects(LLVMValueRef owner, bool is_library, bool has_arguments)
{
    LLVMAttributeRef memory = find(owner, "memory");
    uint64_t effects = memory ? LLVMGetEnumAttributeValue(memory) : UINT32_MAX;
    /* All C functions are `nounwind`, yet exceptions and cancellation pass through them. */
    if (!memory || !find(owner, "willreturn"))
        drop(owner, ir_attribute_kind("nounwind"));
    /* A function that takes a lock touches only its argument, and yet other threads' stores appear. What was
       inaccessible to its file may be the variables of a body that is now inlined. */
    if (!is_library &&
        (effects & MEMORY_INACCESSIBLE || (effects & MEMORY_WRITES && !find(owner, "nosync"))) &&
        effects != MEMORY_READS_INACCESSIBLE)
        drop(owner, ir_attribute_kind("memory"));
    /* Such as __errno_location(), whose answer changes when a fiber moves to another thread. */
    if (effects == MEMORY_NONE && !has_arguments)
        (LLVMIsAFunction(owner) ? LLVMAddAttributeAtIndex : LLVMAddCallSiteAttribute)(
            owner, LLVMAttributeFunctionIndex,
            LLVMCreateEnumAttribute(context, ir_attribute_kind("memory"), MEMORY_READS_INACCESSIBLE));
}

static void weaken_attributes(LLVMValueRef owner, LLVMValueRef call)
{
    bool is_function = LLVMIsAFunction(owner);
    unsigned count = (is_function ? LLVMGetAttributeCountAtIndex
                                  : LLVMGetCallSiteAttributeCount)(owner, LLVMAttributeFunctionIndex);
    LLVMAttributeRef *all = allocate(count, sizeof *all);
    (is_function ? LLVMGetAttributesAtIndex : LLVMGetCallSiteAttributes)(owner, LLVMAttributeFunctionIndex,
                                                                         all);
    for (unsigned i = 0; i < count; i++)
        if (!LLVMIsStringAttribute(all[i]) && !is_listed(LLVMGetEnumAttributeKind(all[i]), lasting_attributes,
                                                         COUNT_OF(lasting_attributes), ir_attribute_kind))
            drop(owner, LLVMGetEnumAttributeKind(all[i]));
    free(all);
    weaken_effects(owner, ir_callee(call) && name_is_library_function(ir_name(ir_callee(call))),
                   LLVMGetNumArgOperands(call));
}

/* The same node of type-based alias information under another root. LLVM compares only types with the same
   root, so memory that an allocator hands from one file to another may change its type on the way, as it
   could before. */
static LLVMValueRef rename_types(LLVMValueRef node, LLVMValueRef root, struct value_map *renamed)
{
    if (!LLVMIsAMDNode(node) || LLVMIsAValueAsMetadata(node))
        return node;
    LLVMValueRef known = LLVMGetMDNodeNumOperands(node) < 2 ? root : map_get_pointer(renamed, node);
    if (known)
        return known;
    unsigned count = LLVMGetMDNodeNumOperands(node);
    LLVMValueRef *parts = allocate(count, sizeof *parts);
    LLVMGetMDNodeOperands(node, parts);
    for (unsigned i = 0; i < count; i++)
        parts[i] = rename_types(parts[i], root, renamed);
    map_set_pointer(renamed, node, known = LLVMMDNodeInContext(context, parts, count));
    free(parts);
    return known;
}

/* Flang says through types that one call's arguments do not overlap. Two calls' arguments may. */
static bool types_name_arguments(LLVMValueRef node)
{
    unsigned length;
    while (LLVMGetMDNodeNumOperands(node) >= 2)
        node = LLVMGetOperand(node, 1);
    const char *name =
        LLVMGetMDNodeNumOperands(node) ? LLVMGetMDString(LLVMGetOperand(node, 0), &length) : NULL;
    return !name || !memmem(name, length, "Simple C", strlen("Simple C"));
}

static void weaken_metadata(LLVMValueRef instruction)
{
    size_t count;
    LLVMValueMetadataEntry *entries = LLVMInstructionGetAllMetadataOtherThanDebugLoc(instruction, &count);
    for (unsigned i = 0; i < count; i++) {
        unsigned kind = LLVMValueMetadataEntriesGetKind(entries, i);
        if (!is_listed(kind, lasting_metadata, COUNT_OF(lasting_metadata), metadata_kind) ||
            (kind == metadata_kind("llvm.access.group") && ir_is_call(instruction)))
            LLVMSetMetadata(instruction, kind, NULL);
    }
    LLVMDisposeValueMetadataEntries(entries);
}

void promises_weaken(LLVMValueRef body, bool is_root)
{
    /* The clone counts, and calls the original, whatever the root promised. */
    static const char *const dropped[] = {
        "memory",     "nosync", "nofree",  "willreturn", "speculatable", "norecurse",   "nounwind",
        "nocallback", "cold",   "optsize", "minsize",    "optnone",      "alwaysinline"};
    for (size_t i = 0; i < COUNT_OF(dropped); i++)
        drop_attribute(body, dropped[i]);
    LLVMValueRef name = LLVMMDStringInContext(context, ir_name(body), strlen(ir_name(body)));
    LLVMValueRef root = LLVMMDNodeInContext(context, &name, 1);
    struct value_map renamed = {0};
    FOR_BODY (instruction, body) {
        weaken_metadata(instruction);
        LLVMValueRef types = LLVMGetMetadata(instruction, metadata_kind("tbaa"));
        if (types && !is_root)
            LLVMSetMetadata(instruction, metadata_kind("tbaa"),
                            types_name_arguments(types) ? NULL : rename_types(types, root, &renamed));
        if (!ir_is_call(instruction) || ir_calls(instruction, "llvm.") ||
            LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)))
            continue;
        weaken_attributes(instruction, instruction);
        if (ir_callee(instruction))
            weaken_attributes(ir_callee(instruction), instruction);
    }
    map_clear(&renamed);
}

bool promises_bind_thread(LLVMValueRef body)
{
    FOR_BODY (instruction, body)
        for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
            LLVMValueRef operand = LLVMGetOperand(instruction, i);
            operand = ir_kind(operand) == LLVMPointerTypeKind && LLVMIsAConstantExpr(operand)
                          ? bridge_origin(operand)
                          : operand;
            if (ir_calls(instruction, "llvm.thread.pointer") ||
                (operand && LLVMIsAGlobalVariable(operand) && LLVMIsThreadLocal(operand)))
                return true;
        }
    return false;
}
