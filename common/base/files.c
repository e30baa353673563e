#include "common/base/files.h"

#include "common/base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

int file_read(int fd, size_t limit, char **bytes, size_t *size)
{
    char *buffer = NULL;
    for (size_t filled = 0, capacity = 0;;) {
        if (filled == capacity) {
            capacity = 2 * capacity + PAGE;
            buffer = reallocate(buffer, capacity + 1, 1);
        }
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer + filled, capacity - filled));
        if (count == 0) {
            buffer[filled] = 0;
            *bytes = buffer;
            *size = filled;
            return 0;
        }
        if (count < 0 || (filled += count) > limit) {
            int error = count < 0 ? errno : EFBIG;
            free(buffer);
            return -error;
        }
    }
}

int file_load(const char *path, size_t limit, char **bytes, size_t *size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int result = file_read(fd, limit, bytes, size);
    close(fd);
    return result;
}

int file_write(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (count < 0)
            return -errno;
        done += count;
    }
    return 0;
}

int file_replace(int directory, const char *path, mode_t mode, const void *bytes, size_t size)
{
    /* A write past this limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return -EFBIG;
    /* Pids repeat between the hosts that share a directory; with the time they do not. */
    const char *slash = strrchr(path, '/');
    char *draft =
        format("%.*s" DRAFT_PREFIX "%x-%lx", slash ? (int)(slash + 1 - path) : 0, path, getpid(), now_ns());
    int fd = openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    int result = fd < 0 ? -errno : file_write(fd, bytes, size);
    if (fd >= 0 && close(fd) != 0 && !result)
        result = -errno;
    if (!result && renameat(directory, draft, directory, path) != 0)
        result = -errno;
    if (result && fd >= 0)
        unlinkat(directory, draft, 0);
    free(draft);
    return result;
}
