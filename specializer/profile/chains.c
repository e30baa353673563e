#include "specializer/profile/chains.h"

#include "common/ir/signature.h"
#include "common/ir/value_map.h"
#include "specializer/model/hints.h"
#include "specializer/profile/tree.h"

#include <llvm-c/DebugInfo.h>
#include <stdlib.h>

enum { LONGEST_GAP = 200 }; /* instructions between two calls */

const struct mark *rule_step(const struct rule *rule, const struct function *original)
{
    FOR_LIST (step, rule->steps)
        if (original && (*step)->first.function == original && !function_is_excluded(original))
            return *step;
    return NULL;
}

LLVMValueRef declare_marked(struct closure *closure, struct marked marked)
{
    return marked.function ? closure_declare(closure, marked.function->code.start) : NULL;
}

/* An original without IR has not been verified, and C lets a caller declare a function wrongly. */
static const struct mark *step_of(LLVMValueRef call, const struct rule *rule, const struct resolver *resolver)
{
    const struct mark *mark = ir_is_call(call) ? rule_step(rule, resolver->resolve(call, resolver)) : NULL;
    LLVMValueRef step = mark ? declare_marked(resolver->closure, mark->second) : NULL;
    LLVMValueRef finish = step ? declare_marked(resolver->closure, rule->ends->second) : NULL;
    if (!finish || LLVMGetNumArgOperands(call) != LLVMCountParams(step) ||
        (ir_opcode(call) == LLVMCall && LLVMGetTailCallKind(call) == LLVMTailCallKindMustTail))
        return NULL;
    LLVMTypeRef value = LLVMGetReturnType(LLVMGlobalGetValueType(finish));
    bool fits = LLVMTypeOf(call) == value && LLVMTypeOf(LLVMGetOperand(call, 0)) == value;
    for (unsigned i = 1; i < LLVMCountParams(step); i++)
        fits &= LLVMTypeOf(LLVMGetOperand(call, i)) == LLVMTypeOf(LLVMGetParam(step, i));
    return fits ? mark : NULL;
}

static bool is_release(LLVMValueRef call, const struct rule *rule, const struct resolver *resolver)
{
    if (!ir_callee(call) || LLVMGetNumArgOperands(call) != 1 || ir_kind(call) != LLVMVoidTypeKind)
        return false;
    const struct function *callee = resolver->resolve(call, resolver);
    FOR_LIST (release, rule->releases)
        if (callee && (*release)->first.function == callee)
            return true;
    return false;
}

static bool is_among(LLVMValueRef value, const LLVMValueRef *values, size_t count)
{
    while (count && values[count - 1] != value)
        count--;
    return count > 0;
}

/* A temporary has no other use in a chain, so whatever else takes one releases it. */
static bool releases_temporary(const struct chain *chain, LLVMValueRef instruction)
{
    return ir_is_call(instruction) && LLVMGetNumArgOperands(instruction) == 1 &&
           is_among(LLVMGetOperand(instruction, 0), chain->calls, chain->length - 1) &&
           !is_among(instruction, chain->calls, chain->length);
}

/* The instruction that always runs next, and only after this one; an exception apart. */
static LLVMValueRef next_in_line(LLVMValueRef instruction)
{
    if (!LLVMIsATerminatorInst(instruction))
        return LLVMGetNextInstruction(instruction);
    bool goes_on = ir_opcode(instruction) == LLVMInvoke ||
                   (ir_opcode(instruction) == LLVMBr && !LLVMIsConditional(instruction));
    LLVMBasicBlockRef next = goes_on ? LLVMGetSuccessor(instruction, 0) : NULL;
    return next && !LLVMGetNextUse(LLVMGetFirstUse(LLVMBasicBlockAsValue(next)))
               ? LLVMGetFirstInstruction(next)
               : NULL;
}

static bool extend(struct chain *chain, const struct resolver *resolver)
{
    LLVMValueRef last = chain->calls[chain->length - 1], next = NULL;
    FOR_USES (use, last) {
        LLVMValueRef user = LLVMGetUser(use);
        if (is_release(user, chain->rule, resolver))
            continue;
        if (next || !ir_is_call(user) || LLVMGetOperand(user, 0) != last)
            return false;
        next = user;
    }
    const struct mark *step = next ? step_of(next, chain->rule, resolver) : NULL;
    if (!step)
        return false;
    unsigned gap = 0;
    for (LLVMValueRef between = next_in_line(last); between != next; between = next_in_line(between))
        if (!between || ++gap > LONGEST_GAP ||
            (!releases_temporary(chain, between) &&
             (bridge_may_write(between) || !bridge_always_continues(between) ||
              ir_opcode(between) == LLVMAlloca)))
            return false;
    chain->calls[chain->length] = next;
    chain->steps[chain->length++] = step;
    return true;
}

