/* The application's perf counters, read from outside. Nothing is counted unless counters_open() is called. */
#pragma once
#include "specializer/model/root.h"

#include <sys/types.h>

/* Opens the events that options.counters names, for each thread that `pid` has now and those that they start
   later. Workers inherit them. */
void counters_open(pid_t pid);

/* Totals so far, negative where the machine does not give the event. */
void counters_read(double values[MAX_COUNTERS]);

/* The key of values[index] in a report, such as "cycles". */
const char *counter_name(unsigned index);

/* One sentence: what is counted, or why not and what the user can do. */
const char *counters_status(void);
