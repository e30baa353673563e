#include "patcher/app.h"
#include "patcher/relocate.h"
#include "patcher/turn.h"

#include <errno.h>

#include <stdlib.h>
#include <string.h>

static bool check(int result, struct refusal *why)
{
    if (result == -ENOSPC)
        return refuse(why, REASON_CODE_LIMIT, "%s", "");
    return result >= 0 || refuse(why, REASON_NO_PATCHING, "%s", strerror(-result));
}

static bool reserve(size_t code_size, size_t data_size, struct block *block, void *context,
                    struct refusal *why)
{
    (void)context;
    return check(arena_reserve(code_size, data_size, block), why);
}

bool link_object(struct bytes object, symbol_resolver resolve, void *context, struct linked *linked,
                 struct refusal *why)
{
    *linked = (struct linked){0};
    if (!check(turn_take(), why))
        return false;
    struct relocator relocator = {resolve, reserve, context};
    struct relocated relocated;
    const struct block *block = &relocated.linked.block;
    bool done = relocate(object, &relocator, &relocated, why);
    /* The arena's data starts as zeros, and pages that are never written cost the application nothing. */
    while (done && relocated.data_size && !relocated.data[relocated.data_size - 1])
        relocated.data_size--;
    done = done &&
           (!relocated.data_size ||
            check(app_write(block->data.start, relocated.data, relocated.data_size), why)) &&
           check(arena_commit(block, relocated.code, relocated.frames.items, relocated.frames.count), why);
    turn_give();
    if (done) {
        *linked = relocated.linked;
        linked->object = object;
        relocated.linked = (struct linked){0};
    } else if (relocated.code) {
        arena_discard(block);
    }
    relocated_free(&relocated);
    return done;
}
