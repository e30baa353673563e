/* Writes the JSON report (docs/reports.md). */
#pragma once
#include "specializer/root.h"

#include <string.h>

enum { REPORT_VERSION = 1 };

static inline const char *state_name(enum root_state state)
{
#define X(name, word) [ROOT_##name] = #word,
    return (const char *[]){ROOT_STATES(X)}[state];
#undef X
}

/* The letter of the field that begins at `*at` in a report's path, which is stepped onto; 0 if none does. */
static inline char report_field(const char **at)
{
    return **at == '%' && (*at)[1] && strchr("prh%", (*at)[1]) ? *++*at : 0;
}

/* Replaces the file atomically; in `pattern`, "%p" is the application's pid, "%r" its MPI rank and "%h" the
   host. The first failure gets a line on stderr. */
int report_write(const char *pattern, const struct roots *roots);

/* The last write. A pipe or a terminal cannot be replaced, so it gets only this one. */
int report_finish(const char *pattern, const struct roots *roots);
