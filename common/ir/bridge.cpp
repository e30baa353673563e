#include "common/ir/bridge.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/Loads.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopPeel.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

using namespace llvm;

struct flow {
    Function &function;
    TargetLibraryInfoImpl library_facts{function.getParent()->getTargetTriple()};
    TargetLibraryInfo library{library_facts, &function};
    TargetTransformInfo target{function.getDataLayout()};
    AssumptionCache assumptions{function};
    DominatorTree dominators{function};
    PostDominatorTree post_dominators{function};
    LoopInfo loops{dominators};
    std::optional<ScalarEvolution> evolution{std::in_place, function,   library,
                                             assumptions,   dominators, loops};
    BasicAAResult basic_aliases{function.getDataLayout(), function, library, assumptions, &dominators};
    TypeBasedAAResult type_aliases{false};
    AAResults aliases{library};
    SmallVector<BasicBlock *> block_list{to_vector(ReversePostOrderTraversal<Function *>(&function))};
    SmallVector<Loop *> loop_list{loops.getLoopsInPreorder()};
};

namespace
{
Instruction *instruction_of(LLVMValueRef value)
{
    return unwrap<Instruction>(value);
}

Loop *unwrap(loop *handle)
{
    return reinterpret_cast<Loop *>(handle);
}

loop *handle_of(const Loop *value)
{
    return reinterpret_cast<loop *>(const_cast<Loop *>(value));
}

const SCEV *unwrap(const term *handle)
{
    return reinterpret_cast<const SCEV *>(handle);
}

const term *handle_of(const SCEV *value)
{
    return isa<SCEVCouldNotCompute>(value) ? nullptr : reinterpret_cast<const term *>(value);
}

void translate(ValueToValueMapTy &map, LLVMValueRef *values, size_t count)
{
    for (LLVMValueRef &value : MutableArrayRef(values, count))
        if (Value *copy = value ? map.lookup(llvm::unwrap(value)) : nullptr)
            value = wrap(copy);
}

SmallVector<BasicBlock *> copy_blocks(SmallVector<BasicBlock *> blocks, ValueToValueMapTy &map)
{
    for (BasicBlock *&block : blocks) {
        BasicBlock *copy = CloneBasicBlock(block, map, "", block->getParent());
        map[block] = copy;
        block = copy;
    }
    remapInstructionsInBlocks(blocks, map);
    return blocks;
}

Loop *canonical(flow *flow, loop *handle)
{
    Loop *value = unwrap(handle);
    simplifyLoop(value, &flow->dominators, &flow->loops, &*flow->evolution, &flow->assumptions, nullptr,
                 false);
    formLCSSARecursively(*value->getOutermostLoop(), flow->dominators, &flow->loops, &*flow->evolution);
    return value;
}

term_kind kind_of(const SCEV *value)
{
    switch (value->getSCEVType()) {
    case scAddExpr:
        return TERM_SUM;
    case scMulExpr:
        return TERM_PRODUCT;
    case scUDivExpr:
        return TERM_QUOTIENT;
    case scAddRecExpr:
        return cast<SCEVAddRecExpr>(value)->isAffine() ? TERM_RECURRENCE : TERM_OTHER;
    case scSignExtend:
        return TERM_SIGN_EXTENSION;
    case scZeroExtend:
        return TERM_ZERO_EXTENSION;
    case scTruncate:
        return TERM_TRUNCATION;
    case scSMaxExpr:
    case scSMinExpr:
        return TERM_SIGNED_EXTREME;
    case scUMaxExpr:
    case scUMinExpr:
        return TERM_UNSIGNED_EXTREME;
    default:
        return TERM_OTHER;
    }
}
} // namespace

LLVMValueRef bridge_copy_function(LLVMValueRef function, LLVMValueRef *values, size_t count)
{
    ValueToValueMapTy map;
    Function *copy = CloneFunction(unwrap<Function>(function), map);
    translate(map, values, count);
    return wrap(copy);
}

void bridge_copy_blocks(LLVMValueRef function, LLVMValueRef *values, size_t count)
{
    ValueToValueMapTy map;
    copy_blocks(to_vector(make_pointer_range(drop_begin(*unwrap<Function>(function)))), map);
    translate(map, values, count);
}

LLVMModuleRef bridge_copy_module(LLVMValueRef *functions, size_t count)
{
    ValueToValueMapTy map;
    auto wanted = [&](const GlobalValue *value) {
        return !isa<Function>(value) || is_contained(ArrayRef(functions, count), wrap(value));
    };
    return wrap(CloneModule(*unwrap<Function>(*functions)->getParent(), map, wanted).release());
}

