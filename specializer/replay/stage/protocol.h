/* All that a worker and its stage share. They take turns: the worker gives an order, the stage replies.
   Any code may run on the stage, so the worker trusts nothing that the stage can write. */
#pragma once
#include "common/protocol/channel.h"
#include "specializer/replay/stage/run.h"
#include "targets/freestanding/sys.h"

#include <linux/futex.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <time.h>
#include <x86gprintrin.h>

/* The stage's own addresses; specializer/replay/stage/rules.mk links it at SCRATCH_ADDRESS + 256 MB. */
#define STORE_ADDRESS (SCRATCH_ADDRESS + (1ULL << 30))
#define STAGE_END (SCRATCH_ADDRESS + (1ULL << 32))

enum { STORE_FD, SCRATCH_FD, IMAGE_FD };

enum {
    MAX_COPIED = 64 << 20, /* at a mapping a page, a quarter of the usual vm.max_map_count */
    STACK_SIZE = 64 << 20,
    MAX_PLACEMENTS =
        2 * (MAX_COPIED / PAGE) + 64, /* a page is placed, then made writable; the stack doubles */
    MAX_FREED = 1 << 20,
};

/* Each power of two has a part of the heap to itself, so that a temporary block does not move the others. */
enum { HEAP_CLASSES = 23, HEAP_CLASS_SIZE = 65 << 20, MAX_HEAP = 128 << 20 };

/* Laid out as glibc's header of a mapped chunk, so that its malloc_usable_size() knows our blocks too. */
struct heap_header {
    struct heap_header *next_free;
    uint64_t size; /* with the header, plus HEAP_IN_USE; 0 once freed */
};
enum { HEAP_IN_USE = 2 };

static inline uint64_t heap_stride(unsigned size_class)
{
    return sizeof(struct heap_header) + (16ULL << size_class);
}

#define ALLOCATOR_FUNCTIONS(X) X(malloc) X(calloc) X(realloc) X(free)

struct side {
    _Atomic uint32_t turns, asleep, cpu;
};

/* Makes part of the store appear at an address. */
struct placement {
    uint64_t address, size, offset;
    int protection;
    bool restored; /* from the pristine copy, before each run */
};

enum order { ORDER_RUN, ORDER_CONTINUE, ORDER_ABANDON };

struct orders {
    struct side side;
    _Atomic uint32_t overdue; /* SIGALRM ends a run only while this is set */
    enum order order;
    int32_t worker_pid;
    struct run run;
    struct hold held;
    uint64_t malloc_usable_size;
    uint64_t stack_depth;
    uint32_t placement_count;
    struct placement placements[MAX_PLACEMENTS]; /* only ever added to */
};

struct replies {
    struct side side;
    uint8_t needs_page, for_writing; /* else the run is over */
    uint64_t address, instruction;
    uint32_t end, float_flags;
    uint64_t detail, effects, ticks;
    _Atomic uint64_t started;          /* the TSC at the run's start, plus its pauses; 0 between runs */
    uint64_t allocator[RUNTIME_COUNT]; /* the stage's stand-ins */
    uint64_t heap_used[HEAP_CLASSES];
    uint64_t freed_count;
    struct range freed[MAX_FREED]; /* blocks from before the run */
};

/* One sparse memory file. The stage has it at STORE_ADDRESS, with the access noted here. */
struct store {
    /* Read only. */
    struct orders orders;
    alignas(PAGE) uint8_t pristine[MAX_COPIED];
    /* Read and write. */
    struct replies replies;
    alignas(PAGE) uint8_t heap[HEAP_CLASSES][HEAP_CLASS_SIZE];
    /* None, but through placements. */
    uint8_t copies[MAX_COPIED];
    uint8_t stack[STACK_SIZE];
};

#define STORE_RANGE(field)                                         \
    ((struct range){STORE_ADDRESS + offsetof(struct store, field), \
                    STORE_ADDRESS + offsetof(struct store, field) + sizeof(((struct store *)0)->field)})

/* The store to `turns` and the load of `asleep` pair with the reverse in turn_wait(): no wake-up is lost. */
static inline void turn_pass(struct side *mine, const struct side *other, uint32_t turns)
{
    mine->cpu = current_cpu();
    mine->turns = turns;
    if (other->asleep)
        SYS(futex, &mine->turns, FUTEX_WAKE, 1);
}

/* Returns once the other side's count has left `seen`, or earlier. */
static inline void turn_wait(struct side *mine, const struct side *other, uint32_t seen,
                             const struct timespec *timeout)
{
    enum { SPIN_TICKS = 100000 };
    /* Spinning on the other side's CPU would only keep it from answering. */
    if (other->cpu != current_cpu())
        for (uint64_t start = __rdtsc(); other->turns == seen && __rdtsc() - start < SPIN_TICKS;)
            __builtin_ia32_pause();
    if (other->turns != seen)
        return;
    mine->asleep = true;
    SYS(futex, &other->turns, FUTEX_WAIT, seen, timeout);
    mine->asleep = false;
}
