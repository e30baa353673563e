/* The device's side of a CUDA program: adds its IR to the module as one more variable. The code stays as it
 * is. */
#include "common/protocol/cuda_format.h"
#include "plugin/plugin.h"

#include <llvm-c/DebugInfo.h>
#include <zstd.h>

/* Unlike a table of constants, it has contents or an address that the host can know. */
static bool is_device_variable(LLVMValueRef global)
{
    unsigned space = LLVMGetPointerAddressSpace(LLVMTypeOf(global));
    return (space == SPACE_GLOBAL || space == SPACE_CONSTANT) && LLVMGetFirstUse(global) &&
           (!LLVMIsGlobalConstant(global) || LLVMIsExternallyInitialized(global) ||
            LLVMIsDeclaration(global));
}

static bool can_embed(LLVMModuleRef module)
{
    FOR_FUNCTIONS (function, module)
        if (strstr(ir_name(function), "llvm.nvvm.texsurf.handle")) /* such a variable has no address */
            return false;
    return !LLVMGetModuleFlag(module, "openmp-device", strlen("openmp-device")) &&
           !LLVMGetNamedGlobal(module, DEVICE_IR);
}

static void add_variable(LLVMModuleRef module, const value_list *variables, LLVMMemoryBufferRef bitcode)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef word = LLVMInt64TypeInContext(context);
    char *frame = allocate(ZSTD_compressBound(LLVMGetBufferSize(bitcode)) + sizeof(uint64_t), 1);
    size_t size = embed_compress(frame, LLVMGetBufferStart(bitcode), LLVMGetBufferSize(bitcode));
    LLVMValueRef fields[] = {
        LLVMConstInt(word, DEVICE_IR_VERSION, false), LLVMConstInt(word, variables->count, false),
        LLVMConstInt(word, size, false),
        LLVMConstArray2(LLVMPointerTypeInContext(context, 0), variables->items, variables->count),
        LLVMConstStringInContext2(context, frame, align_up(size, sizeof(uint64_t)), true)};
    LLVMValueRef contents = LLVMConstStructInContext(context, fields, COUNT_OF(fields), false);
    LLVMValueRef global = LLVMAddGlobalInAddressSpace(module, LLVMTypeOf(contents), DEVICE_IR, SPACE_GLOBAL);
    LLVMSetInitializer(global, contents);
    LLVMSetAlignment(global, sizeof(uint64_t));
    LLVMSetLinkage(global, LLVMWeakAnyLinkage); /* modules may be linked together */
    free(frame);
}

/* Only such an access can see another value each time round a loop. */
static bool may_wait(LLVMValueRef function, struct value_map *visited)
{
    if (map_get(visited, function) != 0)
        return false;
    map_set(visited, function, 1);
    FOR_BODY (instruction, function) {
        LLVMOpcode opcode = ir_opcode(instruction);
        LLVMValueRef assembly =
            ir_is_call(instruction) ? LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)) : NULL;
        size_t length = 0;
        const char *text = assembly ? LLVMGetInlineAsmAsmString(assembly, &length) : "";
        if ((opcode == LLVMLoad && (LLVMGetVolatile(instruction) || LLVMGetOrdering(instruction))) ||
            ((opcode == LLVMAtomicRMW || opcode == LLVMAtomicCmpXchg) && LLVMGetFirstUse(instruction)) ||
            memchr(text, '[', length) ||
            (ir_callee(instruction) && may_wait(ir_callee(instruction), visited)))
            return true;
    }
    return false;
}

static void mark_waiters(LLVMModuleRef module)
{
    LLVMTypeRef byte = LLVMInt8TypeInContext(LLVMGetModuleContext(module));
    FOR_FUNCTIONS (function, module) {
        struct value_map visited = {0};
        if (!strchr(ir_name(function), '.') && may_wait(function, &visited)) {
            char *name = format(WAITS_PREFIX "%s", ir_name(function));
            LLVMValueRef mark = LLVMAddGlobalInAddressSpace(module, byte, name, SPACE_GLOBAL);
            LLVMSetInitializer(mark, LLVMConstNull(byte));
            LLVMSetLinkage(mark, LLVMWeakAnyLinkage);
            free(name);
        }
        map_clear(&visited);
    }
}

void plugin_embed_device(LLVMModuleRef module, LLVMTargetMachineRef machine, bool fuses_all)
{
    if (!can_embed(module))
        return;
    LLVMModuleRef copy = LLVMCloneModule(module);
    LLVMStripModuleDebugInfo(copy);
    if (contraction_spell_out(copy, machine, fuses_all)) {
        value_list variables = {0};
        LLVMValueRef twin = LLVMGetFirstGlobal(copy);
        FOR_GLOBALS (global, module) {
            if (is_device_variable(global)) {
                char *name = format(DEVICE_VARIABLE "%zu", variables.count);
                ir_rename(twin, name);
                free(name);
                LIST_ADD(variables, LLVMConstAddrSpaceCast(
                                        global, LLVMPointerTypeInContext(LLVMGetModuleContext(module), 0)));
            }
            twin = LLVMGetNextGlobal(twin);
        }
        LLVMMemoryBufferRef bitcode = bridge_write_bitcode(copy);
        add_variable(module, &variables, bitcode);
        mark_waiters(module);
        LLVMDisposeMemoryBuffer(bitcode);
        free(variables.items);
    }
    LLVMDisposeModule(copy);
}
