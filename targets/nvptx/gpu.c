#include "targets/nvptx/gpu.h"

#include "common/ir/bitcode.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Linker.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

__asm__(".pushsection .rodata\n"
        "gpu_helpers: .incbin \"targets/nvptx/helpers.bc\"\n"
        "gpu_helpers_end:\n"
        ".popsection");
extern const char gpu_helpers[], gpu_helpers_end[];

static LLVMTargetMachineRef machine;

static void die_of(const char *problem)
{
    if (problem) {
        log_line("LLVM: %s", problem);
        abort();
    }
}

void gpu_start(LLVMValueRef kernel)
{
    LLVMModuleRef module = LLVMGetGlobalParent(kernel);
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    machine = LLVMCreateTargetMachine(LLVMGetTargetFromName("nvptx64"), LLVMGetTarget(module),
                                      text_attribute(kernel, "target-cpu"),
                                      text_attribute(kernel, "target-features"), LLVMCodeGenLevelAggressive,
                                      LLVMRelocDefault, LLVMCodeModelDefault);
    LLVMSetModuleDataLayout(module, LLVMCreateTargetDataLayout(machine)); /* an older Clang's is shorter */
    emit_start(module);
}

void gpu_run_passes(LLVMValueRef function, const char *passes)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPassesOnFunction(function, passes, machine, options);
    die_of(error ? LLVMGetErrorMessage(error) : NULL);
    LLVMDisposePassBuilderOptions(options);
}

void gpu_run_module_passes(LLVMModuleRef module, const char *passes)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(module, passes, machine, options);
    die_of(error ? LLVMGetErrorMessage(error) : NULL);
    LLVMDisposePassBuilderOptions(options);
}

void gpu_link_helpers(LLVMModuleRef module)
{
    LLVMModuleRef helpers = NULL;
    die_of(bitcode_open(gpu_helpers, (uintptr_t)gpu_helpers_end - (uintptr_t)gpu_helpers, &helpers));
    FOR_FUNCTIONS (function, helpers)
        for (const char *const *name = (const char *[]){"target-cpu", "target-features", NULL}; *name; name++)
            LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, *name, strlen(*name));
    LLVMSetTarget(helpers, LLVMGetTarget(module));
    die_of(LLVMLinkModules2(module, helpers) ? "the GPU's helpers do not link" : NULL);
}

char *gpu_emit(LLVMModuleRef module)
{
    char *problem = NULL;
    LLVMMemoryBufferRef buffer = NULL;
    if (LLVMVerifyModule(module, LLVMReturnStatusAction, &problem) ||
        LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMAssemblyFile, &problem, &buffer))
        die_of(problem);
    char *ptx = format("%.*s", (int)LLVMGetBufferSize(buffer), LLVMGetBufferStart(buffer));
    LLVMDisposeMemoryBuffer(buffer);
    return ptx;
}
