/* Works out what crosses a loop's border, and whether another frame could run the loop. Changes no IR. */
#include "plugin/plugin.h"

#include <llvm-c/Target.h>
#include <stdlib.h>

enum { MAX_ARGUMENTS = 48, MAX_INVARIANTS = 4 * MAX_ARGUMENTS, MAX_EXITS = 64, MAX_SELECTOR_STEPS = 16 };

/* An interpreter's loop is a whole function, and its site costs nothing on the way round. */
static size_t limit_for(const struct plan *plan, size_t usual)
{
    return plan->is_dispatch ? 4 * usual : usual;
}

/* Their answers, or their effects, belong to the original's frame. */
static const char *const frame_intrinsics[] = {"llvm.va_start",
                                               "llvm.stacksave",
                                               "llvm.stackrestore",
                                               "llvm.returnaddress",
                                               "llvm.addressofreturnaddress",
                                               "llvm.frameaddress",
                                               "llvm.read_register",
                                               "llvm.read_volatile_register",
                                               "llvm.write_register",
                                               "llvm.eh.sjlj.",
                                               "llvm.eh.dwarf.cfa",
                                               "llvm.eh.unwind.init",
                                               "llvm.coro."};

static const char *const cheap_intrinsics[] = {"llvm.smin.", "llvm.smax.", "llvm.umin.", "llvm.umax.",
                                               "llvm.abs."};

static bool calls_any(LLVMValueRef instruction, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ir_calls(instruction, prefixes[i]))
            return true;
    return false;
}

static LLVMTargetDataRef layout_of(LLVMValueRef value)
{
    LLVMValueRef function = LLVMIsAArgument(value) ? LLVMGetParamParent(value)
                                                   : LLVMGetBasicBlockParent(LLVMGetInstructionParent(value));
    return LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
}

bool plan_holds(const struct plan *plan, LLVMValueRef value)
{
    return LLVMIsAInstruction(value) && loop_holds(plan->loop, LLVMGetInstructionParent(value));
}

static bool is_invariant(const struct plan *plan, LLVMValueRef value)
{
    return LLVMIsAArgument(value) || (LLVMIsAInstruction(value) && !plan_holds(plan, value));
}

size_t plan_place_result(size_t *end, LLVMValueRef value)
{
    size_t size = LLVMABISizeOfType(layout_of(value), LLVMTypeOf(value));
    size_t offset = align_up(*end ? *end : sizeof(uint32_t), size > 8 ? RESULTS_ALIGNMENT : size > 4 ? 8 : 4);
    *end = offset + size;
    return offset;
}

LLVMValueRef plan_result_address(LLVMBuilderRef builder, LLVMValueRef results, size_t *end,
                                 LLVMValueRef value)
{
    LLVMContextRef context = context_of(value);
    LLVMValueRef offset = LLVMConstInt(LLVMInt64TypeInContext(context), plan_place_result(end, value), false);
    return LLVMBuildInBoundsGEP2(builder, LLVMInt8TypeInContext(context), results, &offset, 1, "");
}

/* Only these are passed the same way whatever processor features a clone turns on. */
static bool can_pass(LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    switch (LLVMGetTypeKind(type)) {
    case LLVMIntegerTypeKind:
        return LLVMGetIntTypeWidth(type) <= 64 || LLVMGetIntTypeWidth(type) == 128;
    case LLVMVectorTypeKind:
        return LLVMSizeOfTypeInBits(layout_of(value), type) <= 128 &&
               LLVMSizeOfTypeInBits(layout_of(value), LLVMGetElementType(type)) >= 8;
    case LLVMPointerTypeKind:
        return LLVMGetPointerAddressSpace(type) == 0;
    case LLVMFloatTypeKind:
    case LLVMDoubleTypeKind:
    case LLVMX86_FP80TypeKind:
    case LLVMFP128TypeKind:
        return true;
    default:
        return false;
    }
}

static bool can_return_phis(struct plan *plan, LLVMBasicBlockRef block)
{
    size_t end = 0;
    FOR_PHIS (phi, block) {
        if (!LLVMTypeIsSized(LLVMTypeOf(phi)) ||
            LLVMABIAlignmentOfType(layout_of(phi), LLVMTypeOf(phi)) > RESULTS_ALIGNMENT)
            return false;
        plan_place_result(&end, phi);
    }
    if (end > plan->results_size)
        plan->results_size = end;
    return end <= LOOP_RESULTS_SIZE;
}

