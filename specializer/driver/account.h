/* Where the program's CPU time went and what its clones saved, for the report. It steers nothing. Supervisor
   only. */
#pragma once
#include "common/ir/value_map.h"
#include "patcher/app.h"
#include "specializer/report/report.h"

/* `earlier` is what the report of an earlier compiler covers. */
void account_open(struct times earlier);

/* Shares out the time up to the program's `cpu_ns` among these samples. */
void account_add(const struct roots *roots, const struct sample *samples, int count, uint64_t cpu_ns);

/* Brings each root's `account` up to date, and returns the whole. */
struct times account_settle(const struct roots *roots);

/* The time of each function or loop, whether or not it has a root. */
const struct value_map *account_by_function(void);

/* Whether it has had no sample for longer than its share of the time can explain. */
bool account_has_cooled(const struct root *root);
