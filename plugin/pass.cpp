#include "plugin/pass.h"

#include <llvm/Analysis/GlobalsModRef.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Scalar/LowerConstantIntrinsics.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#if LLVM_VERSION_MAJOR < 22
#include <llvm/Passes/PassPlugin.h>
#else
#include <llvm/Plugins/PassPlugin.h>
#endif

using namespace llvm;

struct pass {
    ModuleAnalysisManager &modules;
};

namespace
{

// Only the target machine knows of -femulated-tls, and the builder has no accessor for it. An explicit
// instantiation may name a private member.
const TargetMachine *machine_of(const PassBuilder &builder);
template <TargetMachine *PassBuilder::*Member> struct Accessor {
    friend const TargetMachine *machine_of(const PassBuilder &builder)
    {
        return builder.*Member;
    }
};
template struct Accessor<&PassBuilder::TM>;

struct AutojitPass : PassInfoMixin<AutojitPass> {
    const TargetMachine *machine;
    bool before_lto;

    AutojitPass(const PassBuilder &builder, bool before_lto)
        : machine(machine_of(builder)), before_lto(before_lto)
    {
    }

    PreservedAnalyses run(Module &module, ModuleAnalysisManager &modules) const
    {
        pass state{modules};
        // LLVM 19 does not tell the phase, but Clang has flagged the module by now.
        plugin_run(&state, wrap(&module),
                   {before_lto || (LLVM_VERSION_MAJOR < 20 && module.getModuleFlag("EnableSplitLTOUnit")),
                    machine && machine->useEmulatedTLS()});
        return PreservedAnalyses::none();
    }
};

struct DevicePass : PassInfoMixin<DevicePass> {
    const TargetMachine *machine;

    PreservedAnalyses run(Module &module, ModuleAnalysisManager & /*unused*/) const
    {
        plugin_embed_device(wrap(&module),
                            reinterpret_cast<LLVMTargetMachineRef>(const_cast<TargetMachine *>(machine)),
                            machine->Options.AllowFPOpFusion == FPOpFusion::Fast);
        return PreservedAnalyses::none();
    }
};

void register_pass(PassBuilder &builder)
{
    // The tables hold assembly. Flang has none of its own, and so starts without a parser.
    InitializeNativeTargetAsmParser();
    builder.registerOptimizerEarlyEPCallback([&builder](ModulePassManager &passes, OptimizationLevel level,
                                                        ThinOrFullLTOPhase phase = ThinOrFullLTOPhase::None) {
        bool before_lto =
            phase == ThinOrFullLTOPhase::ThinLTOPreLink || phase == ThinOrFullLTOPhase::FullLTOPreLink;
        if (level != OptimizationLevel::O0 && (before_lto || phase == ThinOrFullLTOPhase::None))
            passes.addPass(AutojitPass(builder, before_lto));
    });
    builder.registerOptimizerLastEPCallback([&builder](ModulePassManager &passes, OptimizationLevel level,
                                                       ThinOrFullLTOPhase phase = ThinOrFullLTOPhase::None) {
        const TargetMachine *machine = machine_of(builder);
        if (level != OptimizationLevel::O0 && phase == ThinOrFullLTOPhase::None && machine &&
            machine->getTargetTriple().getArch() == Triple::nvptx64)
            passes.addPass(DevicePass{{}, machine});
    });
    builder.registerPipelineParsingCallback(
        [&builder](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
            if (name == "autojit")
                passes.addPass(AutojitPass(builder, false));
            return name == "autojit";
        });
}

} // namespace

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo llvmGetPassPluginInfo()
{
    return {LLVM_PLUGIN_API_VERSION, "autojit", AUTOJIT_VERSION, register_pass};
}

void pass_forget(pass *pass, LLVMValueRef changed)
{
    Function &function = *unwrap<Function>(changed);
    pass->modules.getResult<FunctionAnalysisManagerModuleProxy>(*function.getParent())
        .getManager()
        .invalidate(function, PreservedAnalyses::none());
}

void pass_prepare(pass *pass, LLVMModuleRef module)
{
    ModulePassManager passes;
    passes.addPass(createModuleToFunctionPassAdaptor(LowerConstantIntrinsicsPass()));
    passes.addPass(GlobalDCEPass());
    passes.addPass(createModuleToFunctionPassAdaptor(LoopSimplifyPass()));
    passes.addPass(createModuleToFunctionPassAdaptor(LCSSAPass()));
    passes.run(*unwrap(module), pass->modules);
}

void pass_recompute_aliases(pass *pass, LLVMModuleRef module)
{
    pass->modules.invalidate(*unwrap(module), PreservedAnalyses::none());
    RecomputeGlobalsAAPass().run(*unwrap(module), pass->modules);
}

void pass_toggle_code_motion()
{
    static struct {
        const char *name;
        bool other_value;
    } flags[] = {
        {"disable-machine-sink", true}, {"disable-machine-licm", true}, {"disable-machine-cse", true}};
    for (auto &flag : flags)
        if (auto *option = static_cast<cl::opt<bool> *>(cl::getRegisteredOptions().lookup(flag.name)))
            std::swap(option->getValue(), flag.other_value);
}

void pass_copy_dispatches()
{
    auto *option = static_cast<cl::opt<unsigned> *>(cl::getRegisteredOptions().lookup("tail-dup-pred-size"));
    if (option && !option->getNumOccurrences())
        option->setValue(400);
}
