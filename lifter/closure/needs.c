#include "lifter/closure/needs.h"
#include "common/ir/bitcode.h"
#include "common/ir/ir.h"
#include "common/ir/labels.h"
#include "lifter/closure/cloneable.h"
#include "lifter/closure/constants.h"
#include "lifter/closure/direct_threading.h"

#include <llvm-c/Target.h>
#include <stdlib.h>

/* Through vtables and type_info objects, a body's constants could lead to the whole program. */
enum { MAX_NEEDS_FOR_CONTENTS = 2048, MAX_CONTENTS_DEPTH = 2 };

/* The medium code model reaches larger variables through a base register. */
enum { LARGE_DATA = 65536 };

struct need *needs_find(const struct needs *needs, LLVMValueRef global)
{
    size_t index = names_next(&needs->index, (struct name){(const char *)&global, sizeof(void *)}, SIZE_MAX);
    return index == SIZE_MAX ? NULL : needs->list.items[index];
}

static struct need *add(struct needs *needs, struct need model)
{
    struct need *need = allocate(1, sizeof *need);
    *need = model;
    LIST_ADD(needs->list, need);
    names_add(&needs->index, (struct name){(const char *)&need->global, sizeof(void *)});
    return need;
}

static bool is_intrinsic(LLVMValueRef global)
{
    return strncmp(ir_name(global), "llvm.", strlen("llvm.")) == 0;
}

static bool need_constant(struct needs *needs, LLVMValueRef value, int depth, struct refusal *why);

static bool has_certain_contents(const struct need *need)
{
    LLVMValueRef global = need->global;
    return need->place.kind == PLACE_DIRECT && LLVMIsAGlobalVariable(global) &&
           LLVMIsGlobalConstant(global) && LLVMGetInitializer(global) &&
           LLVMGetLinkage(global) != LLVMWeakAnyLinkage;
}

/* Contents only help the optimizer, so a constant does without them if they cannot be bound. */
static void add_contents(struct needs *needs, struct need *need, int depth)
{
    if (!has_certain_contents(need) || depth > MAX_CONTENTS_DEPTH ||
        needs->list.count > MAX_NEEDS_FOR_CONTENTS)
        return;
    struct sightings inner = {0};
    if (constant_is_at(&needs->scope, need->global, need->place.offset, &inner)) {
        FOR_LIST (sighting, inner.list) {
            struct place place = {PLACE_DIRECT, need->place.image, sighting->address, 0};
            if (!needs_find(needs, sighting->constant))
                add_contents(needs, add(needs, (struct need){.global = sighting->constant, .place = place}),
                             depth + 1);
        }
        need->has_contents =
            need_constant(needs, LLVMGetInitializer(need->global), depth + 1, &(struct refusal){0});
    }
    free(inner.list.items);
}

static struct need *need_global(struct needs *needs, LLVMValueRef global, int depth, struct refusal *why)
{
    const struct scope *scope = &needs->scope;
    struct need *need = needs_find(needs, global);
    if (need || is_intrinsic(global))
        return need ? need : add(needs, (struct need){.global = global});
    bool is_nameless = constant_is_nameless(scope, global);
    struct place place = {PLACE_DIRECT, scope->source.image,
                          is_nameless && !depth ? constant_in_code(scope, global) : 0, 0};
    if (is_nameless ? !place.offset : !bind_global(scope, global, &place, why)) {
        /* The code generator may have folded a constant away, and then the linker may have dropped it. */
        if (!depth && (is_nameless || why->reason == REASON_UNBOUND) &&
            constant_can_be_copied(scope, global)) {
            need = add(needs, (struct need){.global = global, .is_copied = true, .has_contents = true});
            return need_constant(needs, LLVMGetInitializer(global), depth + 1, why) ? need : NULL;
        }
        if (!is_nameless)
            return NULL;
        place.offset = constant_in_file(scope, global);
        if (!place.offset) {
            refuse(why, REASON_UNBOUND, "the constant %s", ir_name(global));
            return NULL;
        }
    }
    need = add(needs, (struct need){.global = global, .place = place});
    add_contents(needs, need, depth);
    return need;
}

