/* Small helpers for the compiler process and the command. Never linked into the application. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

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

/* These end the process when memory runs out; the application runs on without it. */
void *allocate(size_t count, size_t size); /* zeroed */
void *reallocate(void *block, size_t count, size_t size);
char *format(const char *pattern, ...) PRINTF_LIKE(1);

/* A growing array. Start from {0}; release with free(list.items). */
#define LIST(type)               \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, capacity;  \
    }
#define LIST_ADD(list, ...)                                                                                \
    ((list).items = list_grow((void *)(list).items, (list).count, &(list).capacity, sizeof *(list).items), \
     (list).items[(list).count++] = (__VA_ARGS__))
#define FOR_LIST(item, list) \
    for (__typeof__(*(list).items) *item = (list).items; item && item < (list).items + (list).count; item++)
void *list_grow(void *items, size_t count, size_t *capacity, size_t size);

uint64_t now_ns(void); /* CLOCK_MONOTONIC */
void sleep_ns(uint64_t duration);

/* One line on stderr per decision, once log_enable() has been called. */
void log_enable(void);
void log_line(const char *pattern, ...) PRINTF_LIKE(1);
