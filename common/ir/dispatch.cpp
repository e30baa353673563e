#include "common/ir/dispatch.h"

#include "common/ir/handles.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace
{

using Blocks = SetVector<BasicBlock *>;

/* A search can be gone through only once. */
template <typename Search> Blocks gather(const Search &search)
{
    Blocks blocks;
    for (BasicBlock *block : search)
        blocks.insert(block);
    return blocks;
}

/* Those on a way from the entry to `header` that a way from `header` reaches too. */
SmallVector<BasicBlock *> shared_blocks(BasicBlock *header)
{
    df_iterator_default_set<BasicBlock *> barrier;
    barrier.insert(header);
    const Blocks ahead = gather(depth_first_ext(&header->getParent()->getEntryBlock(), barrier));
    const Blocks after = gather(depth_first(header)), leading = gather(inverse_depth_first(header));
    return to_vector(make_filter_range(
        ahead, [&](BasicBlock *block) { return after.contains(block) && leading.contains(block); }));
}

/* An address that was hoisted out of the loop would come round in a register of its own. */
void sink_addresses(ArrayRef<BasicBlock *> blocks)
{
    for (BasicBlock *block : reverse(blocks))
        for (Instruction &value : make_early_inc_range(reverse(*block))) {
            auto *address = dyn_cast<GetElementPtrInst>(&value);
            if (!address || !address->hasAllConstantIndices())
                continue;
            for (Use &use : make_early_inc_range(address->uses())) {
                auto *user = cast<Instruction>(use.getUser());
                if (user->getParent() == block || isa<PHINode>(user))
                    continue;
                Instruction *copy = address->clone();
                copy->insertInto(user->getParent(), user->getIterator());
                use.set(copy);
            }
        }
}

/* Afterwards no value leaves one of the blocks, and no phi names one, but through these stack slots. */
SmallVector<AllocaInst *> demote(ArrayRef<BasicBlock *> blocks)
{
    SmallVector<Instruction *> values;
    SmallSetVector<PHINode *, 16> phis;
    for (BasicBlock *block : blocks) {
        for (Instruction &value : *block)
            if (value.isUsedOutsideOfBlock(block) || any_of(value.users(), IsaPred<PHINode>))
                values.push_back(&value);
        for (BasicBlock *joining : concat<BasicBlock *>(SmallVector{block}, to_vector(successors(block))))
            for (PHINode &phi : joining->phis())
                phis.insert(&phi);
    }
    SmallVector<AllocaInst *> slots;
    for (Instruction *value : values)
        slots.push_back(DemoteRegToStack(*value));
    for (PHINode *phi : phis)
        slots.push_back(DemotePHIToStack(phi));
    erase(slots, nullptr);
    return slots;
}

/* Of the cases' values. */
ConstantRange span_of(const SwitchInst &choice)
{
    auto span = ConstantRange::getEmpty(choice.getCondition()->getType()->getIntegerBitWidth());
    for (const auto &each : choice.cases())
        span = span.unionWith(each.getCaseValue()->getValue());
    return span;
}

Constant *add_table(Function &function, ArrayRef<BasicBlock *> blocks)
{
    const auto labels =
        map_to_vector(blocks, [](BasicBlock *block) -> Constant * { return BlockAddress::get(block); });
    auto *type = ArrayType::get(labels.front()->getType(), labels.size());
    auto *table = new GlobalVariable(*function.getParent(), type, true, GlobalValue::PrivateLinkage,
                                     ConstantArray::get(type, labels), "autojit.labels");
    table->setComdat(function.getComdat());
    return table;
}

} // namespace

void bridge_make_header(LLVMBasicBlockRef block, unsigned most)
{
    Function &function = *unwrap(block)->getParent();
    const SmallVector<BasicBlock *> shared = shared_blocks(unwrap(block));
    size_t size = 0;
    for (const BasicBlock *each : shared) {
        size += each->size();
        if (size > most || each->hasAddressTaken() || each->isEHPad() ||
            !isa<BranchInst, SwitchInst>(each->getTerminator()))
            return;
    }
    const Blocks after = gather(depth_first(unwrap(block)));
    sink_addresses(shared);
    const SmallVector<AllocaInst *> slots = demote(shared);
    SmallVector<BasicBlock *> ahead;
    for (BasicBlock &each : function)
        if (!after.contains(&each))
            ahead.push_back(&each);
    ValueToValueMapTy map;
    copy_blocks(shared, map);
    for (BasicBlock *each : ahead)
        for (BasicBlock *original : shared)
            each->getTerminator()->replaceSuccessorWith(original, cast<BasicBlock>(map[original]));
    DominatorTree dominators(function);
    PromoteMemToReg(slots, dominators);
    /* With one back edge, LLVM cannot take the loop apart again. */
    Blocks latches = gather(predecessors(unwrap(block)));
    latches.remove_if([&](BasicBlock *each) { return !after.contains(each); });
    if (latches.size() > 1)
        SplitBlockPredecessors(unwrap(block), latches.getArrayRef(), "");
}

