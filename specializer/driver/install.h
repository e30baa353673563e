/* Puts clones into a root's chain and takes them out, whether a worker or the cache has made them. */
#pragma once
#include "specializer/driver/life.h"

/* Lists a copy of a linked clone as live from now on. No call reaches it yet. */
struct clone *install_add(struct root *root, const struct clone *clone);

/* Makes it the head for good, perhaps in the place of another. */
void install_settle(struct root *root, struct clone *clone, struct clone *replaced);

void install_set_loop_budget(struct clone *clone, uint64_t budget);
void install_withdraw(struct clone *clone);
void install_withdraw_all(struct root *root);

/* Settles the site on the newest live clone, and derives the report's state. `why` says why there is none. */
void install_conclude(struct root *root, const struct refusal *why);

/* Brings the clone's hits and misses up to date. */
struct tally install_read_tally(struct clone *clone);
