/* What the kernels of kernels.py may use, in C or C++. T is the element type, and W the type that it is
 * computed in. */
#pragma once
#include "rounds.h"

#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

#ifdef __cplusplus
#define C_LINKAGE extern "C"
#else
#define C_LINKAGE
#endif

/* These have no IR. fail() throws an int in C++, and jumps out of the kernel in C. */
C_LINKAGE __attribute__((noreturn)) void fail(void);
C_LINKAGE void note(long index, W value);

/* Keeps floats that feed back from overflowing. */
INLINE W tame(W x)
{
    return (W)0.5 != 0 && (x > 64 || x < -64) ? 64 / x : x;
}

INLINE W damp(W x)
{
    return (W)0.5 != 0 ? x * (W)0.625 : x * 31 + x / 256;
}
