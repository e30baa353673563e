/* The library's exports: the functions of watch.h, and a few that are written out in interpose.c. */
#pragma once

/* Looks up the C library's functions, all at once: a later lookup would clear the program's pending dlerror.
 */
void interpose_init(void);
