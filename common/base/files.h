/* Whole files. Results are 0 or a negative errno. */
#pragma once
#include <stddef.h>
#include <sys/types.h>

#define DRAFT_PREFIX ".draft-"

/* Reads `fd` to its end, and adds a NUL that `size` does not count. -EFBIG past `limit` bytes. */
int file_read(int fd, size_t limit, char **bytes, size_t *size);
int file_load(const char *path, size_t limit, char **bytes, size_t *size);

int file_write(int fd, const void *bytes, size_t size);

/* Readers see the old file or the new one. The draft lies beside it and is removed on
   failure. `directory` is as for openat. */
int file_replace(int directory, const char *path, mode_t mode, const void *bytes, size_t size);
