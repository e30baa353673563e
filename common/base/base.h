/* Small helpers for the compiler process and the command. Never linked into the application. */
#pragma once
#include "common/protocol/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* These end the process when memory runs out; the application runs on without it. */
enum { EXIT_NO_MEMORY = 12 };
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
typedef LIST(struct range) range_list;

uint64_t now_ns(void); /* CLOCK_MONOTONIC */
void sleep_ns(uint64_t duration);

/* One line on stderr per decision, once log_enable() has been called. */
void log_enable(long rank); /* negative outside MPI */
bool log_is_enabled(void);
void log_line(const char *pattern, ...) PRINTF_LIKE(1);
