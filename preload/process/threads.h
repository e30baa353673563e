/* Gives each thread a CPU-time timer and a stack for its handler, and hides both from the program. */
#pragma once
#include "common/protocol/channel.h"
#include "targets/freestanding/sys.h"

#include <pthread.h>
#include <signal.h>

/* glibc's SIGSETXID: a program cannot block it, wait for it or handle it through the C library. */
enum { SAMPLE_SIGNAL = 33, DEFAULT_PERIOD_NS = MS };

struct thread {
    _Atomic bool taken;
    _Atomic int timer; /* its id plus one, or 0 */
    _Atomic pid_t tid; /* 0 unless it runs */
    uint64_t period_ns;
    unsigned lean_samples;    /* in a row, outside fat code */
    unsigned staying_samples; /* in a row, near one depth that is outside the stack's window */
    uint64_t staying_at;
    struct range stack, signal_stack;
    void *(*routine)(void *), *argument;
};

/* NULL in a thread that is not sampled. */
extern _Thread_local struct thread *this_thread;

extern struct clone_words clone_words;

void threads_init(void);
void threads_forked(void);
void threads_stop(void);

/* Waits until no other thread can still be at the instruction where it was. False if one stays put. For
   run_apart(), and one caller at a time. */
bool threads_await_progress(pid_t caller);

/* With the stack pointer of a sample, in that thread's handler. It may move the stack's window. */
void thread_note_depth(struct thread *thread, uint64_t top);

/* Period 0 stops the timer. Safe in a signal handler. */
void thread_set_period(struct thread *thread, uint64_t period_ns);

/* A new thread starts at thread_run(), with the record that thread_prepare() gave, unless that is NULL. */
struct thread *thread_prepare(const pthread_attr_t *attributes, void *(*routine)(void *), void *argument);
void *thread_run(void *record);
void thread_abandon(struct thread *thread);

/* As the system call, but where the program has no alternate stack, ours is in place. */
long thread_sigaltstack(const stack_t *wanted, stack_t *old);
