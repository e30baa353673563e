/* The worker's two jobs for the unit. Each runs from start to end, and diverts sites as it goes; the
   supervisor settles them afterwards. */
#pragma once
#include "specializer/model/job.h"

enum life_event unit_do(const struct roots *roots, const path_list *paths, const struct order *order,
                        struct outcome *outcome);
