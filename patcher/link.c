#include "patcher/app.h"
#include "patcher/relocate.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { LINK_PATIENCE_SECONDS = 2 };

/* The arena takes frames in the order of their addresses, so one object is linked at a time. */
static pthread_mutex_t *turn;

void link_start(void)
{
    turn = mmap(NULL, sizeof *turn, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (turn == MAP_FAILED)
        abort();
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(turn, &kind);
}

static int take_turn(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += LINK_PATIENCE_SECONDS;
    int error = pthread_mutex_clocklock(turn, CLOCK_MONOTONIC, &deadline);
    return error == EOWNERDEAD ? pthread_mutex_consistent(turn) : -error;
}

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
    if (!check(take_turn(), why))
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
    pthread_mutex_unlock(turn);
    if (done) {
        *linked = relocated.linked;
        relocated.linked = (struct linked){0};
    } else if (relocated.code) {
        arena_discard(block);
    }
    relocated_free(&relocated);
    return done;
}