bool bridge_inline(LLVMValueRef call)
{
    InlineFunctionInfo information;
    return InlineFunction(*unwrap<CallBase>(call), information, true).isSuccess();
}

LLVMValueRef bridge_promote_call(LLVMValueRef call, LLVMValueRef callee)
{
    CallBase &site = *unwrap<CallBase>(call);
    Function *target = unwrap<Function>(callee);
    if (site.getFunctionType() != target->getFunctionType() || !isLegalToPromote(site, target))
        return nullptr;
    return wrap(&promoteCallWithIfThenElse(site, target));
}

LLVMValueRef bridge_plain_call(LLVMValueRef call)
{
    auto *invoke = dyn_cast<InvokeInst>(unwrap(call));
    return invoke ? wrap(changeToCall(invoke)) : call;
}

LLVMBasicBlockRef bridge_split_block(LLVMValueRef instruction)
{
    return wrap(instruction_of(instruction)->getParent()->splitBasicBlock(instruction_of(instruction)));
}

void bridge_hoist(LLVMValueRef instruction, LLVMValueRef before)
{
    Instruction *moved = instruction_of(instruction);
    moved->dropUBImplyingAttrsAndUnknownMetadata({LLVMContext::MD_tbaa});
    moved->moveBefore(instruction_of(before)->getIterator());
}

void bridge_move_after(LLVMValueRef instruction, LLVMValueRef previous)
{
    instruction_of(instruction)->moveAfter(instruction_of(previous));
}

bool bridge_comes_before(LLVMValueRef first, LLVMValueRef second)
{
    return instruction_of(first)->comesBefore(instruction_of(second));
}

void bridge_strip_debug(LLVMValueRef function)
{
    stripDebugInfo(*unwrap<Function>(function));
}

void bridge_append_metadata(LLVMValueRef instruction, const char *kind, LLVMMetadataRef node)
{
    Instruction *owner = instruction_of(instruction);
    MDNode *added = MDNode::get(owner->getContext(), {unwrap(node)});
    owner->setMetadata(kind, MDNode::concatenate(owner->getMetadata(kind), added));
}

LLVMMetadataRef bridge_new_alias_scope(LLVMContextRef context, LLVMMetadataRef domain)
{
    MDBuilder maker(*unwrap(context));
    return wrap(domain ? maker.createAnonymousAliasScope(unwrap<MDNode>(domain))
                       : maker.createAnonymousAliasScopeDomain());
}

LLVMValueRef bridge_fold(LLVMModuleRef module, LLVMValueRef value, LLVMValueRef *operands)
{
    const DataLayout &layout = unwrap(module)->getDataLayout();
    if (!operands)
        return wrap(ConstantFoldConstant(unwrap<Constant>(value), layout));
    const unsigned count = unwrap<User>(value)->getNumOperands();
    const ArrayRef<Constant *> constants(unwrap<Constant>(operands, count), count);
    if (auto *expression = dyn_cast<ConstantExpr>(unwrap(value)))
        return wrap(ConstantFoldConstant(expression->getWithOperands(constants), layout));
    return wrap(ConstantFoldInstOperands(instruction_of(value), constants, layout));
}

bool bridge_may_write(LLVMValueRef instruction)
{
    return instruction_of(instruction)->mayWriteToMemory();
}

bool bridge_always_continues(LLVMValueRef instruction)
{
    return isGuaranteedToTransferExecutionToSuccessor(instruction_of(instruction));
}

bool bridge_is_speculatable(LLVMValueRef instruction)
{
    const Instruction *value = instruction_of(instruction);
    return !value->mayReadOrWriteMemory() && isSafeToSpeculativelyExecuteWithVariableReplaced(value);
}

bool bridge_is_dereferenceable(LLVMValueRef load)
{
    const LoadInst *access = unwrap<LoadInst>(load);
    return isDereferenceablePointer(access->getPointerOperand(), access->getType(), access->getDataLayout());
}

LLVMValueRef bridge_strip_offset(LLVMValueRef instruction, LLVMValueRef pointer, int64_t *offset)
{
    const DataLayout &layout = instruction_of(instruction)->getDataLayout();
    return wrap(GetPointerBaseWithConstantOffset(unwrap(pointer), *offset, layout));
}

LLVMValueRef bridge_origin(LLVMValueRef pointer)
{
    SmallVector<const Value *> origins;
    getUnderlyingObjects(unwrap(pointer), origins);
    return origins.size() == 1 ? wrap(origins[0]) : nullptr;
}

