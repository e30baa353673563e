/* Takes what the cache knows into the roots. It needs no IR, and compiles nothing. */
#pragma once
#include "specializer/driver/life.h"

/* Installs the clones of every binary that is loaded now. */
void recall_all(void);

/* Installs what belongs to binaries that have a new root, and what other processes have made for roots that
   wait. Renews the claims of roots whose work goes on. */
void recall_review(void);

/* Whether the job is not to start now, since another process has done it or is doing it. Otherwise it is
   claimed. */
bool recall_spares(struct root *root, const struct bid *bid);