void bridge_separate_labels(LLVMValueRef function)
{
    SplitIndirectBrCriticalEdges(*unwrap<Function>(function), false);
}

bool bridge_fits_table(LLVMValueRef choice)
{
    const ConstantRange span = span_of(*unwrap<SwitchInst>(choice));
    return !span.isEmptySet() && span.getBitWidth() <= 64 && !span.isSizeLargerThan(MOST_LABELS);
}

LLVMBasicBlockRef bridge_jump_by_table(LLVMValueRef choice, LLVMValueRef slot)
{
    SwitchInst &cases = *unwrap<SwitchInst>(choice);
    BasicBlock *block = cases.getParent();
    const bool has_default = !isa<UnreachableInst>(*cases.getDefaultDest()->getFirstNonPHIOrDbg());
    for (BasicBlock *target : SmallSetVector<BasicBlock *, 16>(succ_begin(block), succ_end(block)))
        if (isa<PHINode>(target->front()))
            SplitBlockPredecessors(target, block, "");
    ConstantRange span = span_of(cases);
    /* A few more entries save the subtraction, and for a byte the check. */
    if (span.getBitWidth() <= 8)
        span = ConstantRange::getFull(span.getBitWidth());
    else if (span.getUnsignedMax().ult(MOST_LABELS))
        span = ConstantRange(APInt::getZero(span.getBitWidth()), span.getUnsignedMax() + 1);
    const APInt first = span.isFullSet() ? APInt::getZero(span.getBitWidth()) : span.getLower();
    const uint64_t count =
        span.isFullSet() ? 1 << span.getBitWidth() : (span.getUpper() - first).getZExtValue();
    SmallVector<BasicBlock *> targets(count + 1, cases.getDefaultDest());
    for (const auto &each : cases.cases())
        targets[(each.getCaseValue()->getValue() - first).getZExtValue()] = each.getCaseSuccessor();

    BasicBlock *diverted = block->splitBasicBlock(&cases);
    block->getTerminator()->eraseFromParent();
    IRBuilder<> builder(block);
    builder.SetCurrentDebugLocation(cases.getDebugLoc());
    Value *index = builder.CreateZExt(builder.CreateSub(cases.getCondition(), builder.getInt(first)),
                                      builder.getInt64Ty());
    if (has_default && !span.isFullSet())
        index = builder.CreateBinaryIntrinsic(Intrinsic::umin, index, builder.getInt64(count));
    Constant *plain = add_table(*block->getParent(), targets);
    Value *table = plain;
    if (slot) {
        auto *variable = unwrap<GlobalVariable>(slot);
        auto *type = cast<ArrayType>(variable->getValueType());
        SmallVector<Constant *> words(type->getNumElements(), Constant::getNullValue(builder.getPtrTy()));
        words[1] = words[2] = plain;
        words[3] = add_table(*block->getParent(), SmallVector<BasicBlock *>(count + 1, diverted));
        variable->setInitializer(ConstantArray::get(type, words));
        table = builder.CreateLoad(builder.getPtrTy(),
                                   builder.CreateConstGEP1_64(builder.getPtrTy(), variable, 1), true);
    }
    IndirectBrInst *jump = builder.CreateIndirectBr(
        builder.CreateLoad(builder.getPtrTy(), builder.CreateGEP(builder.getPtrTy(), table, index)));

    SmallVector<uint32_t> weights;
    const bool is_weighed = extractBranchWeights(cases, weights);
    MapVector<BasicBlock *, uint32_t> sums;
    for (unsigned i = 0; i < cases.getNumSuccessors(); i++)
        sums[cases.getSuccessor(i)] += is_weighed ? weights[i] : 1 << 16;
    if (slot)
        sums[diverted] = 0;
    weights.clear();
    for (const auto &[target, weight] : sums) {
        jump->addDestination(target);
        weights.push_back(weight);
    }
    jump->setMetadata(LLVMContext::MD_prof, MDBuilder(block->getContext()).createBranchWeights(weights));
    if (!slot)
        DeleteDeadBlock(diverted);
    return slot ? wrap(diverted) : nullptr;
}
