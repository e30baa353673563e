/* A cmocka fixture: the test runs in a directory of its own, and can read what it wrote on stderr. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
    char path[32];
    int real_stderr;
} scratch;

static inline int scratch_enter(void **state)
{
    (void)state;
    snprintf(scratch.path, sizeof scratch.path, "/tmp/autojit-test-XXXXXX");
    scratch.real_stderr = dup(STDERR_FILENO);
    int capture = memfd_create("stderr", 0);
    return dup2(capture, STDERR_FILENO) < 0 || close(capture) || !mkdtemp(scratch.path) ||
           chdir(scratch.path);
}

/* What was written since the last call. */
static inline const char *scratch_stderr(void)
{
    static char text[1 << 16];
    ssize_t size = pread(STDERR_FILENO, text, sizeof text - 1, 0);
    text[size < 0 ? 0 : size] = 0;
    ftruncate(STDERR_FILENO, 0);
    lseek(STDERR_FILENO, 0, SEEK_SET);
    return text;
}

static inline void scratch_write(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
}

static inline int scratch_remove(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static inline int scratch_leave(void **state)
{
    (void)state;
    dprintf(scratch.real_stderr, "%s", scratch_stderr());
    dup2(scratch.real_stderr, STDERR_FILENO);
    close(scratch.real_stderr);
    return chdir("/") || nftw(scratch.path, scratch_remove, 8, FTW_DEPTH | FTW_PHYS);
}
