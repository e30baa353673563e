/* Knows where the code of fat objects lies, and notes in the facts which of it the program has touched. Safe
   in a signal handler, and before the constructor. */
#pragma once
#include "common/protocol/units.h"

/* Lists the executable segments of the object at `address`, if it is fat. False if that cannot be done. */
bool texts_learn(uint64_t address);

/* Whether fat code may lie in `range`, whose rights or contents are about to change. */
bool texts_touch(struct range range);

void texts_forget_unloaded(void);
