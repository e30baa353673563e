/* Writes the JSON report (docs/reports.md). */
#pragma once
#include "common/protocol/report_path.h"
#include "specializer/model/root.h"

enum { REPORT_VERSION = 1 };
static const double BUSY_MACHINE = 0.25; /* the `crowding` from which a machine counts as busy */

static inline const char *state_name(enum root_state state)
{
#define X(name, word) [ROOT_##name] = #word,
    return (const char *[]){ROOT_STATES(X)}[state];
#undef X
}

struct times {
    double cpu_ns, fat_ns, library_ns, kernel_ns; /* of the program, and its three parts */

    double saved_ns, overhead_ns;
    double compiler_ns;     /* of autojit's own processes */
    double crowding;        /* how long the main thread has waited for a CPU, over how long it has had one */
    double allocator_ns;    /* within the C library's and the kernel's */
    double refaulted_bytes; /* that the kernel has had to supply again */
};

/* What a report tells of. */
struct findings {
    const struct roots *roots;
    struct times times;
    const struct roots *kernels; /* or NULL */
};

/* Takes over what an earlier compiler of this process has written, for every later write to include. Returns
   the times of that, or zeros. */
struct times report_open(const char *pattern);

/* Replaces the file atomically; common/protocol/report_path.h has the fields of `pattern`. The first failure
   gets a line on stderr. */
int report_write(const char *pattern, const struct findings *findings);

/* The last write. A pipe or a terminal cannot be replaced, so it gets only this one. */
int report_finish(const char *pattern, const struct findings *findings);
