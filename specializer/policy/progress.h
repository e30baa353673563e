/* Judges the unit by slices of the program's time, in each of which one arm ran and the pacemakers' calls
   were counted. Pure. */
#pragma once
#include "specializer/model/unit.h"
#include "specializer/policy/verdict.h"

enum { MOST_SLICES = 200 };

struct slice {
    bool is_unit;
    double ns;
    double calls[MAX_PACEMAKERS];
};

/* Each slice is compared with the one of the other arm whose mix of calls is most like its own, so a
   program's phases favour neither. `gain` is 0 if too few could be compared. */
enum trial_result progress_verdict(const struct slice *slices, size_t count, bool is_last, double *gain);
