/* Symbols as source spells them, for C, C++ and Flang's Fortran. */
#pragma once
#include <stdbool.h>
#include <string.h>

/* Of an OpenMP target region's symbol, and of what its name adds to that of the function around it. */
#define REGION_PREFIX "__omp_offloading_"
#define REGION_NOTE " [target region"

/* A C name comes back unchanged. The caller frees it. */
char *demangle(const char *symbol);

/* An external procedure or a common block, such as `dgemm_`, looks like C. So whoever reads a binary says
   which symbols Fortran code has named. */
void demangle_note_fortran(const char *symbol);
bool demangle_is_fortran(const char *symbol);

static inline bool demangle_is_main(const char *symbol)
{
    return strcmp(symbol, "main") == 0 || strcmp(symbol, "_QQmain") == 0;
}
