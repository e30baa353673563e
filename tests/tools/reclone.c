/* Plays `autojit serve`, copied beside the library as `autojit`: compiles each function whose name matches
   AUTOJIT_MATCH, unspecialized and with every body that the lifter offers, and diverts its site to the copy.
   The file AUTOJIT_TRACE gets a line for each function. Clones are saved in the directory AUTOJIT_SAVED, if
   that is set, and a later run takes them from there. With AUTOJIT_LOOPS, a function's first loop is taken
   instead. */
#include "common/base/config.h"
#include "common/base/files.h"
#include "common/ir/ir.h"
#include "lifter/closure/resolve.h"
#include "patcher/app.h"
#include "patcher/site.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_BODIES = 32, MAX_FILE_SIZE = 1 << 24 };

struct clone {
    const struct function *function;
    uint64_t mark; /* a byte that the clone sets */
};

static LIST(struct clone) clones;
static int trace;

static LLVMTargetMachineRef machine_for(LLVMModuleRef module)
{
    LLVMTargetRef target = LLVMGetTargetFromName("x86-64");
    return LLVMCreateTargetMachine(target, LLVMGetTarget(module), "x86-64", "", LLVMCodeGenLevelLess,
                                   LLVMRelocPIC, LLVMCodeModelSmall);
}

static void call_bodies(struct closure *closure, const char *root)
{
    size_t count = 0;
    for (LLVMValueRef caller = closure_root(closure); caller; caller = LLVMGetNextFunction(caller)) {
        FOR_BODY (call, caller) {
            LLVMValueRef callee = ir_callee(call),
                         body = callee && count < MAX_BODIES ? closure_body(closure, callee) : NULL;
            if (!body)
                continue;
            if (!LLVMGetFirstUse(body))
                dprintf(trace, "%s took %s\n", root, ir_name(callee));
            count += !LLVMGetFirstUse(body);
            LLVMSetOperand(call, LLVMGetNumOperands(call) - 1, body);
        }
    }
}

static void mark_entry(LLVMValueRef root)
{
    LLVMModuleRef module = LLVMGetGlobalParent(root);
    LLVMTypeRef byte = LLVMInt8TypeInContext(LLVMGetModuleContext(module));
    LLVMValueRef mark = LLVMAddGlobal(module, byte, "autojit.mark");
    LLVMSetInitializer(mark, LLVMConstNull(byte));
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    LLVMPositionBuilderBefore(builder, ir_first_in_body(root));
    LLVMSetVolatile(LLVMBuildStore(builder, LLVMConstAllOnes(byte), mark), true);
    LLVMDisposeBuilder(builder);
    LLVMRemoveEnumAttributeAtIndex(root, LLVMAttributeFunctionIndex, ir_attribute_kind("memory"));
    LLVMSetLinkage(root, LLVMExternalLinkage);
    ir_rename(root, "autojit.entry");
}

static LLVMMemoryBufferRef compile(struct closure *closure, const char *name)
{
    call_bodies(closure, name);
    mark_entry(closure_root(closure));
    LLVMModuleRef module = LLVMCloneModule(closure_module(closure));
    LLVMVerifyModule(module, LLVMAbortProcessAction, NULL);
    LLVMTargetMachineRef machine = machine_for(module);
    LLVMPassBuilderOptionsRef settings = LLVMCreatePassBuilderOptions();
    LLVMMemoryBufferRef object = NULL;
    char *message = NULL;
    if (LLVMRunPasses(module, "cgscc(inline),function(early-cse,instsimplify),globaldce", machine,
                      settings) ||
        LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &object))
        abort();
    LLVMDisposePassBuilderOptions(settings);
    LLVMDisposeTargetMachine(machine);
    LLVMDisposeModule(module);
    return object;
}

struct saved {
    char *object, *bindings;
    size_t object_size, bindings_size;
};

