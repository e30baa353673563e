#include "specializer/codegen/compile.h"

#include "common/base/options.h"
#include "common/ir/emit.h"
#include "targets/x86_64/levels.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Support.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdlib.h>
#include <sys/stat.h>

static LLVMTargetMachineRef machines[EFFORT_FULL + 1];
static LLVMPassBuilderOptionsRef pass_options;

/* The supervisor reports a worker that dies. */
static void die_on(bool failed, const char *message)
{
    if (failed) {
        log_line("LLVM: %s", message);
        abort();
    }
}

static void on_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *unused)
{
    (void)unused;
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
        die_on(true, LLVMGetDiagInfoDescription(diagnostic));
}

void compile_start(LLVMModuleRef module)
{
    /* A request to vectorize must not become a licence to reorder sums. */
    const char *flags[] = {"autojit", "-hints-allow-reordering=false", "-max-interleave-group-factor=32"};
    LLVMParseCommandLineOptions(COUNT_OF(flags), flags, NULL);
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    for (enum effort effort = EFFORT_QUICK; effort <= EFFORT_FULL; effort++)
        machines[effort] =
            LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), "x86_64-pc-linux-gnu", "x86-64", "",
                                    effort == EFFORT_QUICK ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault,
                                    LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMContextSetDiagnosticHandler(LLVMGetModuleContext(module), on_diagnostic, NULL);
    pass_options = LLVMCreatePassBuilderOptions();
    emit_start(module);
}

static void die_on_error(LLVMErrorRef error)
{
    die_on(error, error ? LLVMGetErrorMessage(error) : "");
}

void run_passes(LLVMValueRef function, const char *passes)
{
    die_on_error(LLVMRunPassesOnFunction(function, passes, machines[EFFORT_FULL], pass_options));
}

/* Which registers carry these depends on the instruction set. */
static bool holds_wide_vector(LLVMModuleRef module, LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) == LLVMVectorTypeKind)
        return size_of(module, type) > 16 || LLVMGetElementType(type) == bit_type;
    unsigned count = LLVMGetNumContainedTypes(type);
    LLVMTypeRef *parts = allocate(count, sizeof *parts);
    LLVMGetSubtypes(type, parts);
    bool found = false;
    for (unsigned i = 0; i < count; i++)
        found |= holds_wide_vector(module, parts[i]);
    free(parts);
    return found;
}

static bool passes_wide_vectors(LLVMValueRef function)
{
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    FOR_BODY (instruction, function)
        if (ir_is_call(instruction) && !ir_calls(instruction, "llvm.") &&
            holds_wide_vector(module, LLVMGetCalledFunctionType(instruction)))
            return true;
    return holds_wide_vector(module, LLVMGlobalGetValueType(function));
}

bool is_portable(LLVMValueRef function)
{
    FOR_BODY (instruction, function)
        if (ir_calls(instruction, "llvm.x86.") && !ir_calls(instruction, "llvm.x86.sse.") &&
            !ir_calls(instruction, "llvm.x86.sse2."))
            return false;
    return !passes_wide_vectors(function);
}

void retarget(LLVMValueRef function, unsigned vector_bits, bool gathers)
{
    const struct target *target = clone_target();
    char *own = format("%s", text_attribute(function, "target-features"));
    if (!passes_wide_vectors(function) && (!*own || has_feature(own, "sse2"))) {
        /* What the function was built with stays on, since it may use those intrinsics. */
        char *features = format("%s%s+prefer-no-scatter%s", target->features, *target->features ? "," : "",
                                gathers ? "" : ",+prefer-no-gather"),
             *rest = own;
        for (const char *feature; (feature = strsep(&rest, ","));)
            if (*feature == '+') {
                char *longer = format("%s,%s", features, feature);
                free(features);
                features = longer;
            }
        char *bits = format("%u", vector_bits);
        set_text_attribute(function, "target-cpu", target->cpu);
        set_text_attribute(function, "tune-cpu", target->tune);
        set_text_attribute(function, "target-features", features);
        set_text_attribute(function, "prefer-vector-width", bits);
        free(bits);
        free(features);
    }
    free(own);
}

static void dump(LLVMModuleRef module, LLVMTargetMachineRef machine, const char *name)
{
    char *ir = format("%s/%s.ll", options.dump, name), *assembly = format("%s/%s.s", options.dump, name);
    char *message = NULL;
    LLVMModuleRef copy = LLVMCloneModule(module);
    mkdir(options.dump, 0700);
    if (LLVMPrintModuleToFile(copy, ir, &message) ||
        LLVMTargetMachineEmitToFile(machine, copy, assembly, LLVMAssemblyFile, &message))
        log_line("cannot write %s: %s", ir, message);
    LLVMDisposeModule(copy);
    free(ir);
    free(assembly);
}

LLVMMemoryBufferRef compile(LLVMValueRef *functions, size_t count, enum effort effort, const char *dump_name)
{
    for (size_t i = 0; i < count; i++) {
        LLVMSetLinkage(functions[i], LLVMExternalLinkage);
        LLVMSetVisibility(functions[i], LLVMHiddenVisibility);
        LLVMSetAlignment(functions[i], 64);
        set_attribute(functions[i], "uwtable");
    }
    LLVMModuleRef module = bridge_copy_module(functions, count);
    if (!options.debug || effort == EFFORT_QUICK)
        LLVMStripModuleDebugInfo(module);
    die_on_error(LLVMRunPasses(module, "elim-avail-extern,globaldce", NULL, pass_options));
    char *message = NULL;
    bool broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
    die_on(broken, message);
    LLVMDisposeMessage(message);
    if (dump_name && options.dump)
        dump(module, machines[effort], dump_name);

    LLVMMemoryBufferRef object = NULL;
    broken = LLVMTargetMachineEmitToMemoryBuffer(machines[effort], module, LLVMObjectFile, &message, &object);
    die_on(broken, message);
    LLVMDisposeModule(module);
    return object;
}

bool compile_and_link(struct closure *closure, LLVMValueRef *functions, size_t count, enum effort effort,
                      const struct symbol *extra, struct linked *linked, struct refusal *why)
{
    LLVMMemoryBufferRef object = compile(functions, count, effort, NULL);
    *linked = (struct linked){0};
    return resolve_and_link(
        (struct bytes){(const uint8_t *)LLVMGetBufferStart(object), LLVMGetBufferSize(object)},
        closure_bindings(closure), extra, linked, why);
}
