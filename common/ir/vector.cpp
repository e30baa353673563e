#include "common/ir/vector.h"

#include "common/ir/handles.h"

#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

bool vector_has_intrinsic(LLVMValueRef call)
{
    const auto *intrinsic = dyn_cast<IntrinsicInst>(unwrap(call));
    return intrinsic && isTriviallyVectorizable(intrinsic->getIntrinsicID()) &&
           !intrinsic->getType()->isStructTy();
}

bool vector_keeps_scalar(LLVMValueRef call, unsigned argument)
{
    return isVectorIntrinsicWithScalarOpAtArg(unwrap<IntrinsicInst>(call)->getIntrinsicID(), argument,
                                              nullptr);
}

LLVMValueRef vector_emit_intrinsic(LLVMBuilderRef builder, LLVMValueRef call, LLVMTypeRef result,
                                   LLVMValueRef *arguments)
{
    const IntrinsicInst *model = unwrap<IntrinsicInst>(call);
    return wrap(unwrap(builder)->CreateIntrinsic(unwrap(result), model->getIntrinsicID(),
                                                 ArrayRef(unwrap(arguments), model->arg_size())));
}

LLVMValueRef vector_emit_masked_load(LLVMBuilderRef builder, LLVMTypeRef type, LLVMValueRef pointer,
                                     LLVMValueRef mask)
{
    return wrap(unwrap(builder)->CreateMaskedLoad(unwrap(type), unwrap(pointer), Align(1), unwrap(mask),
                                                  Constant::getNullValue(unwrap(type))));
}

LLVMValueRef vector_emit_masked_store(LLVMBuilderRef builder, LLVMValueRef value, LLVMValueRef pointer,
                                      LLVMValueRef mask)
{
    return wrap(unwrap(builder)->CreateMaskedStore(unwrap(value), unwrap(pointer), Align(1), unwrap(mask)));
}

bool vector_may_meet(flow *flow, loop *loop, LLVMValueRef first, LLVMValueRef first_pointer,
                     LLVMValueRef second, LLVMValueRef second_pointer)
{
    const auto locate = [&](LLVMValueRef access, LLVMValueRef pointer) {
        AAMDNodes tags = instruction_of(access)->getAAMetadata();
        SmallVector<Metadata *> lasting;
        /* A scope that begins inside the loop holds for one iteration only. */
        for (const MDOperand &scope : tags.NoAlias ? tags.NoAlias->operands() : ArrayRef<MDOperand>()) {
            const Value *list = MetadataAsValue::getIfExists(
                flow->function.getContext(), MDNode::get(flow->function.getContext(), {scope}));
            if (!list || none_of(list->users(), [&](const User *user) {
                    return unwrap(loop)->contains(cast<Instruction>(user)->getParent());
                }))
                lasting.push_back(scope);
        }
        tags.NoAlias = MDNode::get(flow->function.getContext(), lasting);
        return MemoryLocation::getBeforeOrAfter(unwrap(pointer), tags);
    };
    const MemoryLocation one = locate(first, first_pointer), other = locate(second, second_pointer);
    BatchAAResults batch(flow->aliases);
    batch.enableCrossIterationMode();
    SimpleAAQueryInfo query(flow->aliases);
    return ScopedNoAliasAAResult().alias(one, other, query, nullptr) != AliasResult::NoAlias &&
           !batch.isNoAlias(one, other);
}

LLVMValueRef vector_copy_loosely(LLVMValueRef instruction)
{
    Instruction *copy = instruction_of(instruction)->clone();
    if (!isa<FPMathOperator>(copy))
        copy->dropPoisonGeneratingAnnotations();
    copy->dropUBImplyingAttrsAndUnknownMetadata(
        {LLVMContext::MD_tbaa, LLVMContext::MD_prof, LLVMContext::MD_loop});
    return wrap(copy);
}
