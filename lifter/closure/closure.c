#include "common/base/config.h"
#include "common/ir/bitcode.h"
#include "common/ir/ir.h"
#include "lifter/binary/marks.h"
#include "lifter/closure/bindings.h"
#include "lifter/closure/cloneable.h"
#include "lifter/closure/needs.h"

#include <stdlib.h>

/* What is known of the binding with the same index. */
struct origin {
    char *symbol;         /* its name in the binary */
    uint64_t destination; /* 0 if it is not known */
    bool is_function, is_writable, is_local;
    bool has_no_body;
};

struct closure {
    const struct function *root;
    char *root_name;
    bool allows_setjmp;
    LLVMModuleRef module;
    struct bindings *bindings;
    LIST(struct origin) origins;
};

static const char *const kept_flags[] = {
    "Debug Info Version",
    "Dwarf Version",
    "wchar_size",
    "uwtable",
    "frame-pointer",
    "cf-protection-branch",
    "cf-protection-return",
    "override-stack-alignment",
    "stack-protector-guard",
    "stack-protector-guard-reg",
    "stack-protector-guard-offset",
};

/* These make the code generator emit sections that only the original's linker and runtime know. */
static const char *const dropped_attributes[] = {
    "patchable-function",        "patchable-function-entry",
    "patchable-function-prefix", "patchable-function-entry-section",
    "function-instrument",       "xray-instruction-threshold",
    "implicit-section-name",
};

/* A body from any module may bring debug information, so its version is stated whatever the root has. */
static LLVMModuleRef module_like(LLVMModuleRef model)
{
    enum { DEBUG_INFO_VERSION = 3, BIG_PIC = 2 };
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("closure", LLVMGetModuleContext(model));
    LLVMTypeRef number = LLVMInt32TypeInContext(LLVMGetModuleContext(model));
    LLVMSetTarget(module, LLVMGetTarget(model));
    LLVMSetDataLayout(module, LLVMGetDataLayoutStr(model));
    LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorWarning, "PIC Level", strlen("PIC Level"),
                      LLVMValueAsMetadata(LLVMConstInt(number, BIG_PIC, false)));
    for (size_t i = 0; i < COUNT_OF(kept_flags); i++) {
        LLVMMetadataRef value = i ? LLVMGetModuleFlag(model, kept_flags[i], strlen(kept_flags[i]))
                                  : LLVMValueAsMetadata(LLVMConstInt(number, DEBUG_INFO_VERSION, false));
        if (value)
            LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorWarning, kept_flags[i], strlen(kept_flags[i]),
                              value);
    }
    return module;
}

static LLVMValueRef value_named(const struct closure *closure, const char *name)
{
    LLVMValueRef function = LLVMGetNamedFunction(closure->module, name);
    return function ? function : LLVMGetNamedGlobal(closure->module, name);
}

static bool is_thread_local(struct place place)
{
    return place.kind >= PLACE_TLS_FIXED;
}

static struct origin origin_of(LLVMValueRef global, struct place place)
{
    LLVMLinkage linkage = LLVMGetLinkage(global);
    struct origin origin = {
        .symbol = (char *)bind_symbol_name(global),
        .is_function = LLVMGetTypeKind(LLVMGlobalGetValueType(global)) == LLVMFunctionTypeKind,
        .is_local = linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage,
    };
    origin.is_writable =
        !origin.is_function && !(LLVMIsAGlobalVariable(global) && LLVMIsGlobalConstant(global));
    struct location location;
    if (place_locate(place, &location) && location.kind == LOCATION_ADDRESS)
        origin.destination = location.value;
    return origin;
}

static bool is_same_object(const struct closure *closure, size_t index, struct place place,
                           const struct origin *origin)
{
    const struct origin *known = &closure->origins.items[index];
    return known->is_function == origin->is_function &&
           (place_equals(closure->bindings->list.items[index].place, place) ||
            (origin->destination && origin->destination == known->destination));
}

/* One thread-local variable may be reached in two ways that cannot be compared, and LLVM would take two
   declarations for two variables. */
static bool check_thread_locals(const struct closure *closure, const struct needs *needs)
{
    FOR_LIST (item, needs->list) {
        const struct need *need = *item;
        if (need->is_copied || !is_thread_local(need->place) || origin_of(need->global, need->place).is_local)
            continue;
        for (size_t i = 0; i < closure->origins.count; i++) {
            const struct origin *known = &closure->origins.items[i];
            struct place place = closure->bindings->list.items[i].place;
            if (is_thread_local(place) && !known->is_local && !place_equals(place, need->place) &&
                strcmp(known->symbol, bind_symbol_name(need->global)) == 0)
                return false;
        }
    }
    return true;
}

/* The optimizer may have declared a library function before any body needed it. */
static bool is_taken(const struct closure *closure, const char *name, const struct origin *origin)
{
    LLVMValueRef value = value_named(closure, name);
    return bindings_find(closure->bindings, name) ||
           (value && !(origin->is_function && LLVMIsAFunction(value) && LLVMIsDeclaration(value) &&
                       name_is_library_function(name)));
}

