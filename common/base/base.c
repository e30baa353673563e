#include "common/base/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

static bool logging;
static char log_prefix[32];

static void *or_exit(void *block)
{
    if (block)
        return block;
    (void)fputs("autojit: out of memory\n", stderr);
    _exit(EXIT_NO_MEMORY);
}

void *allocate(size_t count, size_t size)
{
    return or_exit(calloc(MAX(count, 1), MAX(size, 1)));
}

void *reallocate(void *block, size_t count, size_t size)
{
    return or_exit(reallocarray(block, MAX(count, 1), MAX(size, 1)));
}

static char *format_list(const char *pattern, va_list arguments)
{
    char *text = NULL;
    return or_exit(vasprintf(&text, pattern, arguments) < 0 ? NULL : text);
}

char *format(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    char *text = format_list(pattern, arguments);
    va_end(arguments);
    return text;
}

void *list_grow(void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    *capacity = MAX(8, 2 * count);
    return reallocate(items, *capacity, size);
}

uint64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
}

void sleep_ns(uint64_t duration)
{
    nanosleep(&(struct timespec){(time_t)(duration / SECOND), (long)(duration % SECOND)}, NULL);
}

void log_enable(long rank)
{
    if (rank >= 0)
        (void)snprintf(log_prefix, sizeof log_prefix, "rank %ld: ", rank);
    logging = true;
}

bool log_is_enabled(void)
{
    return logging;
}

void log_line(const char *pattern, ...)
{
    if (!logging)
        return;
    va_list arguments;
    va_start(arguments, pattern);
    char *text = format_list(pattern, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "autojit: %s%s\n", log_prefix, text);
    free(text);
}
