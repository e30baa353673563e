/* Tells perf and gdb about generated code, where the options perf_map, jitdump and debug ask for it. */
#pragma once
#include "patcher/link.h"

/* In the supervisor, before it has workers. */
void profilers_open(void);

/* For all code that the application may run, before it goes live: a backtrace stops at the first frame that
   the debugger does not know. A failure is only logged. */
void profilers_announce(const struct linked *linked);