/* Each function numbers the types that it catches for itself, so such a number must be compared where it was
 * made. */
static bool selector_stays(const struct plan *plan, LLVMValueRef value, value_list *seen)
{
    if (list_holds(seen, value))
        return true;
    LIST_ADD(*seen, value);
    FOR_USES (use, value) {
        LLVMValueRef user = LLVMGetUser(use);
        LLVMOpcode opcode = ir_opcode(user);
        if (opcode == LLVMResume || (opcode == LLVMExtractValue && *LLVMGetIndices(user) == 0))
            continue;
        bool compared = opcode == LLVMICmp && plan_holds(plan, user) &&
                        !is_invariant(plan, LLVMGetOperand(user, 0)) &&
                        !is_invariant(plan, LLVMGetOperand(user, 1));
        bool forwarded = (opcode == LLVMPHI || opcode == LLVMExtractValue || opcode == LLVMInsertValue) &&
                         !(opcode == LLVMPHI && LLVMGetInstructionParent(user) == plan->header);
        if (!compared && !(forwarded && seen->count < MAX_SELECTOR_STEPS && selector_stays(plan, user, seen)))
            return false;
    }
    return true;
}

/* A second return from setjmp would find the outlined loop's frame gone. One to a setjmp before the loop only
   leaves it. */
static bool can_return_twice(LLVMValueRef instruction)
{
    return ir_is_call(instruction) &&
           (LLVMGetCallSiteEnumAttribute(instruction, LLVMAttributeFunctionIndex,
                                         ir_attribute_kind("returns_twice")) ||
            (ir_callee(instruction) && has_attribute(ir_callee(instruction), "returns_twice")));
}

static bool can_move(const struct plan *plan, LLVMValueRef instruction)
{
    LLVMOpcode opcode = ir_opcode(instruction);
    if (opcode == LLVMLandingPad || ir_calls(instruction, "llvm.eh.typeid.for")) {
        value_list seen = {0};
        bool stays = selector_stays(plan, instruction, &seen);
        free(seen.items);
        return stays;
    }
    return opcode != LLVMAlloca && (opcode != LLVMIndirectBr || instruction == direct_jump(plan)) &&
           opcode != LLVMCallBr && !can_return_twice(instruction) &&
           !(ir_is_call(instruction) && LLVMIsAInlineAsm(LLVMGetCalledValue(instruction))) &&
           !calls_any(instruction, frame_intrinsics, COUNT_OF(frame_intrinsics));
}

LLVMValueRef plan_first_effect(LLVMBasicBlockRef block)
{
    enum { MAX_JUMPS = 8 };
    LLVMValueRef at = first_after_phis(block);
    for (int jumps = 0; jumps < MAX_JUMPS;) {
        if (ir_opcode(at) == LLVMLandingPad || ir_opcode(at) == LLVMExtractValue)
            at = LLVMGetNextInstruction(at);
        else if (ir_opcode(at) == LLVMBr && !LLVMIsConditional(at))
            at = first_after_phis(LLVMGetSuccessor(at, 0)), jumps++;
        else
            break;
    }
    return at;
}

static bool same_clauses(LLVMValueRef first, LLVMValueRef second)
{
    bool same = LLVMGetNumClauses(first) == LLVMGetNumClauses(second);
    for (unsigned i = 0; same && i < LLVMGetNumClauses(first); i++)
        same = LLVMGetClause(first, i) == LLVMGetClause(second, i);
    return same;
}

static void note_invariant(struct plan *plan, LLVMValueRef value)
{
    if (plan->live.count <= limit_for(plan, MAX_INVARIANTS) && is_invariant(plan, value) &&
        !list_holds(&plan->live, value) && !list_holds(&plan->recomputed, value))
        LIST_ADD(plan->live, value);
}

static void note_operands(struct plan *plan, LLVMValueRef instruction)
{
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
        note_invariant(plan, LLVMGetOperand(instruction, i));
}