/* A static must not pass for a library function, with LLVM or with the linker. */
static char *unused_name(const struct closure *closure, const struct origin *origin)
{
    const char *stem = *origin->symbol ? origin->symbol : "constant";
    bool is_reserved = origin->is_local && (name_is_library_function(stem) || strncmp(stem, "__", 2) == 0);
    char *name = format("%s", stem);
    for (size_t number = closure->origins.count; is_reserved || is_taken(closure, name, origin); number++) {
        free(name);
        name = format("%s.%zu", stem, number);
        is_reserved = false;
    }
    return name;
}

/* LLVM takes distinct globals for distinct objects. So all names of a variable share one declaration; other
   things keep one for each name, marked so that no comparison of their addresses is folded. */
static LLVMValueRef declare(struct closure *closure, LLVMValueRef global, struct place place)
{
    struct bindings *bindings = closure->bindings;
    struct origin origin = origin_of(global, place);
    size_t index = 0;
    bool is_shared = false;
    for (; index < closure->origins.count; index++) {
        const struct origin *known = &closure->origins.items[index];
        if (!is_same_object(closure, index, place, &origin))
            continue;
        LLVMValueRef value = value_named(closure, bindings->list.items[index].name);
        bool is_alike = !value || LLVMGlobalGetValueType(value) == LLVMGlobalGetValueType(global);
        if (origin.is_writable || known->is_writable ||
            (strcmp(known->symbol, origin.symbol) == 0 && (is_alike || !origin.is_local)))
            break;
        is_shared = true;
    }
    if (index < closure->origins.count) {
        bindings_assume(bindings, origin.symbol, place, bindings->list.items[index].place);
    } else {
        char *name = unused_name(closure, &origin);
        bindings_add(bindings, name, place);
        origin.symbol = format("%s", origin.symbol);
        LIST_ADD(closure->origins, origin);
        free(name);
    }
    const struct binding *binding = &bindings->list.items[index];
    LLVMValueRef value = value_named(closure, binding->name);
    if (!value) {
        value = declare_like(closure->module, global, binding->name);
        if (is_thread_local(place))
            LLVMSetThreadLocalMode(value, binding->place.kind < PLACE_TLS_PAIR ? LLVMInitialExecTLSModel
                                                                               : LLVMGeneralDynamicTLSModel);
    }
    if (is_shared)
        LLVMSetUnnamedAddress(value, LLVMGlobalUnnamedAddr);
    if (origin.is_writable && LLVMIsAGlobalVariable(value) && LLVMIsDeclaration(value))
        LLVMSetGlobalConstant(value, false);
    return value;
}

struct import {
    struct closure *closure;
    const struct needs *needs;
};

static LLVMValueRef map_global(LLVMValueRef global, void *context)
{
    struct import *import = context;
    struct closure *closure = import->closure;
    struct need *need = needs_find(import->needs, global);
    if (!need || need->value)
        return need ? need->value : NULL;
    if (need->is_copied) {
        need->value = declare_like(closure->module, global, "");
    } else if (need->place.image) {
        need->value = declare(closure, global, need->place);
    } else {
        need->value = LLVMGetNamedFunction(closure->module, ir_name(global));
        need->value = need->value ? need->value : declare_like(closure->module, global, ir_name(global));
    }
    LLVMValueRef value = need->value;
    if (need->has_contents && LLVMIsAGlobalVariable(value) && LLVMIsDeclaration(value) &&
        LLVMIsGlobalConstant(value) && LLVMGlobalGetValueType(value) == LLVMGlobalGetValueType(global)) {
        LLVMSetInitializer(value, bitcode_copy_constant(LLVMGetInitializer(global), map_global, context));
        LLVMSetLinkage(value, need->is_copied ? LLVMPrivateLinkage : LLVMAvailableExternallyLinkage);
        if (need->is_copied)
            LLVMSetUnnamedAddress(value, LLVMGlobalUnnamedAddr);
    }
    return value;
}

static LLVMValueRef import_body(struct closure *closure, const struct needs *needs, const char *name)
{
    struct import import = {closure, needs};
    /* All at once and beforehand, so that the body's name is taken last and the mapper never nests. */
    FOR_LIST (need, needs->list)
        map_global((*need)->global, &import);
    LLVMValueRef body = copy_function(closure->module, needs->scope.source.body, name, map_global, &import);
    bindings_use(closure->bindings, needs->scope.source.image);
    closure->bindings->needs_uncontested |= needs->precedes_lto;
    LLVMSetVisibility(body, LLVMDefaultVisibility);
    LLVMSetLinkage(body, LLVMInternalLinkage);
    LLVMSetSection(body, "");
    for (size_t i = 0; i < COUNT_OF(dropped_attributes); i++)
        LLVMRemoveStringAttributeAtIndex(body, LLVMAttributeFunctionIndex, dropped_attributes[i],
                                         strlen(dropped_attributes[i]));
    return body;
}

