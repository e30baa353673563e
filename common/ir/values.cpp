#include "common/ir/values.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

using namespace llvm;

LLVMBasicBlockRef bridge_split_block(LLVMValueRef instruction)
{
    return wrap(
        unwrap<Instruction>(instruction)->getParent()->splitBasicBlock(unwrap<Instruction>(instruction)));
}

void bridge_retarget_phis(LLVMBasicBlockRef block, LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    unwrap(block)->replacePhiUsesWith(unwrap(from), unwrap(to));
}

bool bridge_may_throw(LLVMValueRef instruction)
{
    return unwrap<Instruction>(instruction)->mayThrow();
}

unsigned bridge_alignment(LLVMValueRef pointer, LLVMModuleRef module)
{
    return unwrap(pointer)->getPointerAlignment(unwrap(module)->getDataLayout()).value();
}

bool bridge_is_dso_local(LLVMValueRef global)
{
    return unwrap<GlobalValue>(global)->isDSOLocal();
}

LLVMValueRef bridge_aliased_object(LLVMValueRef global)
{
    const GlobalObject *object = unwrap<GlobalValue>(global)->getAliaseeObject();
    const auto *ifunc = dyn_cast_or_null<GlobalIFunc>(object);
    return wrap(ifunc ? ifunc->getResolverFunction() : object);
}

void bridge_pin_globals(LLVMModuleRef module, LLVMValueRef *globals, size_t count)
{
    appendToCompilerUsed(*unwrap(module), {reinterpret_cast<GlobalValue **>(globals), count});
}

const char *bridge_source_name(LLVMValueRef value)
{
    SmallVector<DbgVariableRecord *> records;
#if LLVM_VERSION_MAJOR < 22
    SmallVector<DbgVariableIntrinsic *> intrinsics;
    findDbgUsers(intrinsics, unwrap(value), &records);
#else
    findDbgUsers(unwrap(value), records);
#endif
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

void bridge_adopt_debug_locations(LLVMValueRef function, LLVMValueRef from)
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

LLVMMemoryBufferRef bridge_write_bitcode(LLVMModuleRef module)
{
    SmallVector<char, 0> bytes;
    {
        BitcodeWriter writer(bytes);
        writer.writeModule(*unwrap(module));
        writer.writeStrtab();
    }
    return LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "");
}

bool name_is_library_function(const char *name)
{
    static const TargetLibraryInfoImpl library{Triple(LLVM_HOST_TRIPLE)};
    LibFunc function = {};
    return library.getLibFunc(name, function);
}

static bool can_copy(const Instruction &instruction)
{
    const auto *call = dyn_cast<CallBase>(&instruction);
    return !instruction.isEHPad() && !isa<AllocaInst>(instruction) && !instruction.getType()->isTokenTy() &&
           !(call &&
             (call->cannotDuplicate() || call->isConvergent() || call->hasFnAttr(Attribute::ReturnsTwice)));
}

LLVMBasicBlockRef bridge_copy_block_for(LLVMBasicBlockRef block, LLVMBasicBlockRef predecessor)
{
    BasicBlock *original = unwrap(block), *from = unwrap(predecessor);
    if (!isa<BranchInst>(from->getTerminator()) || count(successors(from), original) != 1 ||
        original->hasAddressTaken() || !isa<BranchInst, ReturnInst>(original->getTerminator()) ||
        is_contained(successors(original), original) || !all_of(*original, can_copy) ||
        any_of(original->phis(), [&](const PHINode &phi) {
            const auto *incoming = dyn_cast<Instruction>(phi.getIncomingValueForBlock(from));
            return incoming && incoming->getParent() == original;
        }))
        return nullptr;
    ValueToValueMapTy map;
    BasicBlock *copy = CloneBasicBlock(original, map, "", original->getParent());
    for (PHINode &phi : original->phis()) {
        cast<Instruction>(map[&phi])->eraseFromParent();
        map[&phi] = phi.removeIncomingValue(from, false);
    }
    remapInstructionsInBlocks({copy}, map);
    from->getTerminator()->replaceSuccessorWith(original, copy);
    for (BasicBlock *next : successors(copy))
        for (PHINode &phi : next->phis())
            phi.addIncoming(phi.getIncomingValueForBlock(original), copy);
    for (Instruction &value : *original) {
        SSAUpdater updater;
        updater.Initialize(value.getType(), "");
        updater.AddAvailableValue(original, &value);
        updater.AddAvailableValue(copy, map[&value]);
        for (Use *use : to_vector(make_pointer_range(value.uses())))
            if (auto *user = cast<Instruction>(use->getUser());
                user->getParent() != original || isa<PHINode>(user))
                updater.RewriteUse(*use);
    }
    return wrap(copy);
}

LLVMValueRef bridge_strip_offset(LLVMValueRef instruction, LLVMValueRef pointer, int64_t *offset)
{
    const DataLayout &layout = unwrap<Instruction>(instruction)->getDataLayout();
    return wrap(GetPointerBaseWithConstantOffset(unwrap(pointer), *offset, layout));
}
