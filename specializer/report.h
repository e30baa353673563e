/* Writes the JSON report (docs/reports.md). */
#pragma once
#include "specializer/root.h"

/* Replaces the file atomically; "%p" in `pattern` is the application's pid. */
int report_write(const char *pattern, const struct roots *roots);
