/* The library's start and end in a process. */
#pragma once
#include <stdbool.h>

/* The constructor. Another library's constructor may need it sooner; only the first call counts. */
void life_start(void);

/* Has the report written, if one is wanted, and ends the keeper. Afterwards the library makes no system call.
   The first is for a process that goes on, and the log tells of the obstacle. */
void life_end(const char *obstacle);
void life_exit(void);

/* Ends the keeper until life_resume(), after which hot code starts a new one. False if there is nothing to
 * resume. */
bool life_pause(void);
void life_resume(void);

void life_wait(void);
