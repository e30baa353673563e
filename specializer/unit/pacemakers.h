/* The functions whose calls measure the program's progress in the unit's trial. */
#pragma once
#include "specializer/unit/yard.h"

/* Chooses them, and makes their bodies count. */
void pacemakers_choose(struct yard *yard);

void pacemaker_emit_count(LLVMBuilderRef builder, const struct yard *yard, const struct member *member,
                          bool is_within);
