/* A GPU kernel in one context, as the library knows it. Unlike the rest of the library, this folder runs only
   in ordinary threads of a program that uses CUDA, and may call the C library. */
#pragma once
#include "common/protocol/cuda_format.h"
#include "common/protocol/kernels.h"
#include "preload/cuda/driver.h"
#include "targets/freestanding/sys.h"

enum { MAX_PENDING = 128, NO_CASE = -1 };

struct dimensions {
    uint32_t x, y, z;
};

/* A case's module. Nothing here changes once it has left its rehearsal. */
struct loaded_case {
    void *module, *clone, *checked, *hash, *scramble;
    uint64_t setting, findings;
    uint64_t variables[MAX_KERNEL_VARIABLES], mirrors[MAX_KERNEL_VARIABLES];
    unsigned begun, timed[2]; /* launches of its trial */
};

/* A launch, with copies of the memory that its arguments point to. */
struct snapshot {
    int case_index;
    struct launch launch;
    struct dimensions grid;
    void *is_taken;       /* an event */
    uint64_t saved, size; /* a working copy of the same size follows it */
    size_t count;
    struct buffer {
        struct range range; /* the program's */
        uint64_t offset;
    } buffers[MAX_BUFFERS];
};

struct kernel {
    struct kernel_record record;
    struct kernel_tally *tally;
    void *context, *function;
    uint64_t context_id, ir, ir_size;
    int device;
    size_t words; /* of a struct launch that it uses */
    struct loaded_case loaded[MAX_KERNEL_CASES];
    _Atomic bool is_retired, has_thread;
    _Atomic int unwatched; /* launches that may still pass with no look at them */

    /* The rest belongs to the launching thread that has set this. Any other only follows live cases. */
    _Atomic bool is_taken;
    struct snapshot snapshot; /* and then to the thread that rehearses */
    struct pending_launch {
        void *start, *end; /* events */
        uint64_t number, stands_for;
        double blocks;
        int case_index, arm; /* the second only in a trial, or else -1 */
    } pending[MAX_PENDING];
    uint64_t oldest, newest; /* in that ring */
    uint64_t last_timed, next_timed;
    bool runs_ahead;
    void *pool;          /* of memory for snapshots */
    void *drained;       /* an event */
    uint64_t next_place; /* the launch at which to try that again */

    /* Of a kernel that may wait for the host: an event behind its last launch, and that launch's stream. */
    bool may_wait;
    void *_Atomic has_ended, *_Atomic last_stream;
};

/* registry.c */
bool kernels_let_pass(const void *stub);
struct kernel *kernels_find(const void *stub); /* in the current context */
struct kernel *kernels_add(const void *stub,
                           const struct cuda_site *site); /* after a launch that succeeded */
void kernels_retire_current(void);
/* For the thread that serves it. The second is false already when its context or library is about to go. */
bool kernel_has_context(const struct kernel *kernel);
bool kernel_is_alive(const struct kernel *kernel);

struct kernel *kernels_next(size_t *index); /* of those that are not retired; NULL at the end */

/* module.c */
void waiter_note_launch(struct kernel *kernel, void *stream);
void module_place(struct kernel *kernel, void *stream); /* does ORDER_PLACE, if it safely can */

/* timing.c */
bool timing_is_due(const struct kernel *kernel);
struct pending_launch *timing_begin(struct kernel *kernel, void *stream); /* NULL if there is no room */
void timing_end(struct kernel *kernel, struct pending_launch *pending, void *stream);
void timing_collect(struct kernel *kernel);
bool timing_is_ahead(struct kernel *kernel);

/* orders.c */
void orders_start(struct kernel *kernel); /* does the order, or the rehearsal, in a thread */
int await_stream(struct kernel *kernel, void *stream);
/* Tells the clone where its device variables are. */
int write_setting(struct loaded_case *loaded, const struct clone_setting *setting, void *stream);

void case_fail(struct kernel_case *failed, enum case_fault fault, int error);

/* snapshot.c */
bool snapshot_take(struct kernel *kernel, int case_index, void *stream); /* of snapshot.launch */
void snapshot_drop(struct kernel *kernel, void *stream);
uint64_t snapshot_translate(const struct snapshot *snapshot, uint64_t address); /* into the working copy */

/* rehearse.c */
enum case_fault rehearse(struct kernel *kernel, void *stream, int *error);

static inline int launch_function(void *function, const struct launch *launch, struct dimensions grid,
                                  void **arguments, void *stream)
{
    return cu.LaunchKernel(function, grid.x, grid.y, grid.z, launch->block[0], launch->block[1],
                           launch->block[2], launch->shared_bytes, stream, arguments, NULL);
}
