#include "specializer/unit/yard.h"

#include "common/base/options.h"
#include "common/ir/bitcode.h"
#include "common/ir/signature.h"
#include "lifter/closure/cloneable.h"
#include "specializer/passes/gate/gate.h"
#include "specializer/passes/prepare/floats.h"
#include "specializer/passes/prepare/promises.h"
#include "specializer/profile/builtins.h"
#include "specializer/unit/live.h"
#include "targets/x86_64/machine.h"

enum { LARGE_FRAME = 2048 }; /* bytes */
enum { PATCH_NS = 30 * US }; /* what the program loses to one */

static bool may_take(const struct yard *yard, const struct function *function)
{
    return function && map_get_pointer(&yard->known, function) != yard &&
           unit_may_hold(yard->roots, function);
}

static LLVMValueRef lift(struct yard *yard, const struct function *function)
{
    struct refusal why;
    if (yard->tree.closure)
        return closure_import(yard->tree.closure, function);
    if (!(yard->tree.closure = closure_open_unit(function, &why)))
        return NULL;
    machine_start(closure_module(yard->tree.closure), false);
    return closure_root(yard->tree.closure);
}

/* Inlining would let operations move past a call that changes or reads the floating-point environment. */
static bool minds_floats(void)
{
    return program_imports(FLOAT_SETTERS "|" FLOAT_TESTERS, NOT_FLANG_RUNTIME);
}

static LLVMValueRef prepare(struct yard *yard, LLVMValueRef lifted)
{
    struct refusal why;
    size_t size = ir_size(lifted);
    if (size > options.max_instructions || yard->size + size > UNIT_LIMIT ||
        (floats_are_used(lifted) && minds_floats()))
        return NULL;
    LLVMValueRef body = yard->tree.function = tree_prepare(&yard->tree, lifted, true, &why);
    if (!body)
        return NULL;
    bridge_strip_debug(body);
    builtins_add_shortcuts(&yard->tree);
    run_passes(body, "unreachableblockelim,break-crit-edges");
    return body;
}

struct member *yard_member(struct yard *yard, const struct function *function)
{
    if (!may_take(yard, function))
        return NULL;
    struct member *member = map_get_pointer(&yard->known, function);
    if (member)
        return member;
    /* An interpreter runs in the unit from its first dispatch on, so it is compiled once. */
    bool fits = yard->members.count < MAX_PARTS && !function_dispatch(function);
    LLVMValueRef lifted = fits ? lift(yard, function) : NULL, body = lifted ? prepare(yard, lifted) : NULL;
    if (body) {
        member = allocate(1, sizeof *member);
        *member = (struct member){.function = function,
                                  .index = yard->members.count,
                                  .lifted = lifted,
                                  .body = body,
                                  .size = ir_size(body)};
        member->may_inline = body_returns_once(body, &(struct refusal){0}) && !promises_bind_thread(body) &&
                             tree_frame_size(body) <= LARGE_FRAME;
        yard->size += member->size;
        LIST_ADD(yard->members, member);
    }
    map_set_pointer(&yard->known, function, member ? (void *)member : yard);
    return member;
}

const struct function *yard_callee(struct yard *yard, LLVMValueRef call)
{
    LLVMValueRef callee = ir_callee(call);
    /* The cache would have to know where a library call leads before the loader has bound it. */
    if (!callee || LLVMGetIntrinsicID(callee) || name_is_library_function(ir_name(callee)) ||
        ir_calls(call, "autojit."))
        return NULL;
    void *known = map_get_pointer(&yard->callees, callee);
    if (!known) {
        const struct function *function = closure_callee(yard->tree.closure, callee);
        known = may_take(yard, function) && image_is_fat(function->image, &(struct refusal){0})
                    ? (void *)function
                    : yard;
        map_set_pointer(&yard->callees, callee, known);
    }
    return known == yard ? NULL : known;
}

struct member *yard_known_member(const struct yard *yard, const struct function *function)
{
    void *known = function ? map_get_pointer(&yard->known, function) : NULL;
    return known == yard ? NULL : known;
}

struct member *yard_called_member(struct yard *yard, LLVMValueRef call)
{
    struct member *member = yard_known_member(yard, yard_callee(yard, call));
    return member && !member->is_left_out &&
                   LLVMGlobalGetValueType(member->body) == LLVMGetCalledFunctionType(call) &&
                   LLVMGetFunctionCallConv(member->body) == LLVMGetInstructionCallConv(call)
               ? member
               : NULL;
}

bool yard_open_site(struct yard *yard, const struct function *function, struct site *site)
{
    struct unit *unit = yard->unit;
    struct function_id id = function_identify(function);
    for (size_t i = 0; i < unit->opened_count; i++)
        if (memcmp(&unit->opened[i], &id, sizeof id) == 0)
            return unit_open_site(function, site);
    if (unit->opened_count == MAX_OPENED || !unit_open_site(function, site))
        return false;
    unit->opened[unit->opened_count] = id;
    unit->opened_count++;
    yard->harm_ns += function->loop ? 0 : 4 * PATCH_NS;
    return true;
}

void yard_aim(struct yard *yard, struct site *site, uint64_t target)
{
    site_divert(site, target);
    yard->harm_ns += site->original ? PATCH_NS : 0;
}

void emit_stack_guard(LLVMValueRef function, LLVMValueRef words, size_t original, size_t size)
{
    BUILDER(builder);
    LLVMBasicBlockRef start = LLVMGetEntryBasicBlock(function),
                      rest = bridge_split_block(first_after_allocas(function));
    /* Further on, a stack object would be made anew each time. */
    FOR_INSTRUCTIONS (object, rest)
        if (ir_opcode(object) == LLVMAlloca && LLVMIsConstant(LLVMGetOperand(object, 0)))
            bridge_hoist(object, LLVMGetBasicBlockTerminator(start));
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(start));
    LLVMBasicBlockRef cramped = emit_block(builder, function);
    emit_jump(builder, emit_load(builder, pointer_type, words, original), NULL);
    LLVMPositionBuilderAtEnd(builder, start);
    set_likely(LLVMBuildCondBr(
        builder, emit_stack_has_room(builder, emit_load(builder, word_type, words, size)), rest, cramped));
}

LLVMValueRef yard_data(const struct yard *yard)
{
    return add_variable(closure_module(yard->tree.closure), UNIT_DATA, sizeof(struct unit_data));
}

void member_name_symbol(LLVMValueRef value, const struct member *member, const char *suffix)
{
    char *name = unit_symbol(member->function, member->index, suffix);
    ir_rename(value, name);
    free(name);
}

void yard_emit_tally(LLVMBuilderRef builder, const struct yard *yard, size_t field)
{
    emit_add_to(builder, emit_shard(builder, yard_data(yard), sizeof(struct unit_shard)), field, word(1));
}
