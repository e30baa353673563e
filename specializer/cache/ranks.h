/* Gives the ranks of one job, one user and one host a store in memory, which ends with the last of them.
   Supervisor only. */
#pragma once
#include "specializer/cache/store.h"

/* The application's rank, or -1 if no launcher has given it one. */
long ranks_own(void);

/* The host's cores, divided among the ranks on it. Ranks that are not bound would take each other's for idle.
 */
double ranks_cores_each(void);

/* The store of the ranks that have this `setting`. NULL, after a line in the log, if it cannot be trusted or
   the application has rights that its user's other processes lack. */
struct store *ranks_join(struct store_key setting);

/* Lets later ranks find the store here, once the rank that they would have asked has ended. */
void ranks_review(void);
