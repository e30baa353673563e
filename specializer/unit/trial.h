/* Tries the unit as a whole, on the program's own progress. */
#pragma once
#include "specializer/unit/yard.h"

/* Sets the unit's gain. With `is_live`, the rival is the original code; otherwise what the sites lead to now.
 */
bool unit_try(struct yard *yard, bool is_live);
