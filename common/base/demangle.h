/* Symbols as source spells them, for C, C++ and Flang's Fortran. */
#pragma once
#include <stdbool.h>
#include <string.h>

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
