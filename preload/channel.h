/* All that the application and the compiler process say to each other. */
#pragma once
#include <stdint.h>

enum { SAMPLE_STACK_SIZE = 3072, DWARF_RSP = 7, DWARF_RIP = 16 };

struct sample {
    uint64_t registers[DWARF_RIP + 1]; /* in DWARF's order */
    uint32_t stack_size;
    uint8_t stack[SAMPLE_STACK_SIZE]; /* from the stack pointer up */
};

/* Stops one call for a moment, so that its memory can be copied while it holds still.
   Generated code takes it from ARMED to CLAIMED by compare-and-swap, records its arguments, and calls
   `hold_function(hold)`, which fills in the rest, goes to HELD and sleeps. */
enum hold_state { HOLD_IDLE, HOLD_ARMED, HOLD_CLAIMED, HOLD_HELD };
struct hold {
    uint32_t state;
    uint32_t limit_ns;
    uint64_t thread_pointer, stack_pointer;
    uint32_t mxcsr;
    uint16_t x87_control;
};

/* Functions as the application's global scope binds them; a clone may need them though its original did not. */
#define RUNTIME_FUNCTIONS(X) \
    X(memcpy) X(memmove) X(memset) X(memcmp) X(bcmp) X(strlen) X(__tls_get_addr) \
    X(malloc) X(calloc) X(realloc) X(free) X(malloc_usable_size)
enum runtime_function {
#define X(name) RUNTIME_##name,
    RUNTIME_FUNCTIONS(X)
#undef X
    RUNTIME_COUNT
};

enum { MAX_PERMANENT_OBJECTS = 512 };

struct app_facts {
    int32_t pid, keeper_pid; /* /proc/KEEPER shows the application's address space, even after it runs exec */
    uint32_t forked;         /* a child of fork, rather than a newly started program */
    uint64_t start_ns;       /* CLOCK_MONOTONIC in the constructor, or at the fork */
    uint64_t arena_code, arena_data, arena_end;
    uint64_t hold_function;
    uint64_t runtime[RUNTIME_COUNT];
    uint32_t permanent_count; /* objects loaded at the start, which are never unloaded */
    uint64_t permanent_bases[MAX_PERMANENT_OBJECTS];
};
