/* The library's start and end in a process. */
#pragma once
#include <stdbool.h>

/* The constructor. Another library's constructor may need it sooner; only the first call counts. */
void life_start(void);

/* Has the report written, if one is wanted, and ends the keeper. Afterwards the library makes no system call.
 */
void life_end(void);

/* Ends the keeper until life_resume(), after which hot code starts a new one. False if there is nothing to
 * resume. */
bool life_pause(void);
void life_resume(void);

void life_wait(void);
