#include "specializer/passes/prepare/temporaries.h"

#include "common/base/text.h"
#include "common/ir/emit.h"
#include "common/ir/value_map.h"

#include <stdlib.h>

enum { LARGEST_BLOCK = 512, MOST_BYTES = 1024, MALLOC_ALIGNMENT = 16 };

void keep_allocations(LLVMValueRef body)
{
    FOR_BODY (call, body) {
        LLVMValueRef callee = ir_callee(call);
        if (!callee)
            continue;
        LLVMRemoveCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, ir_attribute_kind("builtin"));
        if (LLVMGetEnumAttributeAtIndex(callee, LLVMAttributeFunctionIndex, ir_attribute_kind("allockind"))) {
            drop_attribute(callee, "allockind");
            set_attribute(callee, "nobuiltin");
        }
    }
}

static bool calls_system(LLVMValueRef call, const char *names)
{
    LLVMValueRef callee = ir_callee(call);
    return callee && word_index(ir_name(callee), names) >= 0 && *text_attribute(callee, SYSTEM_FUNCTION);
}

static bool allocates(LLVMValueRef call)
{
    return calls_system(call, ALLOCATORS);
}

static bool frees(LLVMValueRef call)
{
    return calls_system(call, DEALLOCATORS);
}

struct temporary {
    LLVMValueRef call;
    LIST(LLVMValueRef) releases; /* calls that free it, and phis that lead only to such */
};

static bool is_only_freed(LLVMValueRef phi, unsigned depth)
{
    FOR_USES (use, phi) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!frees(user) && !(ir_opcode(user) == LLVMPHI && depth && is_only_freed(user, depth - 1)))
            return false;
    }
    return true;
}

static bool stays_local(struct temporary *temporary, LLVMValueRef pointer)
{
    FOR_USES (use, pointer) {
        LLVMValueRef user = LLVMGetUser(use);
        LLVMOpcode opcode = ir_opcode(user);
        if (pointer == temporary->call && (frees(user) || (opcode == LLVMPHI && is_only_freed(user, 2)))) {
            LIST_ADD(temporary->releases, user);
            continue;
        }
        bool harmless = opcode == LLVMGetElementPtr ? stays_local(temporary, user)
                        : opcode == LLVMICmp        ? LLVMIsNull(LLVMGetOperand(user, 1))
                        : opcode == LLVMStore       ? LLVMGetOperand(user, 0) != pointer
                                                    : opcode == LLVMLoad || LLVMIsAMemIntrinsic(user);
        if (!harmless)
            return false;
    }
    return true;
}

/* Other temporaries may overlap its life, provided that they go too. */
static bool lives_undisturbed(const struct temporary *temporary, const struct value_map *going,
                              LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    bool undisturbed = temporary->releases.count > 0;
    FOR_BODY (call, function) {
        if (!ir_is_call(call) || ir_calls(call, "llvm.") || ir_calls(call, "autojit.") ||
            map_get(going, call) != 0 ||
            LLVMGetCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, ir_attribute_kind("noreturn")) ||
            ir_calls(call, "__cxa_allocate_exception"))
            continue;
        FOR_LIST (release, temporary->releases)
            undisturbed &= !flow_lies_between(flow, temporary->call, call, *release);
    }
    flow_close(flow);
    return undisturbed;
}

static void erase_call(LLVMValueRef call)
{
    LLVMInstructionEraseFromParent(bridge_plain_call(call));
}

/* A call marked `tail` promises to stay off the caller's stack, and a `delete` may promise a real block. */
static void retract_promises(LLVMValueRef function)
{
    static const char *const names[] = {"nonnull", "dereferenceable"};
    FOR_BODY (call, function) {
        if (LLVMIsAMemIntrinsic(call))
            LLVMSetTailCall(call, false);
        for (size_t i = 0; i < COUNT_OF(names) && frees(call); i++)
            LLVMRemoveCallSiteEnumAttribute(call, 1, ir_attribute_kind(names[i]));
    }
}

