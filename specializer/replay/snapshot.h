/* A private copy of one real call's memory, in which code can run with no effect on the application.
   It lives in a process of its own, the stage, at the application's addresses. A page is copied when it is
   first touched, and every run starts from those copies. */
#pragma once
#include "patcher/app.h"
#include "specializer/replay/likeness.h"
#include "specializer/replay/stage/run.h"

void *scratch_memory(void); /* the worker's view; a stage has it at SCRATCH_ADDRESS */

/* Zeroes a part of it, without touching its pages. */
void scratch_clear(size_t offset, size_t size);

struct snapshot;

/* Starts an empty stage, so that it is ready before a call is held. NULL on failure. */
struct snapshot *snapshot_open(void);
/* Copies the code at `address` ahead of a hold, to keep that short. */
void snapshot_prefetch(struct snapshot *snapshot, uint64_t address);
/* Makes it the held thread's. All data that it has already are copied again, which is several times as fast
 * as waiting for their faults. */
void snapshot_attach(struct snapshot *snapshot, const struct hold *held);
void snapshot_close(struct snapshot *snapshot);

struct run_result {
    enum run_end end;
    uint64_t detail;      /* the system call's number, or the signal's */
    uint64_t effects;     /* a hash of the system calls that were answered, with all that they wrote */
    uint32_t float_flags; /* the grave exceptions that were raised when it returned */
    uint64_t duration_ns; /* without copying; a run that copied is still off by a few us a fault */
};

struct run_result snapshot_run(struct snapshot *snapshot, const struct run *run);

/* Reads memory as the last run left it. */
int snapshot_read(struct snapshot *snapshot, uint64_t address, void *buffer, size_t size);

/* Read and change the memory from which each run starts. */
bool snapshot_peek(struct snapshot *snapshot, uint64_t address, void *buffer, size_t size);
bool snapshot_poke(struct snapshot *snapshot, uint64_t address, const void *bytes, size_t size);

/* Whether the page has been copied, and is the program's own writable data. */
bool snapshot_has_data(const struct snapshot *snapshot, uint64_t address);

/* The last address in the heap or an anonymous mapping that generated code touched in the last run, before
 * any other had; or 0.
 */
uint64_t snapshot_new_ground(const struct snapshot *snapshot);

uint64_t snapshot_cpu_ns(const struct snapshot *snapshot); /* of its stage */

/* Takes the memory that the last run left as the right result. */
void snapshot_expect(struct snapshot *snapshot);

/* The last run was as right as the expected one: where the two differ, any value will do. */
void snapshot_tolerate(struct snapshot *snapshot);

/* The first address at which the last run left other memory than expected, or 0. It ignores the stage's
   stack and pointers into it, the arena's data, the allocator's state, the registers in jump buffers, and
   blocks freed during the run. */
uint64_t snapshot_difference(struct snapshot *snapshot, enum likeness likeness);

/* What one snapshot has needed can be given to the next, ahead of its hold. */
struct page_step {
    struct range range;
    bool is_written;
};
typedef LIST(struct page_step) page_trail;
/* Unless `is_whole`, the trail leaves out data so large that they are probably a stream. */
void snapshot_trace(const struct snapshot *snapshot, bool is_whole, page_trail *trail);
void snapshot_follow(struct snapshot *snapshot, const page_trail *trail);
