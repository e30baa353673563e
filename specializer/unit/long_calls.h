/* Inlining and direct calls, which are most of what the unit brings, gain nothing where calls are long. Such
   functions are better served one by one, and should not have to wait for the unit. */
#pragma once
#include "specializer/unit/yard.h"

/* Of the samples, those in functions whose calls it has found to be long, by counting them for a moment. */
double long_calls_share(struct yard *yard, const path_list *paths);
