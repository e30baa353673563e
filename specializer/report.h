/* Writes the JSON report (docs/reports.md). */
#pragma once
#include "specializer/root.h"

enum { REPORT_VERSION = 1 };

/* Replaces the file atomically; in `pattern`, "%p" is the application's pid, "%r" its MPI rank and "%h" the
   host. The first failure gets a line on stderr. */
int report_write(const char *pattern, const struct roots *roots);

/* The last write. A pipe or a terminal cannot be replaced, so it gets only this one. */
int report_finish(const char *pattern, const struct roots *roots);
