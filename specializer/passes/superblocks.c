#include "specializer/passes/superblocks.h"

#include "common/ir/value_map.h"

enum { LARGEST_COPY = 16, FREE_GROWTH = 400 }; /* instructions; a function may also grow by half */

struct former {
    struct value_map frequencies; /* by block */
    double least;
    size_t room;
};

static double frequency_of(const struct former *former, LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    LLVMValueRef end = LLVMGetBasicBlockTerminator(from);
    double chance = 1;
    if (LLVMGetNumSuccessors(end) > 1)
        chance = ir_opcode(end) == LLVMBr ? chance_taken(end, LLVMGetSuccessor(end, 1) == to) : 0;
    return map_get(&former->frequencies, from) * (chance < 0 ? 0.5 : chance);
}

static void split_ways_in(struct former *former, LLVMBasicBlockRef block)
{
    size_t size = 0;
    FOR_INSTRUCTIONS (instruction, block)
        size += !LLVMIsAPHINode(instruction) && !ir_calls(instruction, "llvm.lifetime.");
    LIST(LLVMBasicBlockRef) ways = {0};
    FOR_USES (use, LLVMBasicBlockAsValue(block))
        if (size <= LARGEST_COPY && LLVMIsAInstruction(LLVMGetUser(use)))
            LIST_ADD(ways, LLVMGetInstructionParent(LLVMGetUser(use)));
    size_t left = ways.count;
    FOR_LIST (way, ways) {
        double frequency = frequency_of(former, *way, block);
        bool pays = left > 1 && size <= former->room && frequency >= former->least * (double)size;
        LLVMBasicBlockRef copy = pays ? bridge_copy_block_for(block, *way) : NULL;
        if (!copy)
            continue;
        map_set(&former->frequencies, copy, frequency);
        map_set(&former->frequencies, block, map_get(&former->frequencies, block) - frequency);
        former->room -= size;
        left--;
    }
    free(ways.items);
}

void superblocks_form(LLVMValueRef function, double least)
{
    struct former former = {.least = least, .room = FREE_GROWTH + ir_size(function) / 2};
    struct flow *flow = flow_open(function);
    size_t count;
    LLVMBasicBlockRef *blocks = flow_blocks(flow, &count);
    double *frequencies = allocate(count, sizeof *frequencies);
    LIST(LLVMBasicBlockRef) meetings = {0};
    flow_frequencies(flow, frequencies);
    for (size_t i = 0; i < count; i++) {
        struct loop *loop = flow_loop_of(flow, blocks[i]);
        map_set(&former.frequencies, blocks[i], frequencies[i]);
        if (!loop || loop_shape(loop).header != blocks[i])
            LIST_ADD(meetings, blocks[i]);
    }
    flow_close(flow);
    FOR_LIST (block, meetings)
        split_ways_in(&former, *block);
    free(meetings.items);
    free(frequencies);
    map_clear(&former.frequencies);
}