LLVMMetadataRef bridge_variable(LLVMValueRef value)
{
    if (auto *global = dyn_cast<GlobalVariable>(unwrap(value))) {
        SmallVector<DIGlobalVariableExpression *> uses;
        global->getDebugInfo(uses);
        return uses.empty() ? nullptr : wrap(uses[0]->getVariable());
    }
    SmallVector<DbgVariableRecord *> records;
    findDbgValues(unwrap(value), records);
    DILocalVariable *best = nullptr;
    for (const DbgVariableRecord *record : records)
        if (record->getExpression()->getNumElements() == 0 &&
            (!best || !record->getDebugLoc().getInlinedAt()))
            if (!best || !best->isParameter() || record->getVariable()->isParameter())
                best = record->getVariable();
    return wrap(best);
}

source_entity bridge_source_entity(LLVMMetadataRef node)
{
    source_entity entity{};
    StringRef name = "";
    entity.tag = unwrap<DINode>(node)->getTag();
    if (auto *variable = dyn_cast<DIVariable>(unwrap(node))) {
        name = variable->getName();
        entity.type = wrap(variable->getType());
    } else if (auto *type = dyn_cast<DIType>(unwrap(node))) {
        name = type->getName();
        entity.offset = type->getOffsetInBits() / 8;
        entity.size = type->getSizeInBits() / 8;
        if (auto *derived = dyn_cast<DIDerivedType>(type))
            entity.type = wrap(derived->getBaseType());
        if (auto *composite = dyn_cast<DICompositeType>(type)) {
            entity.type = wrap(composite->getBaseType());
            entity.member_count = composite->getElements().size();
        }
    }
    entity.name = name.empty() ? "" : name.data();
    entity.name_length = name.size();
    return entity;
}

LLVMMetadataRef bridge_source_member(LLVMMetadataRef composite, unsigned index)
{
    return wrap(unwrap<DICompositeType>(composite)->getElements()[index]);
}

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

struct term_shape term_shape(flow *flow, const term *term)
{
    const SCEV *value = unwrap(term);
    const ConstantRange range = flow->evolution->getSignedRange(value).sextOrTrunc(64);
    const auto *recurrence = dyn_cast<SCEVAddRecExpr>(value);
    return {kind_of(value),
            static_cast<unsigned>(flow->evolution->getTypeSizeInBits(value->getType())),
            static_cast<unsigned>(value->operands().size()),
            reinterpret_cast<const struct term *const *>(value->operands().data()),
            recurrence ? handle_of(recurrence->getLoop()) : nullptr,
            range.getSignedMin().getSExtValue(),
            range.getSignedMax().getSExtValue()};
}

const term *term_of(flow *flow, LLVMValueRef value)
{
    return handle_of(flow->evolution->getSCEV(unwrap(value)));
}

const term *term_of_pointer(flow *flow, LLVMValueRef pointer, LLVMValueRef *base)
{
    const SCEV *whole = flow->evolution->getSCEV(unwrap(pointer));
    const auto *start = dyn_cast<SCEVUnknown>(flow->evolution->getPointerBase(whole));
    *base = start ? wrap(start->getValue()) : nullptr;
    return start ? handle_of(flow->evolution->removePointerBase(whole)) : nullptr;
}

const term *term_of_repeats(flow *flow, loop *loop)
{
    return handle_of(flow->evolution->getSymbolicMaxBackedgeTakenCount(unwrap(loop)));
}

const term *term_of_exact_repeats(flow *flow, loop *loop)
{
    const Loop *value = unwrap(loop);
    const BasicBlock *latch = value->getLoopLatch();
    return latch && value->getExitingBlock() == latch && isa<BranchInst>(latch->getTerminator())
               ? handle_of(flow->evolution->getBackedgeTakenCount(value))
               : nullptr;
}

bool term_distance(flow *flow, const term *from, const term *to, int64_t *distance)
{
    const std::optional<APInt> difference =
        flow->evolution->computeConstantDifference(unwrap(to), unwrap(from));
    *distance = difference ? difference->getSExtValue() : 0;
    return difference.has_value();
}

LLVMValueRef term_expand(flow *flow, const term *term, LLVMValueRef place)
{
    SCEVExpander expander(*flow->evolution, "", false);
    /* isSafeToExpandAt() refuses whatever is defined in the block of `place`. */
    const auto comes_later = [&](const SCEV *part) {
        const auto *leaf = dyn_cast<SCEVUnknown>(part);
        return isa<SCEVAddRecExpr>(part) ||
               (leaf && !flow->dominators.dominates(leaf->getValue(), instruction_of(place)));
    };
    if (SCEVExprContains(unwrap(term), comes_later) || !expander.isSafeToExpand(unwrap(term)))
        return nullptr;
    return wrap(expander.expandCodeFor(unwrap(term), nullptr, instruction_of(place)->getIterator()));
}