struct chains chains_find(LLVMValueRef function, const struct rule *rule, const struct resolver *resolver)
{
    struct chains chains = {0};
    struct value_map taken = {0};
    struct flow *flow = flow_open(function);
    size_t count;
    LLVMBasicBlockRef *blocks = flow_blocks(flow, &count);
    for (size_t i = 0; i < count; i++)
        FOR_INSTRUCTIONS (call, blocks[i]) {
            struct chain chain = {rule, {call}, {step_of(call, rule, resolver)}, 1};
            if (!chain.steps[0] || map_get(&taken, call) != 0)
                continue;
            while (chain.length < AUTOJIT_MAX_STEPS && extend(&chain, resolver))
                map_set(&taken, chain.calls[chain.length - 1], 1);
            if (chain.length > 1)
                LIST_ADD(chains.list, chain);
        }
    flow_close(flow);
    map_clear(&taken);
    return chains;
}

/* The instructions from a chain's first call to the last that uses a temporary, and their twins. */
struct segment {
    LIST(LLVMValueRef) originals;
    LLVMValueRef *twins;
};

static bool find_segment(const struct chain *chain, struct segment *segment)
{
    size_t uses = 0;
    bool is_direct = true;
    for (size_t i = 0; i < chain->length; i++) {
        is_direct &= ir_callee(chain->calls[i]) != NULL;
        FOR_USES (use, chain->calls[i])
            uses += i + 1 < chain->length;
    }
    for (LLVMValueRef next = chain->calls[0]; uses && !is_direct; next = LLVMGetNextInstruction(next)) {
        if (LLVMIsATerminatorInst(next) || ir_opcode(next) == LLVMAlloca)
            return false;
        LIST_ADD(segment->originals, next);
        uses -= releases_temporary(chain, next) || is_among(next, chain->calls + 1, chain->length - 1);
    }
    return segment->originals.count > 0;
}

static LLVMValueRef twin_of(const struct segment *segment, LLVMValueRef value)
{
    for (size_t i = 0; i < segment->originals.count; i++)
        if (segment->originals.items[i] == value)
            return segment->twins[i];
    return value;
}

static LLVMValueRef emit_twin(LLVMBuilderRef builder, struct segment *segment, size_t index)
{
    LLVMValueRef twin = segment->twins[index] = LLVMInstructionClone(segment->originals.items[index]);
    for (int i = 0; i < LLVMGetNumOperands(twin); i++)
        LLVMSetOperand(twin, i, twin_of(segment, LLVMGetOperand(twin, i)));
    LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(twin));
    LLVMInsertIntoBuilder(builder, twin);
    return twin;
}

static void join(const struct segment *segment, LLVMBasicBlockRef ways[2], LLVMBasicBlockRef rest)
{
    BUILDER(builder);
    emit_before(builder, LLVMGetFirstInstruction(rest));
    FOR_LIST (original, segment->originals) {
        if (!LLVMGetFirstUse(*original))
            continue;
        LLVMValueRef phi = LLVMBuildPhi(builder, LLVMTypeOf(*original), "");
        LLVMReplaceAllUsesWith(*original, phi);
        FOR_LIST (user, segment->originals)
            for (int i = 0; i < LLVMGetNumOperands(*user); i++)
                if (LLVMGetOperand(*user, i) == phi)
                    LLVMSetOperand(*user, i, *original);
        LLVMAddIncoming(phi, (LLVMValueRef[]){*original, twin_of(segment, *original)}, ways, 2);
        if (!LLVMGetFirstUse(phi))
            LLVMInstructionEraseFromParent(phi);
    }
}

/* What lies between the calls has no effect, and by the rule does not depend on theirs. So the twin runs it
   first, each part once the calls before it are known, and can still go back to the first call. */
