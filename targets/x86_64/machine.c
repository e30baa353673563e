#include "targets/x86_64/machine.h"

#include "common/base/options.h"
#include "targets/x86_64/levels.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Support.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

static LLVMTargetMachineRef machines[EFFORT_FULL + 1];
static LLVMPassBuilderOptionsRef pass_options;

enum { TRAP_MASKS = 0x1f80 }; /* in MXCSR */

/* The supervisor reports a worker that dies. */
static void die_on(bool failed, const char *message)
{
    if (failed) {
        log_line("LLVM: %s", message);
        abort();
    }
}

static uint64_t largest_frame;
static bool has_remarks;
static machine_listener *remark_listener;
static void *remark_context;

static void on_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *unused)
{
    (void)unused;
    LLVMDiagnosticSeverity severity = LLVMGetDiagInfoSeverity(diagnostic);
    char *text = LLVMGetDiagInfoDescription(diagnostic);
    die_on(severity == LLVMDSError, text);
    const char *size = strstr(text, "stack frame size (");
    if (size)
        largest_frame = MAX(largest_frame, strtoull(strchr(size, '(') + 1, NULL, 10));
    else if (severity == LLVMDSRemark && remark_listener)
        remark_listener(bridge_remark_block(diagnostic), text, remark_context);
    LLVMDisposeMessage(text);
}

bool machine_listen(machine_listener *listener, void *state)
{
    remark_listener = listener;
    remark_context = state;
    return has_remarks;
}

uint64_t machine_large_frame(void)
{
    return largest_frame;
}

void machine_start(LLVMModuleRef module, bool remarks)
{
    /* A request to vectorize must not become a licence to reorder sums. A second vector loop for the
       remainder would seldom be reached in rehearsal. A short loop would get masked stores, which are slow
       and hold up later loads. The last scheduler, and long loops that are unrolled far, take much time for
       nothing. Our own pass decides which loops are unswitched. */
    const char *flags[] = {"autojit",
                           "-hints-allow-reordering=false",
                           "-max-interleave-group-factor=32",
                           "-enable-epilogue-vectorization=false",
                           "-vectorizer-min-trip-count=0",
                           "-disable-post-ra",
                           "-unroll-max-count=4",
                           "-unswitch-threshold=400",
                           "-enable-unswitch-cost-multiplier=false",
                           "-replexitval=always",

                           "-pass-remarks=loop-vectorize",
                           "-pass-remarks-missed=loop-vectorize",
                           "-pass-remarks-analysis=loop-vectorize"};
    enum { REMARK_FLAGS = 3 };
    has_remarks = remarks;
    LLVMParseCommandLineOptions((int)COUNT_OF(flags) - (remarks ? 0 : REMARK_FLAGS), flags, NULL);
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    for (enum effort effort = EFFORT_QUICK; effort <= EFFORT_FULL; effort++)
        machines[effort] =
            LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), "x86_64-pc-linux-gnu", "x86-64", "",
                                    (LLVMCodeGenOptLevel[]){LLVMCodeGenLevelNone, LLVMCodeGenLevelLess,
                                                            LLVMCodeGenLevelDefault}[effort],
                                    LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMSetTargetMachineFastISel(machines[EFFORT_FAIR], true);
    LLVMContextSetDiagnosticHandler(LLVMGetModuleContext(module), on_diagnostic, NULL);
    pass_options = LLVMCreatePassBuilderOptions();
    emit_start(module);
}

