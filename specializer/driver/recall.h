/* Takes what the cache knows into the roots. It needs no IR, and compiles nothing. */
#pragma once
#include "specializer/driver/life.h"

/* Installs the clones of every binary that is loaded now. */
void recall_all(void);

/* Installs what belongs to binaries that have a new root, and what other processes have made for roots that
 * wait. */
void recall_review(void);

/* Brings one root up to date with its entry. True if that leaves it nothing to do for now. */
bool recall_root(struct root *root);
