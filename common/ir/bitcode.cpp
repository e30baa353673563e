#include "common/ir/bitcode.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/LLVMBitCodes.h>
#include <llvm/Bitstream/BitstreamReader.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace
{

MemoryBufferRef buffer_of(const void *bitcode, size_t size)
{
    return {StringRef(static_cast<const char *>(bitcode), size), "embedded"};
}

char *message_of(Error error)
{
    return error ? strdup(toString(std::move(error)).c_str()) : nullptr;
}

struct Materializer final : ValueMaterializer {
    global_map map;
    void *context;

    Materializer(global_map map, void *context) : map(map), context(context) {}

    Value *materialize(Value *value) override
    {
        if (!isa<GlobalValue>(value))
            return nullptr;
        Value *mapped = unwrap(map(wrap(value), context));
        return mapped ? mapped : Constant::getNullValue(value->getType());
    }
};

Expected<std::string> list_module(MemoryBufferRef buffer, void (*visit)(bitcode_symbol, void *),
                                  void *context)
{
    auto modules = getBitcodeModuleList(buffer);
    if (!modules)
        return modules.takeError();
    if (modules->size() != 1)
        return errorCodeToError(std::make_error_code(std::errc::illegal_byte_sequence));
    StringRef strings = modules->front().getStrtab();
    BitstreamCursor cursor(modules->front().getBuffer());
    SmallVector<uint64_t, 64> record;
    std::string source;
    for (bool inside = false;;) {
        BitstreamEntry entry = {};
        if (Error error = cursor.advance().moveInto(entry))
            return error;
        bool is_early_end = entry.Kind == BitstreamEntry::EndBlock &&
                            cursor.getCurrentByteNo() != modules->front().getBuffer().size();
        if (entry.Kind == BitstreamEntry::Error || is_early_end)
            return errorCodeToError(std::make_error_code(std::errc::illegal_byte_sequence));
        bool is_block = entry.Kind == BitstreamEntry::SubBlock;
        // The records of all globals come before the first body.
        if (entry.Kind == BitstreamEntry::EndBlock || (is_block && entry.ID == bitc::FUNCTION_BLOCK_ID))
            return source;
        if (is_block) {
            bool enter = !inside && entry.ID == bitc::MODULE_BLOCK_ID;
            if (Error error = enter ? cursor.EnterSubBlock(entry.ID) : cursor.SkipBlock())
                return error;
            inside |= enter;
            continue;
        }
        unsigned code = 0;
        record.clear();
        if (Error error = cursor.readRecord(entry.ID, record).moveInto(code))
            return error;
        if (code == bitc::MODULE_CODE_SOURCE_FILENAME)
            source.assign(record.begin(), record.end());
        // [name's offset, its size, type, _, a function's "is declaration" or a variable's initializer,
        // linkage]
        bool is_function = code == bitc::MODULE_CODE_FUNCTION;
        if ((is_function || code == bitc::MODULE_CODE_GLOBALVAR) && record.size() > 5 &&
            !record[4] == is_function) {
            StringRef name = strings.substr(record[0], record[1]);
            visit({name.data(), name.size(), record[5], is_function}, context);
        }
    }
}

// A unit lists all its globals, enumerations and imports, which each check and compile would walk again.
void trim_debug_units(Module &module)
{
    for (DICompileUnit *unit : module.debug_compile_units()) {
        unit->replaceEnumTypes(nullptr);
        unit->replaceRetainedTypes(nullptr);
        unit->replaceGlobalVariables(nullptr);
        unit->replaceImportedEntities(nullptr);
        unit->replaceMacros(nullptr);
    }
}

void share_debug_units(Module &module, const Module &source)
{
    NamedMDNode *units = source.getNamedMetadata("llvm.dbg.cu");
    if (!units || !units->getNumOperands())
        return;
    NamedMDNode *shared = module.getOrInsertNamedMetadata("llvm.dbg.cu");
    if (!is_contained(shared->operands(), units->getOperand(0)))
        for (MDNode *unit : units->operands())
            shared->addOperand(unit);
}

} // namespace

char *bitcode_producer(const void *bitcode, size_t size)
{
    auto producer = expectedToOptional(getBitcodeProducerString(buffer_of(bitcode, size)));
    return producer ? strdup(producer->c_str()) : nullptr;
}

char *bitcode_list(const void *bitcode, size_t size, void (*visit)(bitcode_symbol, void *), void *context)
{
    auto source = expectedToOptional(list_module(buffer_of(bitcode, size), visit, context));
    return source ? strdup(source->c_str()) : nullptr;
}

char *bitcode_open(const void *bitcode, size_t size, LLVMModuleRef *module)
{
    // Only an import reads metadata on demand, and by default it leaves out the fields of C++ types.
    static_cast<cl::opt<bool> *>(cl::getRegisteredOptions()["import-full-type-definitions"])->setValue(true);
    auto opened =
        getLazyBitcodeModule(buffer_of(bitcode, size), *unwrap(getGlobalContextForCAPI()), true, true);
    if (!opened)
        return message_of(opened.takeError());
    *module = wrap(opened->release());
    return nullptr;
}