void machine_trust_profile(bool has_computed_goto)
{
    /* Without the two limits, laying out an interpreter and coalescing its registers take seconds. The copies
     * of a computed goto give each label a way to each other one. */
    const char *flags[] = {"autojit", "-enable-ext-tsp-block-placement",
                           has_computed_goto ? "-ext-tsp-block-placement-max-blocks=150"
                                             : "-ext-tsp-block-placement-max-blocks=1500",

                           "-enable-tail-merge=false", "-large-interval-freq-threshold=20"};
    LLVMParseCommandLineOptions((int)COUNT_OF(flags), flags, NULL);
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

bool machine_is_portable(LLVMValueRef function)
{
    FOR_BODY (instruction, function)
        if (ir_calls(instruction, "llvm.x86.") && !ir_calls(instruction, "llvm.x86.sse.") &&
            !ir_calls(instruction, "llvm.x86.sse2."))
            return false;
    return !passes_wide_vectors(function);
}

void machine_retarget(LLVMValueRef function, unsigned vector_bits)
{
    const struct target *target = clone_target();
    char *own = format("%s", text_attribute(function, "target-features"));
    if (!passes_wide_vectors(function) && (!*own || has_feature(own, "sse2"))) {
        /* What the function was built with stays on, since it may use those intrinsics. */
        char *features = format("%s%s+prefer-no-scatter,+prefer-no-gather", target->features,
                                *target->features ? "," : ""),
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

LLVMMemoryBufferRef machine_compile(LLVMValueRef *functions, size_t count, enum effort effort,
                                    const char *dump_name)
{
    for (size_t i = 0; i < count; i++) {
        LLVMSetLinkage(functions[i], LLVMExternalLinkage);
        LLVMSetVisibility(functions[i], LLVMHiddenVisibility);
        LLVMSetAlignment(functions[i], 64);
        set_attribute(functions[i], "uwtable");
        set_text_attribute(functions[i], "warn-stack-size", "4096");
    }
    LLVMModuleRef module = bridge_copy_module(functions, count);
    if (!options.debug || effort != EFFORT_FULL)
        LLVMStripModuleDebugInfo(module);
    die_on_error(LLVMRunPasses(module, "elim-avail-extern,globaldce", NULL, pass_options));
    char *message = NULL;
    bool broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
    die_on(broken, message);
    LLVMDisposeMessage(message);
    if (dump_name && options.dump)
        dump(module, machines[effort], dump_name);

    largest_frame = 0;
    LLVMMemoryBufferRef object = NULL;
    broken = LLVMTargetMachineEmitToMemoryBuffer(machines[effort], module, LLVMObjectFile, &message, &object);
    die_on(broken, message);
    LLVMDisposeModule(module);
    return object;
}

LLVMValueRef machine_emit_clock(LLVMBuilderRef builder, bool fenced)
{
    if (fenced)
        emit_intrinsic(builder, "llvm.x86.sse2.lfence", NULL, NULL, 0);
    LLVMValueRef ticks = emit_intrinsic(builder, "llvm.x86.rdtsc", NULL, NULL, 0);
    if (fenced)
        emit_intrinsic(builder, "llvm.x86.sse2.lfence", NULL, NULL, 0);
    return ticks;
}

static LLVMValueRef emit_assembly(LLVMBuilderRef builder, LLVMTypeRef result, const char *text,
                                  const char *constraints, LLVMValueRef *words, unsigned count)
{
    LLVMTypeRef type =
        LLVMFunctionType(result, (LLVMTypeRef[]){word_type, word_type, word_type, word_type}, count, false);
    LLVMValueRef code = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints), true,
                                         false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = LLVMBuildCall2(builder, type, code, words, count, "");
    LLVMAddCallSiteAttribute(
        call, LLVMAttributeFunctionIndex,
        LLVMCreateEnumAttribute(context, ir_attribute_kind("memory"), MEMORY_INACCESSIBLE));
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                             LLVMCreateEnumAttribute(context, ir_attribute_kind("nounwind"), 0));
    return call;
}

LLVMValueRef machine_emit_system_call(LLVMBuilderRef builder, LLVMValueRef *words, unsigned count)
{
    return emit_assembly(builder, word_type, "syscall", "={rax},0,{rdi},{rsi},{rdx},~{rcx},~{r11},~{flags}",
                         words, count);
}

LLVMValueRef machine_emit_floats_are_quiet(LLVMBuilderRef builder, LLVMValueRef slot)
{
    emit_intrinsic(builder, "llvm.x86.sse.stmxcsr", NULL, VALUES(slot));
    LLVMValueRef masks = LLVMConstInt(int_type, TRAP_MASKS, false);
    return emit_equal(builder, LLVMBuildAnd(builder, emit_load(builder, int_type, slot, 0), masks, ""),
                      masks);
}

bool machine_floats_trap(uint32_t control)
{
    return (control & TRAP_MASKS) != TRAP_MASKS;
}

/* `nopl DISPLACEMENT(%rax)`, with the checkpoint's number in the displacement's first byte. */
static const uint8_t checkpoint[CHECKPOINT_SIZE] = {0x0f, 0x1f, 0x80, 0, 0xa7, 0x17, 0x4a};
enum { CHECKPOINT_NUMBER = 3 };

void machine_emit_checkpoint(LLVMBuilderRef builder, uint8_t number)
{
    char *text = format("nopl 0x4a17a7%02x(%%rax)", number);
    emit_assembly(builder, void_type, text, "", NULL, 0);
    free(text);
}

int machine_checkpoint_at(const uint8_t *code)
{
    uint8_t expected[CHECKPOINT_SIZE];
    memcpy(expected, checkpoint, sizeof expected);
    expected[CHECKPOINT_NUMBER] = code[CHECKPOINT_NUMBER];
    return memcmp(code, expected, sizeof expected) == 0 ? code[CHECKPOINT_NUMBER] : -1;
}

void machine_arm_checkpoint(uint8_t *code, uint64_t address, uint64_t flag)
{
    int32_t distance = (int32_t)(flag - (address + CHECKPOINT_SIZE));
    memcpy(code, (uint8_t[CHECKPOINT_SIZE]){0xc6, 0x05, [6] = 1}, CHECKPOINT_SIZE); /* movb $1, flag(%rip) */
    memcpy(code + 2, &distance, sizeof distance);
}
