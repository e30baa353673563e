/* The bridge's transformations of loops. */
#include "common/ir/handles.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>
#include <llvm/Transforms/Utils/LoopPeel.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

using namespace llvm;

namespace
{

Loop *canonical(flow *flow, loop *handle)
{
    Loop *value = unwrap(handle);
    simplifyLoop(value, &flow->dominators, &flow->loops, &*flow->evolution, &flow->assumptions, nullptr,
                 false);
    formLCSSARecursively(*value->getOutermostLoop(), flow->dominators, &flow->loops, &*flow->evolution);
    return value;
}

} // namespace

static bool unroll(flow *flow, loop *loop, unsigned count, bool has_remainder)
{
    UnrollLoopOptions how{};
    how.Count = count;
    how.Force = true;
    how.Runtime = how.AllowExpensiveTripCount = has_remainder;
    return UnrollLoop(canonical(flow, loop), how, &flow->loops, &*flow->evolution, &flow->dominators,
                      &flow->assumptions, &flow->target, nullptr, true) != LoopUnrollResult::Unmodified;
}

bool loop_unroll(flow *flow, loop *loop, unsigned count)
{
    return unroll(flow, loop, count, false);
}

bool loop_unroll_with_remainder(flow *flow, loop *loop, unsigned count)
{
    const unsigned trips = loop_trips(flow, loop);
    return unroll(flow, loop, count, !trips || trips % count);
}

bool loop_peel(flow *flow, loop *loop, unsigned count)
{
    Loop *value = canonical(flow, loop);
    ValueToValueMapTy map;
    return canPeel(value) && value->isSafeToClone() &&
           peelLoop(value, count, false, &flow->loops, &*flow->evolution, flow->dominators,
                    &flow->assumptions, true, map);
}

static void copy_loop(const Loop *original, ValueToValueMapTy &map)
{
    const SmallVector<BasicBlock *> blocks = copy_blocks(to_vector(original->blocks()), map);
    SmallVector<MDNode *> scopes;
    identifyNoAliasScopesToClone(blocks, scopes);
    cloneAndAdaptNoAliasScopes(scopes, blocks, original->getHeader()->getContext(), "");
}

void loop_version(loop *loop, LLVMValueRef condition, LLVMValueRef *values, size_t count)
{
    const Loop *original = unwrap(loop);
    BasicBlock *header = original->getHeader(), *before = original->getLoopPreheader();
    ValueToValueMapTy map;
    copy_loop(original, map);
    SmallVector<Loop::Edge> exits;
    original->getExitEdges(exits);
    for (const auto &[inside, outside] : exits)
        for (PHINode &phi : outside->phis()) {
            Value *value = phi.getIncomingValueForBlock(inside), *twin = map.lookup(value);
            phi.addIncoming(twin ? twin : value, cast<BasicBlock>(map[inside]));
        }
    before->getTerminator()->eraseFromParent();
    IRBuilder<>(before).CreateCondBr(unwrap(condition), cast<BasicBlock>(map[header]), header);
    translate(map, values, count);
}

void loop_split(loop *loop, LLVMValueRef trips, LLVMValueRef *values, size_t count)
{
    const Loop *original = unwrap(loop);
    BasicBlock *header = original->getHeader(), *before = original->getLoopPreheader();
    BasicBlock *between = before->splitBasicBlock(before->getTerminator());
    ValueToValueMapTy map;
    map[between] = before;
    copy_loop(original, map);
    auto *start = cast<BasicBlock>(map[header]), *latch = cast<BasicBlock>(map[original->getLoopLatch()]);

    IRBuilder<> maker(between->getTerminator());
    for (PHINode &phi : header->phis()) {
        PHINode *resumed = maker.CreatePHI(phi.getType(), 2);
        resumed->addIncoming(phi.getIncomingValueForBlock(between), before);
        resumed->addIncoming(cast<PHINode>(map[&phi])->getIncomingValueForBlock(latch), latch);
        phi.setIncomingValueForBlock(between, resumed);
    }
    before->getTerminator()->eraseFromParent();
    maker.SetInsertPoint(before);
    maker.CreateCondBr(maker.CreateIsNull(unwrap(trips)), between, start);

    maker.SetInsertPoint(start->begin());
    PHINode *done = maker.CreatePHI(maker.getInt64Ty(), 2);
    auto *branch = cast<BranchInst>(latch->getTerminator());
    maker.SetInsertPoint(branch);
    Value *next = maker.CreateNUWAdd(done, maker.getInt64(1));
    done->addIncoming(maker.getInt64(0), before);
    done->addIncoming(next, latch);
    if (branch->getSuccessor(0) != start)
        branch->swapSuccessors();
    branch->setCondition(maker.CreateICmpNE(next, unwrap(trips)));
    branch->setSuccessor(1, between);
    translate(map, values, count);
}

LLVMValueRef loop_outline(flow *flow, loop *loop)
{
    ArrayRef<BasicBlock *> blocks = canonical(flow, loop)->getBlocks();
    return bridge_outline(reinterpret_cast<LLVMBasicBlockRef *>(const_cast<BasicBlock **>(blocks.data())),
                          blocks.size());
}

LLVMValueRef bridge_outline(LLVMBasicBlockRef *blocks, size_t count)
{
    CodeExtractor extractor(ArrayRef(reinterpret_cast<BasicBlock **>(blocks), count));
    Function *outlined =
        extractor.extractCodeRegion(CodeExtractorAnalysisCache(*unwrap(*blocks)->getParent()));
    return outlined ? wrap(outlined->user_back()) : nullptr;
}