static bool note_exit(struct plan *plan, LLVMBasicBlockRef block)
{
    FOR_LIST (exit, plan->exits)
        if (exit->block == block)
            return true;
    LLVMValueRef pad = LLVMIsALandingPadInst(first_after_phis(block)), effect = plan_first_effect(block);
    enum exit_kind kind = pad ? ir_calls(effect, "__clang_call_terminate") ? EXIT_TERMINATE : EXIT_UNWIND
                          : ir_opcode(effect) == LLVMUnreachable ? EXIT_UNREACHABLE
                                                                 : EXIT_BRANCH;
    LIST_ADD(plan->exits, (struct loop_exit){kind, block});
    if (plan->exits.count > limit_for(plan, MAX_EXITS))
        return false;
    if (kind == EXIT_TERMINATE || kind == EXIT_UNREACHABLE)
        return true;
    if (pad && plan->landing_pad && !same_clauses(pad, plan->landing_pad))
        return false;
    if (pad && (!plan->landing_pad || LLVMIsCleanup(pad)))
        plan->landing_pad = pad;
    FOR_PHIS (phi, block)
        note_operands(plan, phi);
    return can_return_phis(plan, block);
}

static bool scan_block(struct plan *plan, LLVMBasicBlockRef block)
{
    FOR_USES (use, LLVMBasicBlockAsValue(block))
        if (LLVMIsABlockAddress(LLVMGetUser(use)) && LLVMGetFirstUse(LLVMGetUser(use)) && !direct_jump(plan))
            return false;
    FOR_INSTRUCTIONS (instruction, block) {
        if (!can_move(plan, instruction))
            return false;
        plan->throws |= ir_opcode(instruction) == LLVMCall && bridge_may_throw(instruction);
        if (block == plan->header && LLVMIsAPHINode(instruction))
            note_invariant(plan, incoming_value(instruction, plan->latch));
        else
            note_operands(plan, instruction);
    }
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++)
        if (!loop_holds(plan->loop, LLVMGetSuccessor(last, i)) && !note_exit(plan, LLVMGetSuccessor(last, i)))
            return false;
    return true;
}

enum derivation {
    OPAQUE,
    LOSSY,    /* its operands may vary while it does not */
    FAITHFUL, /* one operand is as good to specialize on as it is */
    ALWAYS,   /* an address: its base says which object it is in */
};

static enum derivation derivation_of(LLVMValueRef value)
{
    switch (ir_opcode(value)) {
    case LLVMGetElementPtr:
        return ALWAYS;
    case LLVMZExt:
    case LLVMSExt:
    case LLVMAdd:
    case LLVMMul:
    case LLVMShl:
    case LLVMXor:
    case LLVMSelect:
        return FAITHFUL;
    case LLVMAShr:
    case LLVMLShr:
        return LLVMGetExact(value) ? FAITHFUL : LOSSY;
    case LLVMSub:
    case LLVMAnd:
    case LLVMOr:
    case LLVMTrunc:
    case LLVMICmp:
    case LLVMPtrToInt:
        return LOSSY;
    default:
        return calls_any(value, cheap_intrinsics, COUNT_OF(cheap_intrinsics)) ? LOSSY : OPAQUE;
    }
}

static bool feeds_another(const struct plan *plan, LLVMValueRef operand, LLVMValueRef value)
{
    for (size_t i = 0; i < plan->live.count; i++) {
        LLVMValueRef other = plan->live.items[i];
        for (int k = 0; other != value && derivation_of(other) && k < LLVMGetNumOperands(other); k++)
            if (LLVMGetOperand(other, k) == operand)
                return true;
    }
    return false;
}

/* Recomputing shows the specializer how the values depend on each other, and leaves it fewer to guard. */
static bool should_recompute(const struct plan *plan, LLVMValueRef value)
{
    enum derivation derivation = derivation_of(value);
    LLVMValueRef added = NULL;
    for (int i = 0; derivation && i < LLVMGetNumOperands(value); i++) {
        LLVMValueRef operand = LLVMGetOperand(value, i);
        if (!is_invariant(plan, operand) || operand == added || list_holds(&plan->live, operand) ||
            list_holds(&plan->recomputed, operand))
            continue;
        if (!can_pass(operand) || (added && derivation != ALWAYS))
            return false;
        added = operand;
    }
    return derivation > LOSSY || (derivation == LOSSY && (!added || feeds_another(plan, added, value)));
}

static void stop_passing(struct plan *plan, size_t index)
{
    LLVMValueRef value = plan->live.items[index];
    LIST_ADD(plan->recomputed, value);
    memmove(&plan->live.items[index], &plan->live.items[index + 1],
            (--plan->live.count - index) * sizeof value);
    note_operands(plan, value);
}

