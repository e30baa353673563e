/* Sees a candidate through its trial. */
#pragma once
#include "specializer/driver/life.h"

void judge_open(struct root *root);

/* EVENT_NONE while the trial goes on. Then the clone is settled (EVENT_DONE), or withdrawn for the reason in
 * `why`. */
enum life_event judge_review(struct root *root, struct refusal *why);
