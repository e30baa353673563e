/* When the unit is built, audited and withdrawn, and how its parts appear among the roots. Supervisor only.
 */
#pragma once
#include "specializer/driver/life.h"

void unit_life_recall(void); /* from the cache */
void unit_life_review(void);

/* Whether its job runs. No root may then begin to use a site, unless it has made the unit give way. */
bool unit_life_is_busy(void);
void unit_life_give_way(void);

void unit_life_notice_unload(void);
