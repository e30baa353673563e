/* Cuts the keeper loose from the application, and starts the compiler process. */
#pragma once

/* The keeper's ends of the compiler's three sockets. */
enum { KEEPER_END = 1 };

/* Returns the compiler's pid, or a negative number. The keeper's descriptors are then SUPERVISOR_FD,
   WORKER_FD and EVENT_FD, each plus KEEPER_END. */
long spawn_compiler(void);
