/* A direct-threaded interpreter's bytecode holds the original's labels. A clone has to find its own by those.
 */
#pragma once
#include "lifter/closure/bind.h"

/* Turns a computed goto with MARK_DIRECT into a switch, through a table that has a cell for each byte of the
   code between the original's labels. Leaves it as it is if that cannot be done. */
void direct_threading_resolve(const struct scope *scope);