bool chain_make_direct(const struct chain *chain, const struct resolver *resolver)
{
    BUILDER(builder);
    struct segment segment = {0};
    LLVMValueRef callees[AUTOJIT_MAX_STEPS], last = chain->calls[chain->length - 1];
    bool possible = find_segment(chain, &segment);
    for (size_t i = 0; possible && i < chain->length; i++) {
        callees[i] = ir_callee(chain->calls[i]) ? ir_callee(chain->calls[i])
                                                : declare_marked(resolver->closure, chain->steps[i]->first);
        possible =
            callees[i] && LLVMGlobalGetValueType(callees[i]) == LLVMGetCalledFunctionType(chain->calls[i]);
    }
    if (!possible) {
        free(segment.originals.items);
        return false;
    }
    size_t count = segment.originals.count, link = 0;
    segment.twins = allocate(count, sizeof *segment.twins);
    LLVMBasicBlockRef head = LLVMGetInstructionParent(last), slow = bridge_split_block(chain->calls[0]);
    LLVMBasicBlockRef rest = bridge_split_block(LLVMGetNextInstruction(segment.originals.items[count - 1]));
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(head));
    LLVMPositionBuilderAtEnd(builder, head);
    for (size_t i = 0; link < chain->length; i++) {
        LLVMValueRef original = segment.originals.items[i];
        if (original == chain->calls[link]) {
            LLVMBasicBlockRef known = LLVMAppendBasicBlockInContext(context, function_of(last), "");
            LLVMValueRef expected =
                emit_equal(builder, twin_of(&segment, LLVMGetCalledValue(original)), callees[link++]);
            set_likely(LLVMBuildCondBr(builder, expected, known, slow));
            LLVMPositionBuilderAtEnd(builder, known);
            set_mark(original, PROMOTED);
        } else if (!releases_temporary(chain, original)) {
            emit_twin(builder, &segment, i);
        }
    }
    link = 0;
    for (size_t i = 0; i < count; i++) {
        LLVMValueRef twin = segment.twins[i] ? NULL : emit_twin(builder, &segment, i);
        if (link < chain->length && segment.originals.items[i] == chain->calls[link])
            LLVMSetOperand(twin, LLVMGetNumOperands(twin) - 1, callees[link++]);
    }
    LLVMBasicBlockRef fast = LLVMGetInsertBlock(builder);
    LLVMBuildBr(builder, rest);
    join(&segment, (LLVMBasicBlockRef[]){slow, fast}, rest);
    free(segment.originals.items);
    free(segment.twins);
    return true;
}

/* Puts a call of `callee` in the place of `old`, with the same ways out. */
static LLVMValueRef emit_instead(LLVMBuilderRef builder, LLVMValueRef old, LLVMValueRef callee,
                                 LLVMValueRef *arguments, unsigned count)
{
    LLVMTypeRef type = LLVMGlobalGetValueType(callee);
    emit_before(builder, old);
    return ir_opcode(old) == LLVMCall ? LLVMBuildCall2(builder, type, callee, arguments, count, "")
                                      : LLVMBuildInvoke2(builder, type, callee, arguments, count,
                                                         LLVMGetNormalDest(old), LLVMGetUnwindDest(old), "");
}

/* An invoke leaves one of llvm.donothing behind, so that the blocks stay as they are until the next passes.
 */
static void erase_call(LLVMBuilderRef builder, LLVMValueRef call)
{
    const char *name = "llvm.donothing";
    if (ir_opcode(call) == LLVMInvoke)
        emit_instead(builder, call,
                     LLVMGetIntrinsicDeclaration(LLVMGetGlobalParent(function_of(call)),
                                                 LLVMLookupIntrinsicID(name, strlen(name)), NULL, 0),
                     NULL, 0);
    LLVMInstructionEraseFromParent(call);
}

LLVMValueRef chain_fuse(const struct chain *chain, struct closure *closure)
{
    BUILDER(builder);
    const struct mark *ends = chain->rule->ends;
    LLVMValueRef last = chain->calls[chain->length - 1], begin = declare_marked(closure, ends->first);
    emit_before(builder, ir_first_in_body(function_of(last)));
    LLVMValueRef state = LLVMBuildAlloca(builder, LLVMArrayType2(byte_type, ends->size), "");
    LLVMSetAlignment(state, ends->alignment);

    emit_before(builder, last);
    emit_call_like(builder, begin, begin, (LLVMValueRef[]){state, LLVMGetOperand(chain->calls[0], 0)});
    for (size_t link = 0; link < chain->length; link++) {
        LLVMValueRef step = declare_marked(closure, chain->steps[link]->second),
                     *arguments = arguments_of(step);
        for (unsigned i = 0; i < LLVMCountParams(step); i++)
            arguments[i] = i ? LLVMGetOperand(chain->calls[link], i) : state;
        emit_call_like(builder, step, step, arguments);
        free(arguments);
    }
    LLVMValueRef finish = declare_marked(closure, ends->second),
                 result = emit_instead(builder, last, finish, &state, 1);
    LLVMSetInstructionCallConv(result, LLVMGetFunctionCallConv(finish));
    LLVMReplaceAllUsesWith(last, result);
    LLVMInstructionEraseFromParent(last);
    for (size_t link = chain->length - 1; link-- > 0;) {
        while (LLVMGetFirstUse(chain->calls[link]))
            erase_call(builder, LLVMGetUser(LLVMGetFirstUse(chain->calls[link])));
        erase_call(builder, chain->calls[link]);
    }
    return result;
}