static struct closure *open_closure(const struct function *root, bool allows_setjmp, struct refusal *why)
{
    struct needs needs;
    struct closure *closure = NULL;
    if (needs_plan(&needs, root, why) && (allows_setjmp || body_returns_once(needs.scope.source.body, why))) {
        closure = allocate(1, sizeof *closure);
        closure->root = root;
        closure->allows_setjmp = allows_setjmp;
        closure->module = module_like(needs.scope.source.module->ir);
        closure->bindings = allocate(1, sizeof *closure->bindings);
        bindings_use(closure->bindings, root->image);
        char *name = format("%s.root", root->name);
        closure->root_name = format("%s", ir_name(import_body(closure, &needs, name)));
        free(name);
    }
    needs_free(&needs);
    return closure;
}

struct closure *closure_open(const struct function *root, struct refusal *why)
{
    return open_closure(root, false, why);
}

struct closure *closure_open_unit(const struct function *root, struct refusal *why)
{
    return open_closure(root, true, why);
}

void closure_close(struct closure *closure)
{
    LLVMDisposeModule(closure->module);
    bindings_free(closure->bindings);
    FOR_LIST (origin, closure->origins)
        free(origin->symbol);
    free(closure->origins.items);
    free(closure->root_name);
    free(closure);
}

LLVMModuleRef closure_module(const struct closure *closure)
{
    return closure->module;
}

LLVMValueRef closure_root(const struct closure *closure)
{
    return LLVMGetNamedFunction(closure->module, closure->root_name);
}

const struct bindings *closure_bindings(const struct closure *closure)
{
    return closure->bindings;
}

static struct place place_of(const struct function *function, uint64_t address)
{
    return (struct place){PLACE_DIRECT, function->image, address - function->image->base, 0};
}

static const struct function *function_starting_at(const struct closure *closure, uint64_t address)
{
    struct image *home = closure->root->image;
    const struct function *function = !address        ? NULL
                                      : home->is_live ? function_at(address)
                                                      : image_function(home, address);
    return function && (function->code.start == address || function == &function->image->nameless) ? function
                                                                                                   : NULL;
}

static bool outlives_root(const struct closure *closure, const struct function *function)
{
    return function->image->is_permanent || function->image == closure->root->image;
}

const struct function *closure_callee(struct closure *closure, LLVMValueRef declaration)
{
    const struct binding *binding = bindings_find(closure->bindings, ir_name(declaration));
    if (!binding || !LLVMIsAFunction(declaration))
        return NULL;
    const char *symbol = closure->origins.items[binding - closure->bindings->list.items].symbol;
    uint64_t destination = place_destination(binding->place, symbol);
    const struct function *function = function_starting_at(closure, destination);
    if (function && outlives_root(closure, function))
        bindings_assume(closure->bindings, symbol, binding->place, place_of(function, destination));
    return function;
}

static bool plan_body(const struct closure *closure, const struct function *function, struct needs *needs)
{
    *needs = (struct needs){0};
    return function && outlives_root(closure, function) && !function_is_excluded(function) &&
           needs_plan(needs, function, &(struct refusal){0}) && check_thread_locals(closure, needs) &&
           (closure->allows_setjmp || body_returns_once(needs->scope.source.body, &(struct refusal){0}));
}

LLVMValueRef closure_import(struct closure *closure, const struct function *function)
{
    struct needs needs;
    LLVMValueRef body =
        plan_body(closure, function, &needs) ? import_body(closure, &needs, "autojit.member") : NULL;
    needs_free(&needs);
    return body;
}

LLVMValueRef closure_body(struct closure *closure, LLVMValueRef declaration)
{
    const struct binding *binding = bindings_find(closure->bindings, ir_name(declaration));
    size_t index = binding ? binding - closure->bindings->list.items : 0;
    if (!binding || closure->origins.items[index].has_no_body)
        return NULL;
    char *name = format("%s.body", binding->name);
    LLVMValueRef body = LLVMGetNamedFunction(closure->module, name);
    struct needs needs = {0};
    if (!body && !config_never(closure->origins.items[index].symbol) &&
        plan_body(closure, closure_callee(closure, declaration), &needs) &&
        LLVMGlobalGetValueType(needs.scope.source.body) == LLVMGlobalGetValueType(declaration))
        body = import_body(closure, &needs, name);
    closure->origins.items[index].has_no_body = !body;
    needs_free(&needs);
    free(name);
    return body;
}

LLVMValueRef closure_declare(struct closure *closure, uint64_t address)
{
    /* The pointer may be a PLT entry, which stands for the function in a program that is not movable. */
    const struct function *holder = function_starting_at(closure, address);
    if (!holder || !outlives_root(closure, holder))
        return NULL;
    struct place place = place_of(holder, address);
    struct needs needs;
    LLVMValueRef declaration = NULL;
    if (plan_body(closure, function_starting_at(closure, place_destination(place, "")), &needs))
        declaration = declare(closure, needs.scope.source.body, place);
    needs_free(&needs);
    return declaration && closure_body(closure, declaration) ? declaration : NULL;
}

uint64_t closure_address(const struct closure *closure, const char *name)
{
    const struct binding *binding = bindings_find(closure_bindings(closure), name);
    struct location location;
    bool found = binding && place_locate(binding->place, &location) && location.kind == LOCATION_ADDRESS;
    return found ? location.value : 0;
}
