#include "common/ir/handles.h"

#include <llvm/Analysis/CFG.h>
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

flow *flow_open(LLVMValueRef function)
{
    auto *opened = new flow{*unwrap<Function>(function)};
    opened->aliases.addAAResult(opened->basic_aliases);
    opened->aliases.addAAResult(opened->type_aliases);
    return opened;
}

void flow_close(flow *flow)
{
    delete flow;
}

void flow_forget_values(flow *flow)
{
    flow->evolution.emplace(flow->function, flow->library, flow->assumptions, flow->dominators, flow->loops);
}

LLVMBasicBlockRef *flow_blocks(flow *flow, size_t *count)
{
    *count = flow->block_list.size();
    return reinterpret_cast<LLVMBasicBlockRef *>(flow->block_list.data());
}

LLVMBasicBlockRef flow_dominator(flow *flow, LLVMBasicBlockRef block)
{
    const DomTreeNode *node = flow->dominators.getNode(unwrap(block));
    return node && node->getIDom() ? wrap(node->getIDom()->getBlock()) : nullptr;
}

bool flow_dominates(flow *flow, LLVMBasicBlockRef first, LLVMBasicBlockRef second)
{
    return flow->dominators.dominates(unwrap(first), unwrap(second));
}

bool flow_post_dominates(flow *flow, LLVMBasicBlockRef later, LLVMBasicBlockRef earlier)
{
    return flow->post_dominators.dominates(unwrap(later), unwrap(earlier));
}

bool flow_reaches(flow *flow, LLVMValueRef from, LLVMValueRef to)
{
    return isPotentiallyReachable(instruction_of(from), instruction_of(to), nullptr, &flow->dominators,
                                  &flow->loops);
}

bool flow_lies_between(flow *flow, LLVMValueRef first, LLVMValueRef middle, LLVMValueRef last)
{
    SmallPtrSet<BasicBlock *, 1> again;
    BasicBlock *start = instruction_of(first)->getParent();
    if (start != instruction_of(middle)->getParent())
        again.insert(start);
    else if (instruction_of(middle)->comesBefore(instruction_of(first)))
        return false;
    return flow_reaches(flow, first, middle) &&
           isPotentiallyReachable(instruction_of(middle), instruction_of(last), &again);
}

bool flow_may_clobber(flow *flow, LLVMValueRef writer, LLVMValueRef access)
{
    return isModSet(flow->aliases.getModRefInfo(instruction_of(writer),
                                                MemoryLocation::getOrNone(instruction_of(access))));
}

loop **flow_loops(flow *flow, size_t *count)
{
    *count = flow->loop_list.size();
    return reinterpret_cast<loop **>(flow->loop_list.data());
}

loop *flow_loop_of(flow *flow, LLVMBasicBlockRef block)
{
    return handle_of(flow->loops.getLoopFor(unwrap(block)));
}

struct loop_shape loop_shape(loop *loop)
{
    Loop *value = unwrap(loop);
    return {handle_of(value->getParentLoop()),
            wrap(value->getHeader()),
            wrap(value->getLoopPreheader()),
            wrap(value->getLoopLatch()),
            reinterpret_cast<LLVMBasicBlockRef *>(value->getBlocksVector().data()),
            value->getNumBlocks(),
            value->getLoopDepth(),
            value->isInnermost()};
}

bool loop_holds(loop *loop, LLVMBasicBlockRef block)
{
    return unwrap(loop)->contains(unwrap(block));
}

unsigned loop_trips(flow *flow, loop *loop)
{
    return flow->evolution->getSmallConstantTripCount(unwrap(loop));
}

unsigned loop_most_trips(flow *flow, loop *loop)
{
    return flow->evolution->getSmallConstantMaxTripCount(unwrap(loop));
}

unsigned loop_hint(loop *loop, const char *name)
{
    MDNode *hint = findOptionMDForLoop(unwrap(loop), name);
    auto *number = hint && hint->getNumOperands() == 2
                       ? mdconst::dyn_extract<ConstantInt>(hint->getOperand(1))
                       : nullptr;
    return number ? number->getZExtValue() : hint != nullptr;
}

void loop_set_hint(loop *loop, const char *name, unsigned value)
{
    addStringMetadataToLoop(unwrap(loop), name, value);
}

void loop_clear_hints(loop *loop)
{
    const bool progresses = hasMustProgress(unwrap(loop));
    unwrap(loop)->setLoopID(nullptr);
    if (progresses)
        unwrap(loop)->setLoopMustProgress();
}

bool loop_unroll(flow *flow, loop *loop, unsigned count)
{
    UnrollLoopOptions how{};
    how.Count = count;
    how.Force = true;
    return UnrollLoop(canonical(flow, loop), how, &flow->loops, &*flow->evolution, &flow->dominators,
                      &flow->assumptions, &flow->target, nullptr, true) != LoopUnrollResult::Unmodified;
}

bool loop_peel(flow *flow, loop *loop, unsigned count)
{
    Loop *value = canonical(flow, loop);
    ValueToValueMapTy map;
    return canPeel(value) && value->isSafeToClone() &&
           peelLoop(value, count, false, &flow->loops, &*flow->evolution, flow->dominators,
                    &flow->assumptions, true, map);
}

void loop_split(loop *loop, LLVMValueRef trips, LLVMValueRef *values, size_t count)
{
    const Loop *original = unwrap(loop);
    BasicBlock *header = original->getHeader(), *before = original->getLoopPreheader();
    BasicBlock *between = before->splitBasicBlock(before->getTerminator());
    ValueToValueMapTy map;
    map[between] = before;
    const SmallVector<BasicBlock *> blocks = copy_blocks(to_vector(original->blocks()), map);
    SmallVector<MDNode *> scopes;
    identifyNoAliasScopesToClone(blocks, scopes);
    cloneAndAdaptNoAliasScopes(scopes, blocks, header->getContext(), "");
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
    CodeExtractor extractor(canonical(flow, loop)->getBlocks(), &flow->dominators);
    Function *outlined = extractor.extractCodeRegion(CodeExtractorAnalysisCache(flow->function));
    return outlined ? wrap(outlined->user_back()) : nullptr;
}
