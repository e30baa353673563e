/* gdb's interface for generated code. The compiler process adds objects to the list, so that a core file or a
   debugger that attaches has them at once; a debugger that is attached already must be told by a thread that
   it traces. */
#pragma once
#include "common/protocol/channel.h"

/* The address of the list's head, at which the newest entry goes. */
uint64_t debugger_list(void);

/* Tells the debugger of new entries. Safe in a signal handler, in any thread. */
void debugger_poll(void);
