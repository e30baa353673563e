/* Finds the callers of sampled code, from the registers and top of stack that the sample copied. */
#pragma once
#include "patcher/app.h"

/* Writes the sampled address, then an address inside each calling instruction, innermost first. */
int unwind_sample(const struct sample *sample, uint64_t *addresses, int capacity);
