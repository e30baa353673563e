#include "plugin/bridge.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/GlobalsModRef.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Scalar/LowerConstantIntrinsics.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

struct pass {
    ModuleAnalysisManager &modules;

    FunctionAnalysisManager &functions(Function &function) const
    {
        return modules.getResult<FunctionAnalysisManagerModuleProxy>(*function.getParent()).getManager();
    }

    template <class Analysis> typename Analysis::Result &get(BasicBlock *block) const
    {
        return functions(*block->getParent()).getResult<Analysis>(*block->getParent());
    }
};

struct map : DenseMap<const void *, void *> {
};

namespace
{

struct AutojitPass : PassInfoMixin<AutojitPass> {
    bool before_lto;

    explicit AutojitPass(bool before_lto) : before_lto(before_lto) {}

    PreservedAnalyses run(Module &module, ModuleAnalysisManager &modules) const
    {
        pass state{modules};
        plugin_run(&state, wrap(&module), before_lto);
        return PreservedAnalyses::none();
    }
};

void register_pass(PassBuilder &builder)
{
    builder.registerOptimizerEarlyEPCallback(
        [](ModulePassManager &passes, OptimizationLevel level, ThinOrFullLTOPhase phase) {
            bool before_lto =
                phase == ThinOrFullLTOPhase::ThinLTOPreLink || phase == ThinOrFullLTOPhase::FullLTOPreLink;
            if (level != OptimizationLevel::O0 && (before_lto || phase == ThinOrFullLTOPhase::None))
                passes.addPass(AutojitPass(before_lto));
        });
    builder.registerPipelineParsingCallback(
        [](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
            if (name == "autojit")
                passes.addPass(AutojitPass(false));
            return name == "autojit";
        });
}

Loop *unwrap_loop(loop *handle)
{
    return reinterpret_cast<Loop *>(handle);
}

loop *const *wrap_loops(const std::vector<Loop *> &loops, size_t *count)
{
    *count = loops.size();
    return reinterpret_cast<loop *const *>(loops.data());
}

} // namespace

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo llvmGetPassPluginInfo()
{
    return {LLVM_PLUGIN_API_VERSION, "autojit", AUTOJIT_VERSION, register_pass};
}

void lower_constant_queries(pass *pass, LLVMModuleRef module)
{
    ModulePassManager passes;
    passes.addPass(createModuleToFunctionPassAdaptor(LowerConstantIntrinsicsPass()));
    passes.addPass(GlobalDCEPass());
    passes.run(*unwrap(module), pass->modules);
}

void recompute_alias_analysis(pass *pass, LLVMModuleRef module)
{
    pass->modules.invalidate(*unwrap(module), PreservedAnalyses::none());
    RecomputeGlobalsAAPass().run(*unwrap(module), pass->modules);
}

void pin_globals(LLVMModuleRef module, LLVMValueRef *globals, size_t count)
{
    appendToCompilerUsed(*unwrap(module), {reinterpret_cast<GlobalValue **>(globals), count});
}

bool is_dso_local(LLVMValueRef global)
{
    return unwrap<GlobalValue>(global)->isDSOLocal();
}

LLVMValueRef aliased_object(LLVMValueRef global)
{
    const GlobalObject *object = unwrap<GlobalValue>(global)->getAliaseeObject();
    const auto *ifunc = dyn_cast_or_null<GlobalIFunc>(object);
    return wrap(ifunc ? ifunc->getResolverFunction() : object);
}

map *map_new()
{
    return new map;
}

void map_free(map *map)
{
    delete map;
}

void *map_get(const map *map, const void *key)
{
    return map->lookup(key);
}

void map_put(map *map, const void *key, void *value)
{
    (*map)[key] = value;
}

loop *const *loops_open(pass *pass, LLVMValueRef function, size_t *count)
{
    Function &body = *unwrap<Function>(function);
    FunctionPassManager passes;
    passes.addPass(LoopSimplifyPass());
    passes.addPass(LCSSAPass());
    passes.run(body, pass->functions(body));
    return wrap_loops(pass->get<LoopAnalysis>(&body.front()).getTopLevelLoops(), count);
}

void loops_close(pass *pass, LLVMValueRef function)
{
    Function &body = *unwrap<Function>(function);
    pass->functions(body).invalidate(body, PreservedAnalyses::none());
}

loop *loop_around(pass *pass, LLVMBasicBlockRef block)
{
    return reinterpret_cast<loop *>(pass->get<LoopAnalysis>(unwrap(block)).getLoopFor(unwrap(block)));
}

loop *loop_parent(loop *loop)
{
    return reinterpret_cast<struct loop *>(unwrap_loop(loop)->getParentLoop());
}

loop *const *loop_children(loop *loop, size_t *count)
{
    return wrap_loops(unwrap_loop(loop)->getSubLoops(), count);
}

