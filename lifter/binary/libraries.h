/* The shared libraries that a file on disk would load at its start. */
#pragma once
#include "lifter/binary/binary.h"

struct library {
    char *path; /* or its name, if the loader does not find it */
    bool is_found;
};
typedef LIST(struct library) library_list;

/* Asks the system's loader, as ldd does, which runs none of the file's code. The caller frees it all. */
library_list libraries_list(const struct binary *binary, const char *path);
