/* A private copy of one real call's memory, in which code can run with no effect on the application.
   It lives in a process of its own, the stage, at the application's addresses. A page is copied when it is
   first touched, and every run starts from those copies. */
#pragma once
#include "patcher/app.h"

/* Zeroed memory that the worker and all its stages share. It is neither reset nor compared. */
#define SCRATCH_ADDRESS 0x2a1000000000
enum { SCRATCH_SIZE = 16 << 20 };
void *scratch_memory(void); /* the worker's view; a stage has it at SCRATCH_ADDRESS */

struct snapshot;

/* Starts an empty stage, so that it is ready before a call is held. NULL on failure. */
struct snapshot *snapshot_open(void);
/* Copies the code at `address` ahead of a hold, to keep that short. */
void snapshot_prefetch(struct snapshot *snapshot, uint64_t address);
void snapshot_attach(struct snapshot *snapshot, const struct hold *held);
void snapshot_close(struct snapshot *snapshot);

struct run {
    uint64_t entry, arguments[4]; /* a C function, called on the stage's own stack */
    uint64_t limit_ns;
    uint8_t filler; /* what the stack and new heap blocks hold beforehand */
};

enum run_end { RUN_RETURNED, RUN_SYSTEM_CALL, RUN_FAULTED, RUN_TIMED_OUT, RUN_TOO_LARGE, RUN_STAGE_LOST };

struct outcome {
    enum run_end end;
    uint64_t detail;      /* the system call's number, or the signal's */
    uint64_t duration_ns; /* without copying; a run that copied is still off by a few us a fault */
};

struct outcome snapshot_run(struct snapshot *snapshot, const struct run *run);

/* Reads memory as the last run left it. */
int snapshot_read(struct snapshot *snapshot, uint64_t address, void *buffer, size_t size);

/* Takes the memory that the last run left as the right result. */
void snapshot_expect(struct snapshot *snapshot);

/* The last run was as right as the expected one: where the two differ, any value will do. */
void snapshot_tolerate(struct snapshot *snapshot);

/* The first address at which the last run left other memory than expected, or 0. It ignores the stage's
   stack and pointers into it, the arena's data, the allocator's state, and blocks freed during the run. */
uint64_t snapshot_difference(struct snapshot *snapshot);
