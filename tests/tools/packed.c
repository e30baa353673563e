/* packed FILE          prints what packed_open() finds
   packed FILE N        writes module N's bitcode
   packed FILE N loops  writes a module that, once preloaded into FILE (linked -no-pie -rdynamic), sets each
   of module N's slots to its outlined loop, run with the budget that loop_budget() gives */
#include "lifter/binary/packed.h"

#include "common/ir/ir.h"
#include "common/protocol/packed_format.h"

#include <fcntl.h>
#include <inttypes.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Comdat.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 256 };

static LLVMContextRef context;

static void print_tables(const struct packed *packed)
{
    printf("modules %zu\n", packed->module_count);
    for (size_t i = 0; i < packed->symbols.count; i++) {
        struct packed_symbol symbol = packed->symbols.items[i];
        const char *kind = symbol.is_ifunc          ? "ifunc"
                           : symbol.is_function     ? "function"
                           : symbol.is_thread_local ? "tls"
                                                    : "data";
        printf("%s %s %s%s module=%zu address=%" PRIx64 " size=%" PRIu64 "\n",
               symbol.is_defined ? "defines" : "uses", symbol.name, symbol.is_local ? "local-" : "", kind,
               symbol.module, symbol.address, symbol.size);
    }
    for (size_t i = 0; i < packed->loops.count; i++) {
        struct packed_loop loop = packed->loops.items[i];
        printf("loop %s depth=%u line=%u module=%zu function=%" PRIx64 " slot=%" PRIx64 "\n", loop.name,
               loop.depth, loop.line, loop.module, loop.function, loop.slot);
    }
}

static LLVMTypeRef word(void)
{
    return LLVMInt64TypeInContext(context);
}

static LLVMValueRef at_address(uint64_t address)
{
    return LLVMConstIntToPtr(LLVMConstInt(word(), address, false), LLVMPointerTypeInContext(context, 0));
}

static LLVMBasicBlockRef append_block(LLVMValueRef function)
{
    return LLVMAppendBasicBlockInContext(context, function, "");
}

/* What the loader cannot find by name comes from the tables. */
static void bind(const struct packed *packed, size_t index, LLVMValueRef global)
{
    char *name = format("%s", ir_name(global));
    LLVMValueRef outside = NULL;
    for (size_t i = 0; i < packed->symbols.count; i++) {
        struct packed_symbol symbol = packed->symbols.items[i];
        if (symbol.module == index && !strcmp(symbol.name, name) && !symbol.is_thread_local &&
            (symbol.is_local || LLVMGetVisibility(global) == LLVMHiddenVisibility))
            outside = at_address(symbol.address);
    }
    if (!outside) {
        LLVMModuleRef module = LLVMGetGlobalParent(global);
        LLVMTypeRef type = LLVMGlobalGetValueType(global);
        ir_rename(global, "");
        outside = LLVMGetTypeKind(type) == LLVMFunctionTypeKind ? LLVMAddFunction(module, name, type)
                                                                : LLVMAddGlobal(module, type, name);
        if (LLVMIsAGlobalVariable(global))
            LLVMSetThreadLocal(outside, LLVMIsThreadLocal(global));
    }
    LLVMReplaceAllUsesWith(global, outside);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    if (LLVMIsAFunction(global))
        LLVMDeleteFunction(global);
    else if (LLVMIsAGlobalVariable(global))
        LLVMDeleteGlobal(global);
    free(name);
}

/* A budget of 0 stands for a target that does nothing. */
static LLVMValueRef with_budget(LLVMValueRef loop, LLVMValueRef loop_budget)
{
    LLVMTypeRef type = LLVMGlobalGetValueType(loop);
    LLVMValueRef wrapper = LLVMAddFunction(LLVMGetGlobalParent(loop), "wrapper", type),
                 arguments[MAX_ARGUMENTS];
    LLVMSetLinkage(wrapper, LLVMInternalLinkage);
    LLVMBasicBlockRef entry = append_block(wrapper), run = append_block(wrapper),
                      skip = append_block(wrapper);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, entry);
    LLVMValueRef name = LLVMBuildGlobalString(builder, ir_name(loop), "");
    LLVMGetParams(wrapper, arguments);
    arguments[0] = LLVMBuildCall2(builder, LLVMGlobalGetValueType(loop_budget), loop_budget, &name, 1, "");
    LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, arguments[0], ""), skip, run);
    LLVMPositionBuilderAtEnd(builder, run);
    LLVMBuildRet(builder, LLVMBuildCall2(builder, type, loop, arguments, LLVMCountParams(wrapper), ""));
    LLVMPositionBuilderAtEnd(builder, skip);
    LLVMBuildRet(builder, LLVMConstNull(LLVMGetReturnType(type)));
    LLVMDisposeBuilder(builder);
    return wrapper;
}

