/* The C library's functions that have a builtin at some level. Whoever includes this defines BUILTIN. */
BUILTIN(qsort);
BUILTIN(qsort_r);
BUILTIN(bsearch);
BUILTIN(strlen);
BUILTIN(strcmp);
BUILTIN(strncmp);
BUILTIN(strchr);
BUILTIN(strspn);
BUILTIN(strcspn);
BUILTIN(lrint);
BUILTIN(lrintf);
BUILTIN(lround);
BUILTIN(lroundf);
BUILTIN(round);
BUILTIN(roundf);
BUILTIN(fmod);
