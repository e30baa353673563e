/* The supervisor's part in the life of GPU kernels (docs/cuda.md). Their roots are kept apart from the CPU's,
   since they have no samples, sites or snapshots. */
#pragma once
#include <stdbool.h>

void kernel_life_review(void);
bool kernel_life_is_young(void); /* some kernel is about to need an attempt */

/* Reads the counts for a report. With `is_last`, it ends the attempts, and gives each kernel a reason. */
void kernel_life_settle(bool is_last);