static void reduce_invariants(struct plan *plan)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = plan->live.count; i-- && plan->live.count < limit_for(plan, MAX_INVARIANTS) &&
                                          plan->recomputed.count < limit_for(plan, MAX_INVARIANTS);)
            if (should_recompute(plan, plan->live.items[i]))
                stop_passing(plan, i), changed = true;
    }
}

/* Does every path from `from` end the object's lifetime before it reaches the header or leaves the loop? */
static bool dies_in_iteration(const struct plan *plan, LLVMValueRef object, LLVMValueRef from,
                              struct value_map *seen)
{
    for (LLVMValueRef at = from; at; at = LLVMGetNextInstruction(at))
        if (ir_calls(at, "llvm.lifetime.end") && marked_object(at) == object)
            return true;
    LLVMValueRef last = LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(from));
    for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++) {
        LLVMBasicBlockRef next = LLVMGetSuccessor(last, i);
        if (next == plan->header || !loop_holds(plan->loop, next))
            return false;
        if (map_get_pointer(seen, next))
            continue;
        map_set_pointer(seen, next, next);
        if (!dies_in_iteration(plan, object, LLVMGetFirstInstruction(next), seen))
            return false;
    }
    return true;
}

/* An object that lives within one iteration can be in the outlined loop's frame, and so in its registers. */
static bool is_temporary(const struct plan *plan, LLVMValueRef address)
{
    FOR_USES (use, address) {
        LLVMValueRef user = LLVMGetUser(use);
        bool fits = plan_holds(plan, user);
        if (fits && ir_calls(user, "llvm.lifetime.start")) {
            struct value_map seen = {0};
            fits = dies_in_iteration(plan, address, user, &seen);
            map_clear(&seen);
        } else if (!fits && ir_opcode(user) == LLVMGetElementPtr) {
            fits = !list_holds(&plan->live, user) && is_temporary(plan, user);
        }
        if (!fits)
            return false;
    }
    return true;
}

static bool is_marked_inside(const struct plan *plan, LLVMValueRef object, const char *marker)
{
    FOR_USES (use, object)
        if (ir_calls(LLVMGetUser(use), marker) && plan_holds(plan, LLVMGetUser(use)))
            return true;
    return false;
}

static void sort_stack_objects(struct plan *plan)
{
    for (size_t i = plan->live.count; i--;) {
        LLVMValueRef object = LLVMIsAAllocaInst(plan->live.items[i]);
        if (!object || !is_marked_inside(plan, object, "llvm.lifetime."))
            continue;
        if (LLVMIsConstant(LLVMGetOperand(object, 0)) &&
            is_marked_inside(plan, object, "llvm.lifetime.start") && is_temporary(plan, object))
            stop_passing(plan, i);
        else
            LIST_ADD(plan->borrowed, object);
    }
}

bool plan_loop(struct plan *plan)
{
    struct loop_shape shape = loop_shape(plan->loop);
    plan->preheader = shape.preheader, plan->header = shape.header, plan->latch = shape.latch;
    plan->results_size = sizeof(uint32_t);
    if (LLVMIsALandingPadInst(first_after_phis(plan->header)) || !can_return_phis(plan, plan->header))
        return false;
    for (size_t i = 0; i < shape.block_count; i++)
        if (!scan_block(plan, shape.blocks[i]))
            return false;
    /* One call through the slot stands for all of the loop's calls, so they must agree on what they catch. */
    if (plan->throws && plan->landing_pad && LLVMGetNumClauses(plan->landing_pad))
        return false;
    reduce_invariants(plan);
    if (plan->live.count > limit_for(plan, MAX_INVARIANTS)) /* some were not noted */
        return false;
    sort_stack_objects(plan);
    FOR_PHIS (phi, plan->header)
        LIST_ADD(plan->live, phi);
    FOR_LIST (value, plan->live)
        if (!can_pass(*value) || ir_calls(*value, "llvm.eh.typeid.for"))
            return false;
    return plan->live.count <= limit_for(plan, MAX_ARGUMENTS);
}

void plan_free(struct plan *plan)
{
    free(plan->live.items);
    free(plan->recomputed.items);
    free(plan->borrowed.items);
    free(plan->exits.items);
}
