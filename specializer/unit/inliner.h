/* Decides which members are compiled, and what is inlined into each, by the profile. */
#pragma once
#include "specializer/unit/yard.h"

/* Sets `compiled` for each member that needs code of its own, with direct calls between them. */
void inliner_run(struct yard *yard);
