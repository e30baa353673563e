/* Units and ranges, for every process. Freestanding. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { US = 1000, MS = 1000 * US, SECOND = 1000 * MS, PAGE = 4096 };

/* 2^64 over the golden ratio: the top bits of a product with it are a good hash. */
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15

struct range {
    uint64_t start, end;
};

static inline bool range_holds(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) / alignment * alignment;
}

struct bytes {
    const uint8_t *data;
    size_t size;
};
