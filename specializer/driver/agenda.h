/* Makes roots of hot and listed functions, and gives the most urgent jobs to workers. Supervisor only. */
#pragma once
#include "specializer/driver/life.h"

/* Makes it a root. NULL if there are too many. */
struct root *agenda_add(const struct function *function, bool listed);
bool agenda_lists(const struct function *function);

/* Adds the functions that the user asked for, which need no samples. */
void agenda_add_listed(void);

/* Adds those that have become hot, and starts as many jobs as the cores and the budget allow. */
void agenda_dispatch(void);

/* Whether a marked function still needs its ledger; or, with `clones`, has values for which it has no clone
 * yet. */
bool agenda_has_marked_work(bool clones);

/* For the last report: makes roots of the functions that took the rest of the time, and says why they had no
 * turn. */
void agenda_close(void);
