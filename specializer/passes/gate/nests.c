#include "specializer/passes/gate/nests.h"

#include "common/ir/signature.h"
#include "common/ir/slice.h"

#include "specializer/model/clone.h"
#include "specializer/passes/gate/disjoint.h"
#include "specializer/passes/gate/guards.h"
#include "specializer/passes/gate/hoist.h"
#include "specializer/passes/gate/idle.h"
#include "specializer/passes/prepare/floats.h"
#include "targets/x86_64/machine.h"

#include <stdlib.h>
#include <sys/param.h>

enum { LEAST_WORK = 150, MOST_NESTS = 6, LARGEST_NEST = 4000 };

/* A guess at the instructions in one visit; 0 if a gate cannot help it. */
static double work_of(struct flow *flow, struct loop *nest, const struct idle_ways *idle)
{
    struct loop_shape shape = loop_shape(nest);
    double work = 0, size = 0;
    bool stores = false, doubtful = false, prunes = false;
    FOR_LIST (branch, idle->branches)
        prunes |= loop_holds(nest, LLVMGetInstructionParent(*branch));
    for (size_t i = 0; i < shape.block_count; i++) {
        double trips = 1;
        for (struct loop *loop = flow_loop_of(flow, shape.blocks[i]); loop != shape.parent;
             loop = loop_shape(loop).parent)
            trips *= MAX(loop_hint(loop, loop_hint(loop, HINT_MEAN) ? HINT_MEAN : HINT_TRIPS), 1);
        FOR_INSTRUCTIONS (instruction, shape.blocks[i]) {
            size++;
            if (map_get(&idle->kept, shape.blocks[i]) == 0)
                continue;
            if (idle_is_opaque(instruction))
                return 0;
            bool plain = is_plain_access(instruction);
            LLVMValueRef origin = plain ? access_origin(instruction) : NULL;
            bool local = origin && ir_opcode(origin) == LLVMAlloca;
            stores |= ir_opcode(instruction) == LLVMStore && !local;
            doubtful |= plain && !local && !is_separated(instruction);
            work += trips;
        }
    }
    /* A recurrence gets no vectors, so there is much less to gain. */
    if (!prunes && shape.innermost && floats_are_carried_in_order(nest))
        work /= 8;
    return (prunes || (stores && doubtful)) && size <= LARGEST_NEST ? work : 0;
}

/* Cuts out the outermost nest that has not been tried, and returns the call to it. */
static LLVMValueRef outline_next(LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    size_t count;
    struct loop **loops = flow_loops(flow, &count);
    LLVMValueRef call = NULL;
    struct idle_ways idle = idle_find(flow, function);
    for (size_t i = 0; i < count && !call; i++) {
        if (loop_hint(loops[i], HINT_TRIED) || loop_hint(loops[i], HINT_COLD) ||
            loop_hint(loops[i], HINT_MINOR) || work_of(flow, loops[i], &idle) < LEAST_WORK)
            continue;
        loop_set_hint(loops[i], HINT_TRIED, 1);
        call = loop_outline(flow, loops[i]);
    }
    idle_free(&idle);
    flow_close(flow);
    return call;
}

/* The nest hands its results back through stack slots that nothing else can reach. */
static void mark_results(LLVMValueRef call)
{
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        bool private = ir_opcode(LLVMGetOperand(call, i)) == LLVMAlloca;
        FOR_USES (use, LLVMGetOperand(call, i)) {
            if (!private)
                break;
            LLVMValueRef user = LLVMGetUser(use);
            private = user == call || ir_opcode(user) == LLVMLoad || ir_calls(user, "llvm.lifetime.");
        }
        FOR_USES (use, LLVMGetParam(ir_callee(call), i))
            private &= ir_opcode(LLVMGetUser(use)) == LLVMStore &&
                       LLVMGetOperand(LLVMGetUser(use), 1) == LLVMGetUsedValue(use);
        if (private)
            LLVMAddAttributeAtIndex(ir_callee(call), i + 1,
                                    LLVMCreateEnumAttribute(context, ir_attribute_kind("noalias"), 0));
    }
}

/* Pointers that are fixed distances apart must not pass for different objects. */
static void relate_arguments(LLVMValueRef call)
{
    BUILDER(builder);
    LLVMValueRef nest = ir_callee(call);
    for (unsigned i = 0; i < LLVMCountParams(nest); i++)
        for (unsigned first = 0; first < i && ir_kind(LLVMGetParam(nest, i)) == LLVMPointerTypeKind;
             first++) {
            int64_t offset, first_offset;
            if (ir_kind(LLVMGetParam(nest, first)) != LLVMPointerTypeKind ||
                bridge_strip_offset(call, LLVMGetOperand(call, i), &offset) !=
                    bridge_strip_offset(call, LLVMGetOperand(call, first), &first_offset))
                continue;
            emit_before(builder, ir_first_in_body(nest));
            LLVMReplaceAllUsesWith(LLVMGetParam(nest, i), emit_offset(builder, LLVMGetParam(nest, first),
                                                                      word(offset - first_offset)));
            break;
        }
}

