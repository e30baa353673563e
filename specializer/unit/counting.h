/* Profiles the members in the running program. Their counting copies take one thread's calls in short bursts,
   and callees that turn out frequent become members in their turn. */
#pragma once
#include "specializer/unit/yard.h"

/* Leaves the profile on each member's body (weights.h). */
bool counting_run(struct yard *yard);
