/* Decides which root a worker takes next, and when a clone's guards have failed for long enough.
   Supervisor only. */
#pragma once
#include "specializer/model/root.h"

void agenda_open(struct roots *roots);

/* Makes it a root. NULL if the table is full. */
struct root *agenda_add(const struct function *function);

/* Adds the functions that the user asked for, which need no samples. */
void agenda_add_listed(void);

/* Looks at the sites and tallies of every root but `busy`. Returns whether a state has changed. */
bool agenda_review(const struct root *busy);

/* The root whose task is the most urgent, or NULL. `only_listed` leaves out the rest. */
struct root *agenda_next(bool only_listed);

/* A root that still needs its ledger, or one with a ledger and this task; NULL if there is none. */
struct root *agenda_next_marked(enum task task);

/* Whether a site has lately begun to count arrivals, so that looking again soon pays. */
bool agenda_is_eager(uint64_t within_ns);

/* Brings every clone's hits and misses up to date. */
void agenda_read_tallies(void);

/* A dlclose may have taken code away: lets go of every root that is not permanent. */
void agenda_forget_transient(void);
