/* The bridge's analyses. The plugin links this file too, so it builds with every LLVM that the plugin
 * supports. */
#include "common/ir/handles.h"

#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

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

/* LLVM's own search gives up after 32 blocks. */
static void add_ancestors(const BasicBlock *block, const BasicBlock *barrier,
                          DenseSet<const BasicBlock *> &found)
{
    for (SmallVector<const BasicBlock *> left{block}; !left.empty();)
        for (const BasicBlock *earlier : predecessors(left.pop_back_val()))
            if (found.insert(earlier).second && earlier != barrier)
                left.push_back(earlier);
}

static bool reaches(flow *flow, const Instruction *from, const Instruction *to, const BasicBlock *barrier)
{
    if (from->getParent() == to->getParent() && (from == to || from->comesBefore(to)))
        return true;
    const auto [known, is_new] = flow->ancestors.try_emplace({to->getParent(), barrier});
    if (is_new && to->getParent() != barrier)
        add_ancestors(to->getParent(), barrier, known->second);
    return known->second.contains(from->getParent());
}

bool flow_reaches(flow *flow, LLVMValueRef from, LLVMValueRef to)
{
    return reaches(flow, instruction_of(from), instruction_of(to), nullptr);
}

bool flow_lies_between(flow *flow, LLVMValueRef first, LLVMValueRef middle, LLVMValueRef last)
{
    const Instruction *start = instruction_of(first), *end = instruction_of(last);
    if (start->getParent() == instruction_of(middle)->getParent() &&
        instruction_of(middle)->comesBefore(start))
        return end->getParent() == start->getParent() && end->comesBefore(start);
    const bool is_barrier = end->getParent() != start->getParent() || start->comesBefore(end);
    return flow_reaches(flow, first, middle) &&
           reaches(flow, instruction_of(middle), end, is_barrier ? start->getParent() : nullptr);
}

bool flow_may_clobber(flow *flow, LLVMValueRef writer, LLVMValueRef access)
{
    return isModSet(flow->aliases.getModRefInfo(instruction_of(writer),
                                                MemoryLocation::getOrNone(instruction_of(access))));
}

bool flow_is_unshared(flow *flow, LLVMValueRef pointer, LLVMBasicBlockRef block)
{
    return isIdentifiedFunctionLocal(unwrap(pointer)) &&
           !PointerMayBeCapturedBefore(unwrap(pointer), true,
#if LLVM_VERSION_MAJOR < 21
                                       true,
#endif
                                       &unwrap(block)->front(), &flow->dominators, true, 0, &flow->loops);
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

bool loop_is_simplified(loop *loop)
{
    return unwrap(loop)->isLoopSimplifyForm();
}

bool loop_must_vectorize(loop *loop)
{
    return hasVectorizeTransformation(unwrap(loop)) & TM_Enable;
}

unsigned loop_line(loop *loop)
{
    DebugLoc start = unwrap(loop)->getStartLoc();
    return start ? start.getLine() : 0;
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
