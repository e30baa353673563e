/* Input and checksums for the drivers that handle much data. */
#pragma once
#include "../workloads/workload.h"

static inline uint32_t next(void)
{
    static uint64_t state = 1;
    return next_random(&state);
}

static inline uint64_t fold(uint64_t h, const void *data, size_t size)
{
    const unsigned char *p = data;
    for (; size >= 8; p += 8, size -= 8) {
        uint64_t word;
        memcpy(&word, p, 8);
        h = (h ^ word) * 0x9e3779b97f4a7c15u;
        h ^= h >> 32;
    }
    while (size--)
        h = (h ^ *p++) * 0x9e3779b97f4a7c15u;
    return h;
}
