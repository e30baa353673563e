/* Cuts the keeper loose from the application, and starts the compiler process. */
#pragma once

/* The keeper's ends of the compiler's sockets. */
enum { KEEPER_END = 1 };

/* Returns the compiler's pid, or a negative number. The keeper's descriptors are then those of the channel,
 * each plus KEEPER_END. */
long spawn_compiler(char *const *variables);
