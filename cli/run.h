/* What `autojit run` shares with `autojit compare`. */
#pragma once
#include <stdbool.h>

#define LIBRARY "libautojit.so"

/* Sets the variable for one of the flags in cli/usage.c that have a value. */
void run_take_flag(int flag, const char *value);

/* Adds the library to this process's environment. False after one line on stderr. */
bool run_preload(void);

/* Returns, with an exit status, only after one line on stderr. */
int run_execute(char **command);
