/* The worker's handle on a stage (specializer/replay/stage/protocol.h): starts it, takes turns with it, and
 * never waits for ever. */
#pragma once
#include "specializer/replay/snapshot.h"
#include "specializer/replay/stage/protocol.h"

struct stage {
    struct store *store;
    pid_t pid; /* 0 once it is lost */
    uint32_t turns;
    uint64_t allocator[RUNTIME_COUNT]; /* its stand-ins, or 0 */
    uint64_t waited_ns;                /* in this run */
};

bool stage_start(struct stage *stage);
void stage_stop(struct stage *stage); /* also after a failed start */

/* Waits for the reply, and interrupts a run that passes its limit. False if the stage is lost. */
bool stage_order(struct stage *stage, enum order order);

uint64_t ticks_to_ns(uint64_t ticks);
