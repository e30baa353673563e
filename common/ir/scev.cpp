#include "common/ir/scev.h"

#include "common/ir/handles.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

using namespace llvm;

namespace
{

const SCEV *unwrap(const scev *handle)
{
    return reinterpret_cast<const SCEV *>(handle);
}

const scev *handle_of(const SCEV *value)
{
    return isa<SCEVCouldNotCompute>(value) ? nullptr : reinterpret_cast<const scev *>(value);
}

scev_kind kind_of(const SCEV *value)
{
    switch (value->getSCEVType()) {
    case scAddExpr:
        return SCEV_ADD;
    case scMulExpr:
        return SCEV_MUL;
    case scUDivExpr:
        return SCEV_UDIV;
    case scAddRecExpr:
        return cast<SCEVAddRecExpr>(value)->isAffine() ? SCEV_ADDREC : SCEV_OTHER;
    case scSignExtend:
        return SCEV_SEXT;
    case scZeroExtend:
        return SCEV_ZEXT;
    case scTruncate:
        return SCEV_TRUNC;
    case scSMaxExpr:
    case scSMinExpr:
        return SCEV_SIGNED_EXTREME;
    case scUMaxExpr:
    case scUMinExpr:
    case scSequentialUMinExpr:
        return SCEV_UNSIGNED_EXTREME;
    default:
        return SCEV_OTHER;
    }
}
} // namespace

struct scev_shape scev_shape(flow *flow, const scev *scev)
{
    const SCEV *value = unwrap(scev);
    const ConstantRange range = flow->evolution->getSignedRange(value).sextOrTrunc(64);
    const auto *recurrence = dyn_cast<SCEVAddRecExpr>(value);
    return {kind_of(value),
            static_cast<unsigned>(flow->evolution->getTypeSizeInBits(value->getType())),
            static_cast<unsigned>(value->operands().size()),
            reinterpret_cast<const struct scev *const *>(value->operands().data()),
            recurrence ? handle_of(recurrence->getLoop()) : nullptr,
            isa<SCEVUnknown>(value) ? wrap(cast<SCEVUnknown>(value)->getValue()) : nullptr,
            isa<SCEVSMinExpr, SCEVUMinExpr, SCEVSequentialUMinExpr>(value),
            range.getSignedMin().getSExtValue(),
            range.getSignedMax().getSExtValue()};
}

const scev *scev_of(flow *flow, LLVMValueRef value)
{
    return handle_of(flow->evolution->getSCEV(unwrap(value)));
}

const scev *scev_of_pointer(flow *flow, LLVMValueRef pointer, LLVMValueRef *base)
{
    const SCEV *whole = flow->evolution->getSCEV(unwrap(pointer));
    const auto *start = dyn_cast<SCEVUnknown>(flow->evolution->getPointerBase(whole));
    *base = start ? wrap(start->getValue()) : nullptr;
    return start ? handle_of(flow->evolution->removePointerBase(whole)) : nullptr;
}

const scev *scev_max_backedges(flow *flow, loop *loop)
{
    return handle_of(flow->evolution->getSymbolicMaxBackedgeTakenCount(unwrap(loop)));
}

const scev *scev_exact_backedges(flow *flow, loop *loop)
{
    const Loop *value = unwrap(loop);
    const BasicBlock *latch = value->getLoopLatch();
    return latch && value->getExitingBlock() == latch && isa<BranchInst>(latch->getTerminator())
               ? handle_of(flow->evolution->getBackedgeTakenCount(value))
               : nullptr;
}

bool scev_distance(flow *flow, const scev *from, const scev *to, int64_t *distance)
{
    const std::optional<APInt> difference =
        flow->evolution->computeConstantDifference(unwrap(to), unwrap(from));
    *distance = difference ? difference->getSExtValue() : 0;
    return difference.has_value();
}

int64_t scev_step(flow *flow, const scev *scev, loop *loop)
{
    const auto *walk = dyn_cast<SCEVAddRecExpr>(unwrap(scev));
    const auto *step = walk && walk->getLoop() == unwrap(loop)
                           ? dyn_cast<SCEVConstant>(walk->getStepRecurrence(*flow->evolution))
                           : nullptr;
    return step ? step->getAPInt().getSExtValue() : 0;
}

const scev *scev_exit_count(flow *flow, loop *loop, LLVMBasicBlockRef exiting)
{
    return handle_of(flow->evolution->getExitCount(unwrap(loop), unwrap(exiting)));
}

const scev *scev_minus(flow *flow, const scev *left, const scev *right)
{
    return handle_of(flow->evolution->getMinusSCEV(unwrap(left), unwrap(right)));
}

bool scev_is_invariant(flow *flow, const scev *scev, loop *loop)
{
    return flow->evolution->isLoopInvariant(unwrap(scev), unwrap(loop));
}

const scev *scev_times(flow *flow, const scev *left, const scev *right)
{
    return handle_of(flow->evolution->getMulExpr(unwrap(left), unwrap(right)));
}

bool scev_is_multiple(flow *flow, const scev *scev, uint64_t power_of_two)
{
    return flow->evolution->getMinTrailingZeros(unwrap(scev)) >= Log2_64(power_of_two);
}

bool scev_is_available(flow *flow, const scev *scev, LLVMValueRef place)
{
    /* isSafeToExpandAt() refuses whatever is defined in the block of `place`. */
    const auto comes_later = [&](const SCEV *part) {
        const auto *leaf = dyn_cast<SCEVUnknown>(part);
        const auto *recurrence = dyn_cast<SCEVAddRecExpr>(part);
        return (recurrence && !recurrence->getLoop()->contains(instruction_of(place))) ||
               (leaf && !flow->dominators.dominates(leaf->getValue(), instruction_of(place)));
    };
    return !SCEVExprContains(unwrap(scev), comes_later) &&
           SCEVExpander(*flow->evolution, "", false).isSafeToExpand(unwrap(scev));
}

LLVMValueRef scev_expand(flow *flow, const scev *scev, LLVMValueRef place)
{
    if (!scev_is_available(flow, scev, place))
        return nullptr;
    SCEVExpander expander(*flow->evolution, "", false);
    return wrap(expander.expandCodeFor(unwrap(scev), nullptr, instruction_of(place)->getIterator()));
}
