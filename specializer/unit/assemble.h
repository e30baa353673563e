/* Makes one object file of the members that the profile chooses, with their entries and their forks. */
#pragma once
#include "specializer/unit/yard.h"

/* Also describes the parts in the yard's unit. The size is 0 if no entry is left. */
struct bytes assemble_unit(struct yard *yard);
