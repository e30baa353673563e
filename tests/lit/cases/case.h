// Shared by every case. Include it before any system header.
#ifndef CASE_H
#define CASE_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdio.h>
#include <stdlib.h>

typedef unsigned long u64;

#define NOINLINE __attribute__((noinline))
#define HOT NOINLINE
#define REPEAT(count) for (long i = 0; i < (count); i++)
#define CHECK(condition) ((condition) ? (void)0 : (printf("failed: %s\n", #condition), exit(1)))

// Yields the value, but hides it from the static compiler.
#define OPAQUE(value)                           \
    ({                                          \
        volatile __auto_type opaque_ = (value); \
        opaque_;                                \
    })

// The stable run-time value that hot functions are worth specializing on.
#define ROUNDS OPAQUE(4u)

// The suite raises this when a busy machine has compiled too late.
#ifndef STRETCH
#define STRETCH 1
#endif

// Calls of mix() before and after the tricky event; together about 0.7 s.
enum { WARM = 28000000 * STRETCH, TAIL = WARM / 4 };

// A hash step that gets much cheaper once `rounds` (loop bound and divisor) is known.
static inline __attribute__((always_inline)) u64 mix(u64 x, unsigned rounds)
{
    for (unsigned i = 0; i < rounds; i++)
        x = x * 0x9e3779b97f4a7c15 + (unsigned)(x >> 32) % rounds + 1;
    return x;
}

// About a microsecond of mix(): enough that a clone wins, whatever else its function does.
static inline __attribute__((always_inline)) u64 churn(u64 x, unsigned rounds)
{
#pragma nounroll
    REPEAT (50)
        x = mix(x, rounds);
    return x;
}

static HOT u64 hot_mix(u64 x, unsigned rounds)
{
    return mix(x, rounds);
}

// Keeps hot_mix() busy for a fixed number of calls.
static inline u64 work(u64 x, long calls)
{
    REPEAT (calls)
        x = hot_mix(x, ROUNDS);
    return x;
}

static inline void show(const char *label, u64 value)
{
    printf("%s %016lx\n", label, value);
}

#endif
