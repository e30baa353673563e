/* The host's side of a CUDA program: sends its launches through the library, where that is loaded. */
#include "common/protocol/cuda_format.h"
#include "plugin/plugin.h"

enum { MAX_ARGUMENTS = 8 };

/* Weak, so that the program links against nothing more than before. */
static LLVMValueRef weak_function(LLVMModuleRef module, const char *name, LLVMTypeRef type)
{
    LLVMValueRef function = LLVMGetNamedFunction(module, name);
    if (!function) {
        function = LLVMAddFunction(module, name, type);
        LLVMSetLinkage(function, LLVMExternalWeakLinkage);
    }
    return function;
}

static LLVMValueRef add_site(LLVMModuleRef module, LLVMValueRef function)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
    LLVMValueRef object = LLVMGetNamedGlobal(module, "__dso_handle");
    if (!object) {
        object = LLVMAddGlobal(module, LLVMInt8TypeInContext(context), "__dso_handle");
        LLVMSetVisibility(object, LLVMHiddenVisibility);
    }
    LLVMTypeRef finder =
        LLVMFunctionType(LLVMInt32TypeInContext(context), (LLVMTypeRef[]){pointer, pointer}, 2, false);
    LLVMValueRef fields[] = {LLVMConstNull(pointer), function,
                             weak_function(module, "cudaGetFuncBySymbol", finder), object};
    LLVMValueRef contents = LLVMConstStructInContext(context, fields, COUNT_OF(fields), false);
    LLVMValueRef site = LLVMAddGlobal(module, LLVMTypeOf(contents), "autojit.cuda_site");
    LLVMSetInitializer(site, contents);
    LLVMSetLinkage(site, LLVMInternalLinkage);
    return site;
}

/* A weak reference would do only in position-independent code. Without the library, the runtime's function
   is its own hook, and ignores the last argument. */
static LLVMValueRef emit_lookup(LLVMBuilderRef builder, LLVMValueRef function, const char *hook)
{
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    LLVMTypeRef pointer = LLVMTypeOf(function);
    LLVMTypeRef lookup = LLVMFunctionType(pointer, (LLVMTypeRef[]){pointer, pointer}, 2, false);
    LLVMTypeRef clear = LLVMFunctionType(pointer, NULL, 0, false);
    LLVMValueRef arguments[] = {LLVMConstNull(pointer), LLVMBuildGlobalString(builder, hook, "")};
    LLVMValueRef found =
        LLVMBuildCall2(builder, lookup, weak_function(module, "dlsym", lookup), arguments, 2, "");
    LLVMBuildCall2(builder, clear, weak_function(module, "dlerror", clear), NULL, 0, "");
    return LLVMBuildSelect(builder, LLVMBuildIsNull(builder, found, ""), function, found, "");
}

static void emit_detour(LLVMValueRef detour, LLVMValueRef function, const char *hook)
{
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMBasicBlockRef entry = LLVMAppendBasicBlockInContext(context, detour, ""),
                      first = LLVMAppendBasicBlockInContext(context, detour, ""),
                      call = LLVMAppendBasicBlockInContext(context, detour, "");
    LLVMValueRef site = add_site(module, function);
    LLVMPositionBuilderAtEnd(builder, entry);
    LLVMValueRef known = LLVMBuildLoad2(builder, LLVMTypeOf(site), site, "");
    LLVMSetOrdering(known, LLVMAtomicOrderingMonotonic);
    LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, known, ""), first, call);

    LLVMPositionBuilderAtEnd(builder, first);
    LLVMValueRef found = emit_lookup(builder, function, hook);
    LLVMSetOrdering(LLVMBuildStore(builder, found, site), LLVMAtomicOrderingMonotonic);
    LLVMBuildBr(builder, call);

    LLVMPositionBuilderAtEnd(builder, call);
    LLVMValueRef target = LLVMBuildPhi(builder, LLVMTypeOf(site), ""), arguments[MAX_ARGUMENTS + 1];
    LLVMAddIncoming(target, (LLVMValueRef[]){known, found}, (LLVMBasicBlockRef[]){entry, first}, 2);
    LLVMTypeRef types[MAX_ARGUMENTS + 1];
    unsigned count = LLVMCountParams(detour);
    LLVMGetParams(detour, arguments);
    arguments[count++] = site;
    for (unsigned i = 0; i < count; i++)
        types[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(LLVMInt32TypeInContext(context), types, count, false);
    LLVMBuildRet(builder, LLVMBuildCall2(builder, type, target, arguments, count, ""));
    LLVMDisposeBuilder(builder);
}

static void redirect(LLVMModuleRef module, const char *name, const char *hook)
{
    LLVMValueRef function = LLVMGetNamedFunction(module, name), detour = NULL;
    if (!function || !LLVMIsDeclaration(function))
        return;
    LLVMTypeRef type = LLVMGlobalGetValueType(function);
    if (LLVMCountParamTypes(type) != (strstr(name, "Launch") ? MAX_ARGUMENTS : 0) ||
        LLVMGetReturnType(type) != LLVMInt32TypeInContext(LLVMGetModuleContext(module)))
        return;
    FOR_USES (use, function) {
        LLVMValueRef call = LLVMGetUser(use);
        if (ir_callee(call) != function || LLVMGetCalledFunctionType(call) != type)
            continue;
        detour = detour ? detour : LLVMAddFunction(module, hook, type);
        LLVMSetOperand(call, LLVMGetNumOperands(call) - 1, detour);
    }
    if (detour) {
        LLVMSetLinkage(detour, LLVMInternalLinkage);
        emit_detour(detour, function, hook);
    }
}

void launches_redirect(LLVMModuleRef module)
{
#define X(function, hook) redirect(module, #function, #hook);
    CUDA_HOOKS(X)
#undef X
}
