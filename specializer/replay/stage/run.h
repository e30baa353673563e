/* One run of some code on the stage, as both sides name it. */
#pragma once
#include "common/protocol/units.h"

/* Zeroed memory that the worker and all its stages share. It is neither reset nor compared. */
#define SCRATCH_ADDRESS 0x2a1000000000
enum { SCRATCH_SIZE = 16 << 20 };

struct run {
    uint64_t entry, arguments[4]; /* a C function, called on the stage's own stack */
    uint64_t limit_ns;
    uint8_t filler; /* what the stack and new heap blocks hold beforehand */
};

/* RUN_SYSTEM_CALL: it came to one that the stage cannot answer. */
enum run_end { RUN_RETURNED, RUN_SYSTEM_CALL, RUN_FAULTED, RUN_TIMED_OUT, RUN_TOO_LARGE, RUN_STAGE_LOST };
