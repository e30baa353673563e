/* Writes the JSON report (docs/reports.md). */
#pragma once
#include "common/protocol/report_path.h"
#include "specializer/model/root.h"

enum { REPORT_VERSION = 1 };

static inline const char *state_name(enum root_state state)
{
#define X(name, word) [ROOT_##name] = #word,
    return (const char *[]){ROOT_STATES(X)}[state];
#undef X
}

/* What a report tells of. */
struct findings {
    const struct roots *roots;
    double cpu_ns, fat_ns, kernel_ns; /* all that was sampled, and two parts of it */
    double saved_ns, harm_ns;
};

/* Replaces the file atomically; common/protocol/report_path.h has the fields of `pattern`. The first failure
   gets a line on stderr. */
int report_write(const char *pattern, const struct findings *findings);

/* The last write. A pipe or a terminal cannot be replaced, so it gets only this one. */
int report_finish(const char *pattern, const struct findings *findings);