char *bitcode_materialize(LLVMValueRef function)
{
    Function *body = unwrap<Function>(function);
    if (char *message = message_of(body->materialize()))
        return message;
    trim_debug_units(*body->getParent());
    std::string faults;
    raw_string_ostream stream(faults);
    return verifyFunction(*body, &stream) ? strdup(StringRef(faults).split('\n').first.str().c_str())
                                          : nullptr;
}

bool bitcode_is_defined(LLVMValueRef global)
{
    return !unwrap<GlobalValue>(global)->isDeclarationForLinker();
}

LLVMValueRef declare_like(LLVMModuleRef module, LLVMValueRef global, const char *name)
{
    GlobalValue *model = unwrap<GlobalValue>(global);
    auto linkage =
        model->hasExternalWeakLinkage() ? GlobalValue::ExternalWeakLinkage : GlobalValue::ExternalLinkage;
    if (auto *type = dyn_cast<FunctionType>(model->getValueType())) {
        Function *function = Function::Create(type, linkage, model->getAddressSpace(), name, unwrap(module));
        auto *original =
            isa<GlobalIFunc>(model) ? nullptr : dyn_cast_or_null<Function>(model->getAliaseeObject());
        if (original && original->getFunctionType() == type) {
            function->setCallingConv(original->getCallingConv());
            function->setAttributes(original->getAttributes());
        }
        return wrap(function);
    }
    auto *variable = new GlobalVariable(*unwrap(module), model->getValueType(), false, linkage, nullptr, name,
                                        nullptr, model->getThreadLocalMode(), model->getAddressSpace());
    if (auto *original = dyn_cast<GlobalVariable>(model)) {
        variable->setConstant(original->isConstant());
        variable->setAlignment(original->getAlign());
        SmallVector<DIGlobalVariableExpression *, 1> descriptions;
        original->getDebugInfo(descriptions);
        for (DIGlobalVariableExpression *description : descriptions)
            variable->addDebugInfo(description);
    }
    return wrap(variable);
}

LLVMValueRef copy_function(LLVMModuleRef module, LLVMValueRef function, const char *name, global_map map,
                           void *context)
{
    Function *original = unwrap<Function>(function);
    Function *copy = Function::Create(original->getFunctionType(), GlobalValue::ExternalLinkage, 0, name);
    ValueToValueMapTy values;
    for (Argument &argument : original->args()) {
        values[&argument] = copy->getArg(argument.getArgNo());
        copy->getArg(argument.getArgNo())->setName(argument.getName());
    }
    // As within one module, the copy shares the debug types and units; both modules have the same context.
    Materializer materializer(map, context);
    SmallVector<ReturnInst *, 8> returns;
    CloneFunctionInto(copy, original, values, CloneFunctionChangeType::GlobalChanges, returns, "", nullptr,
                      nullptr, &materializer);
    // A block whose address was taken gets one in the copy too, which would keep it from being merged.
    for (BasicBlock &block : *copy)
        if (BlockAddress *address = BlockAddress::lookup(&block); address && address->use_empty())
            address->destroyConstant();
    unwrap(module)->getFunctionList().push_back(copy);
    share_debug_units(*unwrap(module), *original->getParent());
    return wrap(copy);
}

LLVMValueRef bitcode_copy_constant(LLVMValueRef constant, global_map map, void *context)
{
    ValueToValueMapTy values;
    Materializer materializer(map, context);
    return wrap(MapValue(unwrap<Constant>(constant), values, RF_None, nullptr, &materializer));
}

size_t bitcode_store_constant(LLVMValueRef constant, uint8_t *bytes)
{
    Value *value = unwrap(constant);
    if (auto *sequence = dyn_cast<ConstantDataSequential>(value))
        return copy(sequence->getRawDataValues(), bytes) - bytes;
    if (!isa<ConstantInt, ConstantFP>(value) || value->getType()->isVectorTy())
        return 0;
    APInt bits = isa<ConstantInt>(value) ? cast<ConstantInt>(value)->getValue()
                                         : cast<ConstantFP>(value)->getValueAPF().bitcastToAPInt();
    size_t size = divideCeil(bits.getBitWidth(), 8);
    StoreIntToMemory(bits, bytes, size);
    return size;
}

LLVMValueRef bitcode_constant_base(LLVMModuleRef module, LLVMValueRef constant, int64_t *offset)
{
    GlobalValue *base = nullptr;
    APInt distance;
    if (!IsConstantOffsetFromGlobal(unwrap<Constant>(constant), base, distance,
                                    unwrap(module)->getDataLayout()))
        return nullptr;
    *offset = distance.getSExtValue();
    return wrap(base);
}

bool bitcode_call_captures(LLVMUseRef use)
{
    auto *call = cast<CallBase>(unwrap(use)->getUser());
    return !call->isDataOperand(unwrap(use)) || !call->doesNotCapture(call->getDataOperandNo(unwrap(use)));
}

char *bitcode_finish(LLVMModuleRef module)
{
    Error error = unwrap(module)->materializeAll();
    return error ? strdup(toString(std::move(error)).c_str()) : nullptr;
}

void bitcode_drop_body(LLVMValueRef function)
{
    unwrap<Function>(function)->deleteBody();
    unwrap<Function>(function)->setComdat(nullptr);
}
