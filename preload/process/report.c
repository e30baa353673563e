#include "preload/process/report.h"

#include "common/protocol/report_path.h"
#include "preload/process/objects.h"
#include "preload/process/process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

struct version {
    uint64_t inode;
    struct timespec written;
};

static struct version at_start;

/* Static, because the program may exit on a small stack. Only one thread gets to write the report. */
static char path_bytes[PATH_MAX], temporary_bytes[PATH_MAX];

static void expand_path(void)
{
    struct text path = {path_bytes, PATH_MAX, 0, false};
    *path_bytes = '\0';
    if (*process.report != '/')
        process_path(&path, "");
    struct utsname names = {0};
    SYS(uname, &names);
    report_path(path_bytes + path.length, PATH_MAX - path.length, process.report, process.facts.pid,
                process.rank, names.nodename);
    if (path.cut || !path_bytes[path.length])
        *path_bytes = '\0';
}

static struct version current_version(bool *regular)
{
    struct stat status = {0};
    *regular = SYS(stat, path_bytes, &status) < 0 || S_ISREG(status.st_mode);
    return (struct version){status.st_ino, status.st_mtim};
}

void report_note_start(void)
{
    bool regular;
    expand_path();
    at_start = current_version(&regular);
}

void report_write_empty(void)
{
    bool own = report_names_pid(process.report), regular;
    expand_path();
    struct version now = current_version(&regular);
    if (!*path_bytes || !regular ||
        (!own && (process.facts.forked || (now.inode && !same_bytes(&now, &at_start, sizeof now)))))
        return;
    struct text report = TEXT(512), temporary = {temporary_bytes, PATH_MAX, 0, false};
    text_add(&report, "{\"version\": 1, \"functions\": [");
    bool fat = objects_any_fat();
    if (!fat || process.obstacle) {
        text_add(&report, fat ? "{\"name\": \"(process)\"" : "{\"name\": \"(program)\"");
        text_add(&report, ", \"state\": \"declined\", \"reason\": \"");
        process_add_reason(&report, fat ? process.obstacle : NULL);
        text_add(&report, "\", \"clones\": []}");
    }
    text_add(&report, "]}\n");
    text_add(&temporary, path_bytes);
    text_add(&temporary, ".tmp");
    text_add_number(&temporary, process.facts.pid);
    long fd = temporary.cut ? -1 : SYS(open, temporary_bytes, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return;
    /* Past RLIMIT_FSIZE a write raises SIGXFSZ, which must not reach the program. */
    struct rlimit limit = {0};
    SYS(getrlimit, RLIMIT_FSIZE, &limit);
    bool written =
        limit.rlim_cur >= report.length && SYS(write, fd, report.bytes, report.length) == (long)report.length;
    SYS(close, fd);
    if (!written || SYS(rename, temporary_bytes, path_bytes) < 0)
        SYS(unlink, temporary_bytes);
}