static void keep_only_loops(const struct packed *packed, size_t index, LLVMModuleRef module)
{
    LIST(LLVMValueRef) globals = {0};
    for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(module); alias; alias = LLVMGetNextGlobalAlias(alias))
        LIST_ADD(globals, alias);
    FOR_GLOBALS (variable, module)
        if (LLVMGetLinkage(variable) == LLVMAppendingLinkage)
            LLVMDeleteGlobal(variable);
        else
            LIST_ADD(globals, variable);
    FOR_FUNCTIONS (function, module)
        if (!LLVMGetIntrinsicID(function) && !strstr(ir_name(function), ".loop."))
            LIST_ADD(globals, function);
    FOR_LIST (global, globals)
        bind(packed, index, *global);
    free(globals.items);
}

static void set_slots(const struct packed *packed, size_t index, LLVMModuleRef module)
{
    LLVMTypeRef pointer = LLVMTypeOf(at_address(0));
    LLVMValueRef loop_budget =
        LLVMAddFunction(module, "loop_budget", LLVMFunctionType(word(), &pointer, 1, false));
    LLVMValueRef start = LLVMAddFunction(module, "set_slots",
                                         LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false));
    LLVMSetLinkage(start, LLVMInternalLinkage);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, append_block(start));
    for (size_t i = 0; i < packed->loops.count; i++) {
        struct packed_loop loop = packed->loops.items[i];
        if (loop.module != index)
            continue;
        LLVMBuildStore(builder, with_budget(LLVMGetNamedFunction(module, loop.name), loop_budget),
                       at_address(loop.slot));
        LLVMBuildStore(builder,
                       LLVMBuildLoad2(builder, pointer,
                                      at_address(loop.slot + offsetof(struct format_slot, diverting_table)),
                                      ""),
                       at_address(loop.slot + offsetof(struct format_slot, table)));
    }
    LLVMBuildRetVoid(builder);
    LLVMDisposeBuilder(builder);
    LLVMValueRef constructor = LLVMAddGlobal(module, pointer, "");
    LLVMSetInitializer(constructor, start);
    LLVMSetSection(constructor, ".init_array");
    char *name = format("set_slots_%zu", index);
    ir_rename(constructor, name);
    free(name);
}

static bool write_module(const struct packed *packed, size_t index, bool only_loops, struct refusal *why)
{
    size_t size = 0;
    char *bitcode = packed_module(packed, index, &size, why);
    LLVMModuleRef module = NULL;
    if (!bitcode)
        return false;
    if (LLVMParseBitcodeInContext2(context, LLVMCreateMemoryBufferWithMemoryRange(bitcode, size, "", false),
                                   &module))
        return refuse(why, REASON_CORRUPT_IR, "it does not parse");
    if (only_loops) {
        keep_only_loops(packed, index, module);
        set_slots(packed, index, module);
    }
    return LLVMWriteBitcodeToFD(module, STDOUT_FILENO, false, false) == 0;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    elf_version(EV_CURRENT);
    context = LLVMContextCreate();
    struct packed packed;
    struct refusal why = {0};
    bool done = packed_open(elf_begin(open(argv[1], O_RDONLY), ELF_C_READ_MMAP, NULL), &packed, &why);
    if (done && argc == 2) {
        print_tables(&packed);
    } else if (done) {
        size_t index = strtoul(argv[2], NULL, 10);
        done = index < packed.module_count && write_module(&packed, index, argc > 3, &why);
    }
    if (!done)
        puts(refusal_text(&why));
    return !done;
}
