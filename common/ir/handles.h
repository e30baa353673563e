/* What the C++ files of the bridge share. */
#pragma once
#include "common/ir/bridge.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

struct flow {
    llvm::Function &function;
    llvm::TargetLibraryInfoImpl library_facts{llvm::Triple(function.getParent()->getTargetTriple())};
    llvm::TargetLibraryInfo library{library_facts, &function};
    llvm::TargetTransformInfo target{function.getDataLayout()};
    llvm::AssumptionCache assumptions{function};
    llvm::DominatorTree dominators{function};
    llvm::PostDominatorTree post_dominators{function};
    llvm::LoopInfo loops{dominators};
    std::optional<llvm::ScalarEvolution> evolution{std::in_place, function,   library,
                                                   assumptions,   dominators, loops};
    llvm::BasicAAResult basic_aliases{function.getDataLayout(), function, library, assumptions, &dominators};
#if LLVM_VERSION_MAJOR < 20
    llvm::TypeBasedAAResult type_aliases = llvm::TypeBasedAAResult();
#else
    llvm::TypeBasedAAResult type_aliases{false};
#endif
    llvm::AAResults aliases{library};
    llvm::SmallVector<llvm::BasicBlock *> block_list{
        llvm::to_vector(llvm::ReversePostOrderTraversal<llvm::Function *>(&function))};
    llvm::SmallVector<llvm::Loop *> loop_list{loops.getLoopsInPreorder()};
    /* By a block, and one that the way to it may not pass through. */
    llvm::DenseMap<std::pair<const llvm::BasicBlock *, const llvm::BasicBlock *>,
                   llvm::DenseSet<const llvm::BasicBlock *>>
        ancestors = decltype(ancestors)(); // NOLINT(readability-redundant-member-init): -Wextra wants it
};

inline llvm::Instruction *instruction_of(LLVMValueRef value)
{
    return llvm::unwrap<llvm::Instruction>(value);
}

inline llvm::Loop *unwrap(loop *handle)
{
    return reinterpret_cast<llvm::Loop *>(handle);
}

inline loop *handle_of(const llvm::Loop *value)
{
    return reinterpret_cast<loop *>(const_cast<llvm::Loop *>(value));
}

inline void translate(llvm::ValueToValueMapTy &map, LLVMValueRef *values, size_t count)
{
    for (LLVMValueRef &value : llvm::MutableArrayRef(values, count))
        if (llvm::Value *copy = value ? map.lookup(llvm::unwrap(value)) : nullptr)
            value = wrap(copy);
}

inline llvm::SmallVector<llvm::BasicBlock *> copy_blocks(llvm::SmallVector<llvm::BasicBlock *> blocks,
                                                         llvm::ValueToValueMapTy &map)
{
    for (llvm::BasicBlock *&block : blocks) {
        llvm::BasicBlock *copy = CloneBasicBlock(block, map, "", block->getParent());
        map[block] = copy;
        block = copy;
    }
    remapInstructionsInBlocks(blocks, map);
    return blocks;
}
