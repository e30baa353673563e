#include "specializer/passes/loops/joins.h"

#include "common/ir/value_map.h"
#include "specializer/model/hints.h"

#define SLOT "autojit.joined"
enum { MOST_ARMS = 32, MOST_STORES = 32 };
enum { STORED = 1, UNSTORED = 2 }; /* the ways on which a block is entered; both may be set */

struct fork {
    struct flow *flow;
    LLVMBasicBlockRef start, join;
    LIST(LLVMBasicBlockRef) arms; /* all blocks between the two, each after its predecessors */
};

/* From the join's dominator, all ways have to lead to it within one iteration. */
static bool find_arms(struct fork *fork, const LLVMBasicBlockRef *place, const LLVMBasicBlockRef *first)
{
    const LLVMBasicBlockRef *next = place;
    while (next > first && *next != fork->start && place - next <= MOST_ARMS)
        next--;
    struct value_map awaited = {0};
    struct loop *loop = flow_loop_of(fork->flow, fork->join);
    bool is_plain = *next == fork->start;
    size_t passed = 0;
    map_set(&awaited, fork->start, 1);
    for (; is_plain && next < place; next++) {
        if (map_get(&awaited, *next) == 0)
            continue;
        LLVMValueRef end = LLVMGetBasicBlockTerminator(*next);
        is_plain = flow_loop_of(fork->flow, *next) == loop &&
                   (ir_opcode(end) == LLVMBr || ir_opcode(end) == LLVMSwitch);
        map_set(&awaited, *next, 2);
        passed++;
        for (unsigned way = 0; way < LLVMGetNumSuccessors(end); way++) {
            is_plain &= map_get(&awaited, LLVMGetSuccessor(end, way)) != 2;
            map_set(&awaited, LLVMGetSuccessor(end, way), 1);
        }
        if (*next != fork->start)
            LIST_ADD(fork->arms, *next);
    }
    is_plain &= awaited.count == passed + 1 && map_get(&awaited, fork->join) != 0;
    map_clear(&awaited);
    return is_plain;
}

static bool is_twin(const struct fork *fork, LLVMValueRef store, LLVMValueRef other)
{
    return ir_opcode(other) == LLVMStore && is_plain_access(other) &&
           LLVMTypeOf(LLVMGetOperand(other, 0)) == LLVMTypeOf(LLVMGetOperand(store, 0)) &&
           scev_of(fork->flow, access_pointer(other)) == scev_of(fork->flow, access_pointer(store));
}

static bool is_slot_access(LLVMValueRef instruction)
{
    return is_plain_access(instruction) && ir_opcode(access_pointer(instruction)) == LLVMAlloca &&
           has_mark(access_pointer(instruction), SLOT);
}

static void pass_ways(struct value_map *ways, LLVMBasicBlockRef block, unsigned state)
{
    LLVMValueRef end = LLVMGetBasicBlockTerminator(block);
    for (unsigned way = 0; way < LLVMGetNumSuccessors(end); way++)
        map_set(ways, LLVMGetSuccessor(end, way),
                (unsigned)map_get(ways, LLVMGetSuccessor(end, way)) | state);
}

/* Judged by its address alone, since its twins' types and scopes may differ. */
static bool can_sink(const struct fork *fork, LLVMValueRef store)
{
    struct value_map ways = {0};
    bool can = true;
    pass_ways(&ways, fork->start, UNSTORED);
    FOR_LIST (arm, fork->arms) {
        unsigned state = (unsigned)map_get(&ways, *arm);
        FOR_INSTRUCTIONS (instruction, *arm) {
            int64_t distance;
            if (is_twin(fork, store, instruction))
                state = STORED;
            else if (is_slot_access(instruction))
                continue;
            else if (state & STORED && is_plain_access(instruction))
                can &= scev_distance(fork->flow, scev_of(fork->flow, access_pointer(store)),
                                     scev_of(fork->flow, access_pointer(instruction)), &distance) &&
                       (distance >= (int64_t)access_size(store) ||
                        distance <= -(int64_t)access_size(instruction));
            else if (state & STORED)
                can &= ir_opcode(instruction) == LLVMPHI || LLVMIsATerminatorInst(instruction) ||
                       bridge_is_speculatable(instruction);
        }
        pass_ways(&ways, *arm, state);
    }
    can &= map_get(&ways, fork->join) == STORED;
    map_clear(&ways);
    return can;
}

static bool sink(const struct fork *fork, LLVMValueRef store)
{
    BUILDER(builder);
    LLVMValueRef place = first_after_phis(fork->join);
    LLVMValueRef address = scev_expand(fork->flow, scev_of(fork->flow, access_pointer(store)), place);
    if (!address)
        return false;
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(store, 0));
    emit_before(builder, ir_first_in_body(function_of(store)));
    LLVMValueRef slot = LLVMBuildAlloca(builder, type, ""), joined = LLVMInstructionClone(store);
    set_mark(slot, SLOT);
    emit_before(builder, place);
    LLVMSetOperand(joined, 0, LLVMBuildLoad2(builder, type, slot, ""));
    LLVMSetOperand(joined, 1, address);
    LLVMInsertIntoBuilder(builder, joined);
    FOR_LIST (arm, fork->arms)
        FOR_INSTRUCTIONS (twin, *arm)
            if (is_twin(fork, store, twin)) {
                bridge_merge_access(joined, twin);
                emit_before(builder, twin);
                LLVMBuildStore(builder, LLVMGetOperand(twin, 0), slot);
                if (twin != store)
                    LLVMInstructionEraseFromParent(twin);
            }
    LLVMInstructionEraseFromParent(store);
    return true;
}

/* The last first, so that stores keep their order at the join. */
static bool join_fork(const struct fork *fork)
{
    bool changed = false;
    for (unsigned tries = 0, kept = 0; tries < MOST_STORES; tries++) {
        LIST(LLVMValueRef) stores = {0};
        FOR_LIST (arm, fork->arms)
            FOR_INSTRUCTIONS (store, *arm)
                if (ir_opcode(store) == LLVMStore && is_plain_access(store) && !is_slot_access(store))
                    LIST_ADD(stores, store);
        LLVMValueRef store = kept < stores.count ? stores.items[stores.count - 1 - kept] : NULL;
        free((void *)stores.items);
        if (!store)
            break;
        bool sinks = can_sink(fork, store) && sink(fork, store);
        kept += !sinks;
        changed |= sinks;
    }
    return changed;
}

bool join_stores(LLVMValueRef function)
{
    struct flow *flow = flow_open(function);
    size_t count;
    LLVMBasicBlockRef *blocks = flow_blocks(flow, &count);
    bool changed = false;
    for (size_t i = 1; i < count; i++) {
        struct loop *loop = flow_loop_of(flow, blocks[i]);
        struct fork fork = {flow, flow_dominator(flow, blocks[i]), blocks[i], {0}};
        if (loop && !loop_hint(loop, HINT_COLD) && find_arms(&fork, blocks + i, blocks))
            changed |= join_fork(&fork);
        free((void *)fork.arms.items);
    }
    flow_close(flow);
    return changed;
}
