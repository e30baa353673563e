/* The fields in a report's path: %p is the pid, %r the MPI rank, %h the host and %% a percent sign.
   The application's side uses this too, so it calls no library. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* The first of these that is set holds the rank. */
#define RANK_VARIABLES "OMPI_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK=", "SLURM_PROCID="

/* The letter of the field that begins at `*at`, which is stepped onto; 0 if none does. */
static inline char report_field(const char **at)
{
    char next = **at == '%' ? (*at)[1] : 0;
    return next == 'p' || next == 'r' || next == 'h' || next == '%' ? *++*at : 0;
}

static inline bool report_names_pid(const char *pattern)
{
    for (const char *at = pattern; *at; at++)
        if (report_field(&at) == 'p')
            return true;
    return false;
}

/* Leaves `path` empty if the result does not fit. A negative rank counts as 0. */
static inline void report_path(char *path, size_t capacity, const char *pattern, int pid, long rank,
                               const char *host)
{
    size_t length = 0;
    for (const char *at = pattern; *at; at++) {
        char field = report_field(&at), spelling[24], *start = spelling + sizeof spelling;
        *--start = '\0';
        if (field == 'p' || field == 'r') {
            long number = field == 'p' ? pid : rank < 0 ? 0 : rank;
            do
                *--start = (char)('0' + number % 10);
            while (number /= 10);
        } else {
            *--start = *at;
        }
        for (const char *next = field == 'h' ? host : start; *next && length < capacity; next++)
            path[length++] = *next;
    }
    path[length < capacity ? length : 0] = '\0';
}
