/* The part of a program of kernels.py that calls its kernels, and has no IR. */
#pragma once
#include "arrays.h"

#include <errno.h>
#include <setjmp.h>

const struct state states[] = {{0}};

void set_up(void)
{
    arrays_set_up(sizeof(T), (T)0.5 != 0);
}

static void observe_value(W value)
{
    arrays_observe_value(&value, sizeof value);
}

void note(long index, W value)
{
    observe(index);
    observe_value(value);
}

#ifdef __cplusplus
#define ATTEMPT(call)        \
    try {                    \
        observe_value(call); \
    } catch (int) {          \
    }

void fail(void)
{
    throw 0;
}
#else
#define ATTEMPT(call)      \
    if (!setjmp(recovery)) \
    observe_value(call)

static jmp_buf recovery;

void fail(void)
{
    longjmp(recovery, 1);
}
#endif

static void run_calls(const char *name, void (*make_call)(long call), int early, int late)
{
    for (int call = 0; call < (is_late() ? late : early); call++) {
        errno = 0;
        make_call(call);
        observe(errno);
        arrays_observe();
        checkpoint(name, call);
    }
}