const LLVMBasicBlockRef *loop_blocks(loop *loop, size_t *count)
{
    *count = unwrap_loop(loop)->getNumBlocks();
    return reinterpret_cast<const LLVMBasicBlockRef *>(unwrap_loop(loop)->getBlocks().data());
}

bool loop_holds(loop *loop, LLVMBasicBlockRef block)
{
    return unwrap_loop(loop)->contains(unwrap(block));
}

LLVMBasicBlockRef loop_preheader(loop *loop)
{
    return unwrap_loop(loop)->isLoopSimplifyForm() ? wrap(unwrap_loop(loop)->getLoopPreheader()) : nullptr;
}

LLVMBasicBlockRef loop_latch(loop *loop)
{
    return wrap(unwrap_loop(loop)->getLoopLatch());
}

unsigned loop_line(loop *loop)
{
    DebugLoc start = unwrap_loop(loop)->getStartLoc();
    return start ? start.getLine() : 0;
}

unsigned loop_max_trips(pass *pass, loop *loop)
{
    Loop *self = unwrap_loop(loop);
    return pass->get<ScalarEvolutionAnalysis>(self->getHeader()).getSmallConstantMaxTripCount(self);
}

bool loop_must_vectorize(loop *loop)
{
    return hasVectorizeTransformation(unwrap_loop(loop)) & TM_Enable;
}

bool dominates(pass *pass, LLVMBasicBlockRef first, LLVMBasicBlockRef second)
{
    return pass->get<DominatorTreeAnalysis>(unwrap(first)).dominates(unwrap(first), unwrap(second));
}

bool is_unshared_object(pass *pass, LLVMValueRef pointer, LLVMBasicBlockRef block)
{
    BasicBlock *arrival = unwrap(block);
    return isIdentifiedFunctionLocal(unwrap(pointer)) &&
           !PointerMayBeCapturedBefore(unwrap(pointer), true, &arrival->front(),
                                       &pass->get<DominatorTreeAnalysis>(arrival), true, 0,
                                       &pass->get<LoopAnalysis>(arrival));
}

unsigned known_alignment(LLVMValueRef pointer, LLVMModuleRef module)
{
    return unwrap(pointer)->getPointerAlignment(unwrap(module)->getDataLayout()).value();
}

bool may_throw(LLVMValueRef instruction)
{
    return unwrap<Instruction>(instruction)->mayThrow();
}

LLVMBasicBlockRef split_block(pass *pass, LLVMValueRef first)
{
    BasicBlock *block = unwrap<Instruction>(first)->getParent();
    return wrap(SplitBlock(block, unwrap<Instruction>(first)->getIterator(),
                           &pass->get<DominatorTreeAnalysis>(block), &pass->get<LoopAnalysis>(block)));
}

void retarget_phis(LLVMBasicBlockRef block, LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    unwrap(block)->replacePhiUsesWith(unwrap(from), unwrap(to));
}

const char *source_name(LLVMValueRef value)
{
    SmallVector<DbgVariableRecord *> records;
    findDbgUsers(unwrap(value), records);
    auto only_converts = [](DIExpression::ExprOperand step) {
        return step.getOp() == dwarf::DW_OP_LLVM_convert || step.getOp() == dwarf::DW_OP_stack_value;
    };
    const char *name = nullptr;
    for (DbgVariableRecord *record : records)
        if (!record->hasArgList() && all_of(record->getExpression()->expr_ops(), only_converts) &&
            !record->getVariable()->getName().empty() && (!name || !record->getDebugLoc().getInlinedAt()))
            name = record->getVariable()->getName().data();
    return name;
}

LLVMMemoryBufferRef write_bitcode(LLVMModuleRef module)
{
    SmallVector<char, 0> bytes;
    {
        BitcodeWriter writer(bytes);
        writer.writeModule(*unwrap(module));
        writer.writeStrtab();
    }
    return LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "");
}

void adopt_debug_locations(LLVMValueRef function, LLVMValueRef from)
{
    Function &body = *unwrap<Function>(function);
    DISubprogram *original = unwrap<Function>(from)->getSubprogram();
    if (!original)
        return;
    auto *own = cast<DISubprogram>(MDNode::replaceWithDistinct(original->MDNode::clone()));
    own->replaceRetainedNodes({});
    body.setSubprogram(own);
    DenseMap<const MDNode *, MDNode *> cache;
    auto adopt = [&](const DebugLoc &location) {
        return DebugLoc::replaceInlinedAtSubprogram(location, *own, body.getContext(), cache);
    };
    for (BasicBlock &block : body)
        for (Instruction &instruction : block) {
            if (instruction.getDebugLoc())
                instruction.setDebugLoc(adopt(instruction.getDebugLoc()));
            instruction.setMetadata(LLVMContext::MD_DIAssignID, nullptr);
            updateLoopMetadataDebugLocations(instruction, [&](Metadata *operand) -> Metadata * {
                auto *location = dyn_cast_or_null<DILocation>(operand);
                return location ? adopt(location).get() : operand;
            });
        }
}
