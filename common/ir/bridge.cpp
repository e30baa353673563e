#include "common/ir/handles.h"

#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/Loads.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

void bridge_exit_without_memory(int status)
{
    static int kept_status;
    kept_status = status;
    install_bad_alloc_error_handler([](void *, const char *, bool) { std::_Exit(kept_status); });
    install_out_of_memory_new_handler();
}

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

void flow_frequencies(flow *flow, double *frequencies)
{
    const BranchProbabilityInfo chances(flow->function, flow->loops);
    const BlockFrequencyInfo blocks(flow->function, chances, flow->loops);
    for (const BasicBlock *block : flow->block_list)
        *frequencies++ =
            (double)blocks.getBlockFreq(block).getFrequency() / (double)blocks.getEntryFreq().getFrequency();
}

LLVMModuleRef bridge_copy_module(LLVMValueRef *functions, size_t count)
{
    ValueToValueMapTy map;
    auto wanted = [&](const GlobalValue *value) {
        return !isa<Function>(value) || is_contained(ArrayRef(functions, count), wrap(value));
    };
    return wrap(CloneModule(*unwrap<Function>(*functions)->getParent(), map, wanted).release());
}

bool bridge_replace_global(LLVMValueRef global, LLVMValueRef instruction)
{
    auto *variable = unwrap<GlobalVariable>(global);
    convertUsersOfConstantsToInstructions({variable});
    variable->removeDeadConstantUsers();
    if (!all_of(variable->users(), IsaPred<Instruction>))
        return false;
    variable->replaceAllUsesWith(unwrap(instruction));
    variable->eraseFromParent();
    return true;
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

void bridge_hoist(LLVMValueRef instruction, LLVMValueRef before)
{
    Instruction *moved = instruction_of(instruction);
    moved->dropUBImplyingAttrsAndUnknownMetadata({LLVMContext::MD_tbaa});
    moved->moveBefore(instruction_of(before)->getIterator());
}

void bridge_merge_access(LLVMValueRef kept, LLVMValueRef other)
{
    auto *store = unwrap<StoreInst>(kept), *twin = unwrap<StoreInst>(other);
    store->setAlignment(std::min(store->getAlign(), twin->getAlign()));
    combineMetadataForCSE(store, twin, true);
}

void bridge_move_after(LLVMValueRef instruction, LLVMValueRef previous)
{
    instruction_of(instruction)->moveAfter(instruction_of(previous));
}

bool bridge_comes_before(LLVMValueRef first, LLVMValueRef second)
{
    return instruction_of(first)->comesBefore(instruction_of(second));
}

LLVMBasicBlockRef bridge_remark_block(LLVMDiagnosticInfoRef remark)
{
    const auto *about_code = dyn_cast<DiagnosticInfoIROptimization>(unwrap(remark));
    return about_code ? wrap(about_code->getCodeRegion()) : nullptr;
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

LLVMValueRef bridge_origin(LLVMValueRef pointer)
{
    SmallVector<const Value *> origins;
    getUnderlyingObjects(unwrap(pointer), origins);
    return origins.size() == 1 ? wrap(origins[0]) : nullptr;
}

LLVMMetadataRef bridge_variable(LLVMValueRef value)
{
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

LLVMMetadataRef bridge_variable_at(LLVMValueRef pointer, uint64_t *offset)
{
    auto *global = dyn_cast<GlobalVariable>(unwrap(pointer));
    if (!global) {
        const auto declared = findDVRDeclares(unwrap(pointer));
        return declared.empty() ? nullptr : wrap(declared.front()->getVariable());
    }
    SmallVector<DIGlobalVariableExpression *> members; // a common block has several
    global->getDebugInfo(members);
    DIGlobalVariable *found = nullptr;
    int64_t nearest = 0;
    for (const DIGlobalVariableExpression *member : members) {
        int64_t start = 0;
        if (member->getExpression()->extractIfOffset(start) && (uint64_t)start <= *offset &&
            start >= nearest) {
            found = member->getVariable();
            nearest = start;
        }
    }
    *offset -= nearest;
    return wrap(found);
}

source_entity bridge_source_entity(LLVMMetadataRef node)
{
    source_entity entity{};
    StringRef name = "";
    entity.tag = unwrap<DINode>(node)->getTag();
    if (auto *variable = dyn_cast<DIVariable>(unwrap(node))) {
        name = variable->getName();
        entity.type = wrap(variable->getType());
        entity.is_fortran = variable->getFilename().rsplit('.').second.starts_with_insensitive("f");
    } else if (auto *type = dyn_cast<DIType>(unwrap(node))) {
        name = type->getName();
        entity.offset = type->getOffsetInBits() / 8;
        entity.size = type->getSizeInBits() / 8;
        if (auto *derived = dyn_cast<DIDerivedType>(type))
            entity.type = wrap(derived->getBaseType());
        if (auto *composite = dyn_cast<DICompositeType>(type)) {
            entity.type = wrap(composite->getBaseType());
            entity.member_count = composite->getElements().size();
            entity.is_descriptor = composite->getRawDataLocation();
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

void bridge_clear_fast_math(LLVMValueRef instruction, unsigned flags)
{
    const LLVMFastMathFlags kept = LLVMGetFastMathFlags(instruction) & ~flags;
    instruction_of(instruction)->copyFastMathFlags(FastMathFlags());
    LLVMSetFastMathFlags(instruction, kept);
}
