#include "patcher/arena.h"

#include "common/base/options.h"
#include "patcher/request.h"
#include "patcher/turn.h"

#include <errno.h>

int arena_reserve(size_t code_size, size_t data_size, struct block *block)
{
    uint64_t cap = (uint64_t)options.max_code_mb << 20, starts[2];
    if (code_size > cap || data_size > cap)
        return -ENOSPC;
    int result = ASK(reserve, .arguments = {align_up(code_size, PAGE), align_up(data_size, PAGE), cap},
                     .answer = starts, .capacity = sizeof starts);
    if (result == 0)
        *block = (struct block){{starts[0], starts[0] + code_size}, {starts[1], starts[1] + data_size}};
    return result;
}

int arena_commit(const struct block *block, const void *code, const struct frame *frames, size_t frame_count)
{
    int result =
        exchange_pieces(REQUEST_commit, block->code.start, code, block->code.end - block->code.start);
    return result < 0 ? result : exchange_pieces(REQUEST_frames, 0, frames, frame_count * sizeof *frames);
}

void arena_discard(const struct block *block)
{
    ASK(discard, .arguments = {block->code.start, align_up(block->code.end - block->code.start, PAGE)});
    ASK(discard, .arguments = {block->data.start, align_up(block->data.end - block->data.start, PAGE)});
}

int arena_reserve_data(size_t size, struct block *block)
{
    int result = turn_take();
    if (result < 0)
        return result;
    result = arena_reserve(0, size, block);
    turn_give();
    return result;
}
