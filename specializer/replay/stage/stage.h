/* The stage: a process that holds nothing but itself and a snapshot, and runs what the worker orders.
   It has no libc and no thread-local storage, since the thread pointer is the application's. */
#pragma once
#include "specializer/replay/stage/protocol.h"

#define STORE ((struct store *)STORE_ADDRESS)

/* switch.S, which also has copy_bytes() */
void run_enter(uint64_t entry, const uint64_t arguments[4], uint64_t stack_top, uint64_t filler_word);
_Noreturn void run_leave(void); /* returns from run_enter(), from any depth */
void return_from_signal(void);
void kernel_enter(void); /* acts as a system call that returns to %rcx, through kernel_answer() */
void fill_bytes(void *to, int byte, size_t size);

/* confine.c: leaves the stage alone in its address space, and unable to affect anything outside. */
void confine(void (*on_signal)(int, void *, void *));
void require(bool condition);

/* stage.c */
_Noreturn void stage_main(void);
_Noreturn void run_end(enum run_end end, uint64_t detail);

/* kernel.c */
void kernel_reset(void);
long kernel_answer(long number, const uint64_t arguments[6]);

/* heap.c */
void heap_reset(void);
void *stage_malloc(size_t size);
void *stage_calloc(size_t count, size_t size);
void *stage_realloc(void *block, size_t size);
void stage_free(void *block);
