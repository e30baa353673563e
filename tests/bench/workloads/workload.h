/* Shared by the workloads. Each takes its sizes from argv and prints a checksum. */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A run-time value, or, in the hand-specialized build (-DHAND -DARG1=.. -DARG2=..), its constant. */
#ifdef HAND
#define KNOWN(value, constant) (constant)
#else
#define KNOWN(value, constant) (value)
#endif

/* With -DTUNED, the hand-specialized build also knows that this output overlaps no input. */
#ifdef TUNED
#define DISJOINT __restrict
#else
#define DISJOINT
#endif

/* Stands for a function that lives in another translation unit. */
#define KERNEL __attribute__((noinline))

static inline long arg(char **argv, int i)
{
    return strtol(argv[i], NULL, 10);
}

static inline uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 33;
}

static inline double *random_doubles(size_t n, uint64_t seed)
{
    double *v = (double *)malloc(n * sizeof *v);
    for (size_t i = 0; i < n; i++)
        v[i] = (double)(next_random(&seed) % 1000) / 1000 - 0.5;
    return v;
}

static inline float *random_floats(size_t n, uint64_t seed)
{
    float *v = (float *)malloc(n * sizeof *v);
    for (size_t i = 0; i < n; i++)
        v[i] = (float)(next_random(&seed) % 1000) / 1000 - 0.5f;
    return v;
}

static inline void print_checksum(const void *data, size_t size)
{
    uint64_t h = 14695981039346656037u;
    for (size_t i = 0; i < size; i++)
        h = (h ^ ((const unsigned char *)data)[i]) * 1099511628211u;
    printf("%016llx\n", (unsigned long long)h);
}