static bool build(const struct function *function, struct saved *saved, struct refusal *why)
{
    struct closure *closure = closure_open(function, why);
    if (!closure)
        return false;
    LLVMMemoryBufferRef object = compile(closure, function->name);
    saved->object = (char *)LLVMGetBufferStart(object);
    saved->object_size = LLVMGetBufferSize(object);
    saved->bindings = bindings_save(closure_bindings(closure), &saved->bindings_size);
    closure_close(closure);
    return true;
}

/* Even a new clone goes through its saved bindings, so that every test covers them. */
static struct bindings *obtain(const struct function *function, struct saved *saved, struct refusal *why)
{
    const char *directory = getenv("AUTOJIT_SAVED");
    struct function_id id = function_identify(function);
    char *object = format("%s/%lx-%lx-%lu.o", directory ? directory : "", id.image.hash, id.offset, id.loop);
    char *names = format("%s.bindings", object);
    struct bindings *bindings = NULL;
    if (directory && function_find(id) == function &&
        !file_load(object, MAX_FILE_SIZE, &saved->object, &saved->object_size) &&
        !file_load(names, MAX_FILE_SIZE, &saved->bindings, &saved->bindings_size)) {
        bindings = bindings_load(saved->bindings, saved->bindings_size);
        dprintf(trace, "%s %s\n", function->name, bindings ? "reused" : "stale");
    }
    if (!bindings && build(function, saved, why)) {
        bindings = bindings_load(saved->bindings, saved->bindings_size);
        if (!bindings ||
            (directory && (file_replace(AT_FDCWD, object, 0600, saved->object, saved->object_size) ||
                           file_replace(AT_FDCWD, names, 0600, saved->bindings, saved->bindings_size))))
            abort();
    }
    free(names);
    free(object);
    return bindings;
}

static void reclone(const struct function *function)
{
    struct clone clone = {function, 0};
    struct refusal why = {0};
    struct saved saved;
    struct linked linked;
    struct site site;
    struct bindings *bindings = obtain(function, &saved, &why);
    if (bindings &&
        resolve_and_link((struct bytes){(const uint8_t *)saved.object, saved.object_size}, bindings, NULL,
                         &linked, &why) &&
        (function->loop ? site_open_loop(&site, function->slot, &why)
                        : site_open_entry(&site, function->code, image_fd(function->image), &why)) &&
        !site_settle(&site, linked_address(&linked, "autojit.entry")))
        clone.mark = linked_address(&linked, "autojit.mark");
    else
        dprintf(trace, "%s declined: %s\n", function->name, refusal_text(&why));
    bindings_free(bindings);
    LIST_ADD(clones, clone);
}

static void consider(const struct function *function, void *pattern)
{
    if (fnmatch(pattern, function->name, 0) != 0)
        return;
    if (getenv("AUTOJIT_LOOPS"))
        function_loops(function, &function, 1);
    FOR_LIST (clone, clones)
        if (clone->function == function)
            return;
    reclone(function);
}

static void print_marks(void)
{
    FOR_LIST (clone, clones) {
        uint8_t mark = 0;
        if (clone->mark && app_read(clone->mark, &mark, 1) >= 0)
            dprintf(trace, "%s%s %s\n", clone->function->name, clone->function->loop ? " loop" : "",
                    mark ? "ran" : "idle");
    }
}

int main(void)
{
    char *pattern = getenv("AUTOJIT_MATCH"), *path = getenv("AUTOJIT_TRACE");
    trace = path ? open(path, O_WRONLY | O_CREAT | O_APPEND, 0666) : -1;
    if (!pattern || trace < 0 || !config_load(getenv("AUTOJIT_CONFIG"), getenv("AUTOJIT_OPTIONS")) ||
        app_connect())
        return 2;
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    functions_visit(consider, pattern);
    app_ready();
    for (uint64_t unloads = 0;;) {
        enum app_event event = app_wait(-1, 10UL * MS);
        if (event == APP_GONE)
            return 0;
        if (event == APP_EXITING)
            print_marks();
        if (unloads != app_unload_count()) {
            unloads = app_unload_count();
            images_forget_transient();
        }
        if (event == APP_QUIET)
            functions_visit(consider, pattern);
        else
            app_resume();
    }
}