static void move_to_stack(const struct temporary *temporary, LLVMValueRef function)
{
    BUILDER(builder);
    retract_promises(function);
    FOR_LIST (release, temporary->releases) {
        for (int i = 0; ir_opcode(*release) == LLVMPHI && i < LLVMGetNumOperands(*release); i++)
            if (LLVMGetOperand(*release, i) == temporary->call)
                LLVMSetOperand(*release, i, LLVMConstNull(pointer_type));
        if (ir_is_call(*release))
            erase_call(*release);
    }
    emit_before(builder, ir_first_in_body(function));
    uint64_t size = LLVMConstIntGetZExtValue(LLVMGetOperand(temporary->call, 0));
    LLVMValueRef slot = LLVMBuildAlloca(builder, LLVMArrayType2(byte_type, size), "");
    LLVMSetAlignment(slot, MALLOC_ALIGNMENT);
    LLVMReplaceAllUsesWith(temporary->call, slot);
    erase_call(temporary->call);
}

bool stack_temporaries(LLVMValueRef function)
{
    LIST(struct temporary) found = {0};
    struct value_map going = {0};
    uint64_t bytes = 0;
    bool changed = false, undisturbed = true;
    FOR_BODY (call, function)
        if (ir_opcode(call) == LLVMCall && frees(call) && LLVMIsNull(LLVMGetOperand(call, 0))) {
            erase_call(call);
            changed = true;
        }
    FOR_BODY (call, function) {
        if (!allocates(call) || !LLVMIsAConstantInt(LLVMGetOperand(call, 0)))
            continue;
        uint64_t size = LLVMConstIntGetZExtValue(LLVMGetOperand(call, 0));
        struct temporary temporary = {.call = call};
        if (size > LARGEST_BLOCK || bytes + size > MOST_BYTES || !stays_local(&temporary, call)) {
            free(temporary.releases.items);
            continue;
        }
        bytes += size;
        LIST_ADD(found, temporary);
        map_set(&going, call, 1);
        FOR_LIST (release, temporary.releases)
            map_set(&going, *release, 1);
    }
    FOR_LIST (temporary, found)
        undisturbed &= lives_undisturbed(temporary, &going, function);
    FOR_LIST (temporary, found) {
        if (undisturbed)
            move_to_stack(temporary, function);
        changed |= undisturbed;
        free(temporary->releases.items);
    }
    free(found.items);
    map_clear(&going);
    return changed;
}

/* A plain alloca() in a loop makes a new block each time; an array's is released by a restore. */
static bool is_released(struct flow *flow, LLVMValueRef array)
{
    LLVMBasicBlockRef block = LLVMGetInstructionParent(array);
    struct loop *loop = flow_loop_of(flow, block);
    LLVMValueRef save = array;
    while (save && !ir_calls(save, "llvm.stacksave"))
        save = LLVMGetPreviousInstruction(save);
    if (!flow_reaches(flow, LLVMGetBasicBlockTerminator(block), array))
        return true;
    if (!loop || !save || !loop_shape(loop).latch)
        return false;
    FOR_USES (use, save) {
        LLVMBasicBlockRef restore = LLVMGetInstructionParent(LLVMGetUser(use));
        if (ir_calls(LLVMGetUser(use), "llvm.stackrestore") && loop_holds(loop, restore) &&
            flow_dominates(flow, restore, loop_shape(loop).latch))
            return true;
    }
    return false;
}

bool fix_stack_arrays(LLVMValueRef function)
{
    struct flow *flow = NULL;
    bool changed = false;
    FOR_BODY (array, function) {
        if (ir_opcode(array) != LLVMAlloca || !LLVMIsAConstantInt(LLVMGetOperand(array, 0)) ||
            LLVMGetInstructionParent(array) == LLVMGetEntryBasicBlock(function))
            continue;
        flow = flow ? flow : flow_open(function);
        uint64_t size = size_of(LLVMGetGlobalParent(function), LLVMGetAllocatedType(array));
        if (size * LLVMConstIntGetZExtValue(LLVMGetOperand(array, 0)) > PAGE || !is_released(flow, array))
            continue;
        bridge_hoist(array, ir_first_in_body(function));
        changed = true;
    }
    if (flow)
        flow_close(flow);
    return changed;
}
