/* Finds the way into a hot function: its entry if that is passed often, else the outermost loop that is
 * running. */
#pragma once
#include "specializer/driver/life.h"

/* Starts or goes on counting arrivals where that may help. Returns the root that has been reached often
   enough, which is this one or one of its loops; or NULL. */
struct root *watch_review(struct root *root);

void watch_stop(struct root *root);