/* A constant that is used as a value, so that each global in it must have its true address. */
static bool need_constant(struct needs *needs, LLVMValueRef value, int depth, struct refusal *why)
{
    if (LLVMIsAGlobalValue(value)) {
        const struct need *need = need_global(needs, value, depth, why);
        return need && (need->place.kind != PLACE_CALL_SLOT ||
                        refuse(why, REASON_UNBOUND, "the address of %s", ir_name(value)));
    }
    if (LLVMIsABlockAddress(value))
        return refuse(why, REASON_UNSUPPORTED, "the address of a label");
    int count = LLVMGetNumOperands(value);
    if (count && !LLVMIsAConstantExpr(value) && !LLVMIsAConstantArray(value) &&
        !LLVMIsAConstantStruct(value) && !LLVMIsAConstantVector(value))
        return refuse(why, REASON_UNSUPPORTED, "a function's address in a special form");
    for (int i = 0; i < count; i++)
        if (!need_constant(needs, LLVMGetOperand(value, i), depth, why))
            return false;
    return true;
}

/* Stock IR is what the code generator was given, so the code must mention each function of this file that
   the IR calls, and each variable that it writes by name. Library calls may have become instructions. */
static bool check_against_code(const struct scope *scope, LLVMValueRef instruction, const struct need *need,
                               struct refusal *why)
{
    const struct binary *binary = &scope->source.image->binary;
    if (scope->source.module->is_packed || need->is_copied || need->place.kind != PLACE_DIRECT)
        return true;
    uint64_t address = need->place.offset, size = 1;
    if (!ir_is_call(instruction))
        size = LLVMABISizeOfType(LLVMGetModuleDataLayout(scope->source.module->ir),
                                 LLVMGlobalGetValueType(need->global));
    else if (name_is_library_function(bind_symbol_name(need->global)) || binary_jump_slot(binary, address))
        return true;
    return !size || size > LARGE_DATA ||
           references_touch(&scope->references, (struct range){address, address + size}) ||
           refuse(why, REASON_MISMATCH, "its code does not use %s", ir_name(need->global));
}

static bool need_operands(struct needs *needs, LLVMValueRef instruction, struct refusal *why)
{
    int count = LLVMGetNumOperands(instruction);
    for (int i = 0; i < count; i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        bool is_target = i == count - 1 && LLVMIsAGlobalValue(operand) &&
                         (ir_is_call(instruction) || ir_opcode(instruction) == LLVMStore);
        if (is_target) {
            const struct need *need = need_global(needs, operand, 0, why);
            if (!need || !check_against_code(&needs->scope, instruction, need, why))
                return false;
        } else if (LLVMIsAConstant(operand) && !need_constant(needs, operand, 0, why)) {
            return false;
        }
    }
    return true;
}

bool needs_plan(struct needs *needs, const struct function *function, struct refusal *why)
{
    *needs = (struct needs){0};
    struct source *source = &needs->scope.source;
    if (!source_find(function, source, why))
        return false;
    direct_threading_resolve(&needs->scope);
    labels_to_switches(source->body);
    if (source->module->is_packed)
        LLVMAddTargetDependentFunctionAttr(source->body, BODY_IS_EARLY, "true");
    if (!body_is_cloneable(source->body, why))
        return false;
    /* The linker's inlining ignores interposition, and this IR does not show where it inlined. */
    needs->precedes_lto =
        source->module->is_packed &&
        LLVMGetModuleFlag(source->module->ir, "EnableSplitLTOUnit", strlen("EnableSplitLTOUnit"));
    const char *contested = needs->precedes_lto ? place_contested_function(source->image) : NULL;
    if (contested)
        return refuse(why, REASON_INTERPOSED, "%s", contested);
    uint64_t base = source->image->base;
    references_scan(&needs->scope.references, &source->image->binary,
                    (struct range){function->code.start - base, function->code.end - base});
    FOR_BODY (instruction, source->body)
        if (!need_operands(needs, instruction, why))
            return false;
    if (!LLVMHasPersonalityFn(source->body))
        return true;
    /* The unwinder only calls the personality, and code without landing pads never names it. */
    bool has_landing_pad = false;
    FOR_BODY (instruction, source->body)
        has_landing_pad |= ir_opcode(instruction) == LLVMLandingPad || ir_opcode(instruction) == LLVMResume;
    LLVMValueRef personality = LLVMGetPersonalityFn(source->body);
    if (!has_landing_pad) {
        LLVMSetPersonalityFn(source->body, NULL);
        return true;
    }
    return LLVMIsAGlobalValue(personality) ? need_global(needs, personality, 0, why) != NULL
                                           : need_constant(needs, personality, 0, why);
}

void needs_free(struct needs *needs)
{
    FOR_LIST (need, needs->list)
        free(*need);
    free((void *)needs->list.items);
    free(needs->scope.references.list.items);
    names_free(&needs->index);
}
