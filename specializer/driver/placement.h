/* Keeps the compiler's processes off the cores that the application runs on. Left to itself, the kernel wakes
   them where their waker ran, and each then waits for the other's time slice to end. Supervisor only. */
#pragma once
#include "patcher/app.h"

void placement_update(const struct sample *samples, int count);

/* Whether they have to run on another hardware thread of a core that the application uses. */
bool placement_shares_core(void);