/* Where a call in the nest might have changed a field, LLVM has merged its first value with later loads of
   it. Loaded within the nest too, all can be seen to be one. */
static void reload_arguments(LLVMValueRef call)
{
    BUILDER(builder);
    LLVMValueRef nest = ir_callee(call);
    struct flow *flow = flow_open(function_of(call));
    for (unsigned i = 0; i < LLVMCountParams(nest); i++) {
        LLVMValueRef load = LLVMGetOperand(call, i), base = NULL;
        int64_t offset = 0, own = 0;
        bool is_merged = false;
        FOR_USES (use, LLVMGetParam(nest, i))
            is_merged |= ir_opcode(LLVMGetUser(use)) == LLVMPHI;
        for (unsigned k = 0; is_merged && ir_opcode(load) == LLVMLoad && is_plain_access(load) && !base &&
                             k < LLVMCountParams(nest);
             k++)
            if (ir_kind(LLVMGetParam(nest, k)) == LLVMPointerTypeKind &&
                bridge_strip_offset(call, LLVMGetOperand(call, k), &own) ==
                    bridge_strip_offset(call, access_pointer(load), &offset))
                base = LLVMGetParam(nest, k);
        FOR_BODY (writer, function_of(call))
            if (base && writer != call && bridge_may_write(writer) &&
                (idle_is_opaque(writer) || flow_may_clobber(flow, writer, load)) &&
                flow_lies_between(flow, load, writer, call))
                base = NULL;
        /* The nest itself may have written it on an earlier visit. */
        if (!base || flow_lies_between(flow, load, LLVMGetNextInstruction(call), call))
            continue;
        emit_before(builder, LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(nest)));
        LLVMValueRef again = emit_load(builder, LLVMTypeOf(load), base, offset - own);
        LLVMSetAlignment(again, LLVMGetAlignment(load));
        LLVMSetMetadata(again, metadata_kind("tbaa"), LLVMGetMetadata(load, metadata_kind("tbaa")));
        FOR_BODY (phi, nest)
            for (int k = 0; ir_opcode(phi) == LLVMPHI && k < LLVMGetNumOperands(phi); k++)
                if (LLVMGetOperand(phi, k) == LLVMGetParam(nest, i))
                    LLVMSetOperand(phi, k, again);
    }
    flow_close(flow);
}

/* Inlining gives the nest's alias scopes new names. Without a declaration of their own, they would pass for
   valid across visits, between which a `restrict` pointer may have changed. */
static void declare_scopes(LLVMValueRef nest)
{
    BUILDER(builder);
    emit_before(builder, first_after_allocas(nest));
    struct value_map declared = {0};
    FOR_BODY (access, nest) {
        LLVMValueRef scopes = LLVMGetMetadata(access, metadata_kind("alias.scope"));
        for (int i = 0; scopes && i < LLVMGetNumOperands(scopes); i++) {
            LLVMMetadataRef scope = LLVMValueAsMetadata(LLVMGetOperand(scopes, i));
            if (map_get(&declared, scope) == 0)
                emit_scope(builder, scope);
            map_set(&declared, scope, 1);
        }
    }
    map_clear(&declared);
}

void nest_inline(LLVMValueRef call)
{
    declare_scopes(ir_callee(call));
    if (!bridge_inline(call))
        abort();
}

static size_t count_separated(LLVMValueRef function)
{
    size_t count = 0;
    FOR_BODY (access, function)
        count += is_plain_access(access) && is_separated(access);
    return count;
}

static bool add_gate(LLVMValueRef call, struct oracle *oracle)
{
    BUILDER(builder);
    mark_results(call);
    relate_arguments(call);
    reload_arguments(call);
    LLVMValueRef plain = ir_callee(call), gated = bridge_copy_function(plain, NULL, 0);
    struct hoisting how = {.may_check_overlap = true, .may_prune = true, .oracle = oracle};
    oracle->visit = call;
    hoist_guards(&gated, &(struct plan_case){0}, &how);
    oracle->visit = NULL;
    /* It may only have repeated the checks of a gate further out. */
    bool helps = how.has_pruned || (how.checks_overlap && count_separated(gated) != count_separated(plain));
    if (helps) {
        gate_require_no_aliases(gated);
        LLVMBasicBlockRef miss = emit_block(builder, gated);
        emit_count(builder, offsetof(struct tally, exits));
        LLVMValueRef fallback = emit_call_like(builder, gated, plain, NULL);
        emit_return(builder, fallback);
        gate_lower(builder, gated, miss);
        mark_cold(plain, LLVMGetFirstBasicBlock(plain));
        bridge_inline(fallback);
        LLVMSetOperand(call, LLVMGetNumOperands(call) - 1, gated);
    }
    nest_inline(call);
    LLVMDeleteFunction(gated);
    LLVMDeleteFunction(plain);
    return helps;
}

bool gate_nests(LLVMValueRef function, struct oracle *oracle)
{
    bool gated = false;
    LLVMValueRef call;
    for (unsigned tried = 0; tried < MOST_NESTS && (call = outline_next(function)); tried++) {
        gated |= add_gate(call, oracle);
        run_passes(function, "sroa<modify-cfg>,simplifycfg");
    }
    return gated;
}
