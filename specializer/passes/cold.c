#include "specializer/passes/cold.h"

#include "specializer/model/hints.h"
#include "specializer/passes/gate/gate.h"
#include "specializer/passes/loops/reach.h"
#include "specializer/passes/prepare/floats.h"

enum { LEAST_PART = 100 /* IR instructions */, CHEAPER_BY = 6 };

struct region {
    LIST(LLVMBasicBlockRef) blocks;
    size_t size;
};
typedef LIST(struct region) regions;

/* A call would keep values of a tight loop out of the registers. */
static bool is_tight(struct flow *flow, struct loop *loop)
{
    bool is = loop;
    FOR_LOOPS (inner, flow)
        is &= loop_shape(inner).parent != loop || loop_hint(inner, HINT_COLD);
    return is;
}

static bool leaves_function(LLVMBasicBlockRef block)
{
    LLVMOpcode end = ir_opcode(LLVMGetBasicBlockTerminator(block));
    return end == LLVMRet || end == LLVMResume;
}

/* Each has all that its first block dominates. Returns the size of those that are worth a function. */
static size_t find_regions(LLVMValueRef function, regions *found)
{
    struct flow *flow = flow_open(function);
    struct value_map reached = reach_seen_blocks(flow, function), numbers = {0};
    size_t count, saving = 0;
    LLVMBasicBlockRef *blocks = flow_blocks(flow, &count);
    for (LLVMBasicBlockRef *block = blocks; block < blocks + count; block++) {
        if (map_get(&reached, *block) != 0 || leaves_function(*block))
            continue;
        LLVMBasicBlockRef above = flow_dominator(flow, *block);
        size_t number = (size_t)map_get(&numbers, above);
        if (!number && !is_tight(flow, flow_loop_of(flow, above))) {
            LIST_ADD(*found, (struct region){0});
            number = found->count;
        }
        if (!number || number > found->count)
            continue;
        map_set(&numbers, *block, (double)number);
        LIST_ADD(found->items[number - 1].blocks, *block);
        FOR_INSTRUCTIONS (instruction, *block)
            found->items[number - 1].size++;
    }
    FOR_LIST (region, *found)
        saving += region->size >= LEAST_PART ? region->size : 0;
    map_clear(&reached);
    map_clear(&numbers);
    flow_close(flow);
    return saving;
}

static bool has_guard(const struct region *region)
{
    FOR_LIST (block, region->blocks)
        FOR_INSTRUCTIONS (call, *block)
            if (ir_calls(call, "autojit.") && !floats_sealed_value(call))
                return true;
    return false;
}

static void free_regions(regions *found)
{
    FOR_LIST (region, *found)
        free((void *)region->blocks.items);
    free(found->items);
}

size_t cold_effective_size(LLVMValueRef function)
{
    regions found = {0};
    size_t saving = find_regions(function, &found);
    free_regions(&found);
    return ir_size(function) - (saving >= COLD_AFTER_GATES ? saving - saving / CHEAPER_BY : 0);
}

void cold_split(LLVMValueRef function, size_t least, cold_parts *parts)
{
    regions found = {0};
    bool pays = ir_size(function) > least && find_regions(function, &found) >= least;
    FOR_LIST (region, found) {
        LLVMValueRef call = pays && region->size >= LEAST_PART && !has_guard(region)
                                ? bridge_outline(region->blocks.items, region->blocks.count)
                                : NULL;
        if (!call)
            continue;
        LLVMValueRef part = ir_callee(call);
        floats_unseal(part);
        /* Many calls that come here bring about another clone. */
        BUILDER(builder);
        emit_before(builder, first_after_allocas(part));
        emit_count(builder, offsetof(struct tally, strays));
        static const char *const rivals[] = {"alwaysinline", "optsize", "minsize"};
        for (size_t i = 0; i < COUNT_OF(rivals); i++)
            drop_attribute(part, rivals[i]);
        set_attribute(part, "noinline");
        set_attribute(part, "optnone");
        LIST_ADD(*parts, part);
    }
    free_regions(&found);
}
