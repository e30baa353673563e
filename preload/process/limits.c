#include "preload/process/limits.h"

#include "targets/freestanding/sys.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Of the processes that may still start, the last RESERVE are the program's, and so are three in four of the
   rest. A limit that leaves PLENTY is not near. */
enum { RESERVE = 64, SHARE = 4, PLENTY = 1024, UNLIMITED = 1 << 22, GROUP_SIZE = 1024 };

enum controller { PIDS, CPU, UNIFIED, CONTROLLERS };
static const char controller_names[][5] = {[PIDS] = "pids", [CPU] = "cpu", [UNIFIED] = ""};

struct survey {
    char groups[CONTROLLERS][GROUP_SIZE]; /* "" if there is none */
    uint64_t free_processes;
    double cpu_quota;
};

/* The first two numbers in a file. False if it is missing, or says "max" or "-1". */
static bool read_numbers(struct text *directory, const char *name, uint64_t numbers[2])
{
    struct text contents = TEXT(64);
    size_t length = directory->length;
    text_add(directory, name);
    read_text(directory->bytes, &contents);
    directory->length = length;
    char *rest = contents.bytes;
    numbers[0] = number_of(next_field(&rest, ' '), 10);
    numbers[1] = number_of(rest, 10);
    return *contents.bytes >= '0' && *contents.bytes <= '9';
}

static void note_room(struct survey *survey, uint64_t most, uint64_t used)
{
    survey->free_processes = MIN(survey->free_processes, most - MIN(most, used));
}

static void read_group(struct survey *survey, enum controller controller, struct text *directory)
{
    uint64_t limit[2], other[2];
    if (controller != CPU && read_numbers(directory, "/pids.max", limit) &&
        read_numbers(directory, "/pids.current", other))
        note_room(survey, limit[0], other[0]);
    if (controller == UNIFIED && read_numbers(directory, "/cpu.max", limit) && limit[1])
        survey->cpu_quota = MIN(survey->cpu_quota, (double)limit[0] / (double)limit[1]);
    if (controller == CPU && read_numbers(directory, "/cpu.cfs_quota_us", limit) &&
        read_numbers(directory, "/cpu.cfs_period_us", other) && other[0])
        survey->cpu_quota = MIN(survey->cpu_quota, (double)limit[0] / (double)other[0]);
}

/* A bit for each controller in a list such as "rw,cpu,cpuacct". */
static unsigned controllers_in(char *list)
{
    unsigned found = 0;
    do {
        const char *name = next_field(&list, ',');
        for (unsigned i = 0; i < CONTROLLERS; i++)
            found |= (unsigned)same_text(name, controller_names[i]) << i;
    } while (*list);
    return found;
}

/* "ID:CONTROLLERS:PATH" */
static void note_group(char *line, void *context)
{
    struct survey *survey = context;
    next_field(&line, ':');
    unsigned found = controllers_in(next_field(&line, ':'));
    for (unsigned i = 0; i < CONTROLLERS; i++)
        if (found >> i & 1)
            text_add(&(struct text){survey->groups[i], GROUP_SIZE, 0, false}, line);
}

/* "ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS". In a container, ROOT is a part of the
 * group's path. */
static void visit_mount(char *line, void *context)
{
    struct survey *survey = context;
    for (int i = 0; i < 3; i++)
        next_field(&line, ' ');
    const char *root = next_field(&line, ' '), *point = next_field(&line, ' ');
    while (*line && !same_text(next_field(&line, ' '), "-"))
        continue;
    const char *type = next_field(&line, ' ');
    next_field(&line, ' ');
    unsigned found = same_text(type, "cgroup2")  ? 1 << UNIFIED
                     : same_text(type, "cgroup") ? controllers_in(line)
                                                 : 0;
    for (unsigned i = 0; i < CONTROLLERS; i++) {
        const char *below = after_prefix(survey->groups[i], root[1] ? root : "");
        if (!(found >> i & 1) || !*survey->groups[i] || !below || (*below && *below != '/'))
            continue;
        struct text directory = TEXT(2 * GROUP_SIZE);
        text_add(&directory, point);
        size_t top = directory.length;
        text_add(&directory, same_text(below, "/") ? "" : below);
        for (read_group(survey, i, &directory); directory.length > top;)
            if (directory.bytes[--directory.length] == '/')
                read_group(survey, i, &directory);
    }
}

static uint64_t count_tasks_of(uid_t user)
{
    _Alignas(struct dirent64) char entries[PAGE] = {0};
    uint64_t count = 0;
    long fd = SYS(open, "/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (long size; (size = SYS(getdents64, fd, entries, sizeof entries)) > 0;)
        for (struct dirent64 *entry = (void *)entries; (char *)entry < entries + size;
             entry = (void *)((char *)entry + entry->d_reclen)) {
            struct text path = TEXT(32);
            struct stat status = {0};
            text_add(&path, entry->d_name);
            text_add(&path, "/task");
            /* Two of the directory's links are "." and "..", and each of the others is a thread. */
            if (number_of(entry->d_name, 10) && SYS(newfstatat, fd, path.bytes, &status) == 0 &&
                status.st_uid == user)
                count += status.st_nlink - 2;
        }
    SYS(close, fd);
    return count;
}

/* The kernel exempts root, but not the root of a user namespace. */
static bool is_exempt(uid_t user)
{
    const uint64_t first_namespace = 0xeffffffd;
    struct stat status = {0};
    return user == 0 && (SYS(stat, "/proc/self/ns/user", &status) < 0 || status.st_ino == first_namespace);
}

static void read_user_limit(struct survey *survey)
{
    struct rlimit limit = {0};
    uid_t user = SYS(getuid);
    SYS(getrlimit, RLIMIT_NPROC, &limit);
    if (limit.rlim_cur >= UNLIMITED || is_exempt(user))
        return;
    /* "... RUNNING/ALL ...": the count of all users' tasks comes at once, and is mostly enough. */
    struct text load = TEXT(96);
    read_text("/proc/loadavg", &load);
    char *rest = load.bytes;
    next_field(&rest, '/');
    uint64_t all = number_of(rest, 10);
    note_room(survey, limit.rlim_cur, all + PLENTY <= limit.rlim_cur ? all : count_tasks_of(user));
}

static void read_file(const char *directory, const char *name, void (*visit)(char *, void *),
                      struct survey *survey)
{
    struct text path = TEXT(GROUP_SIZE);
    text_add(&path, directory);
    text_add(&path, name);
    read_lines(path.bytes, visit, survey);
}

struct app_limits limits_read(const char *directory)
{
    struct survey survey = {.free_processes = UNLIMITED, .cpu_quota = INFINITY};
    read_file(directory, "/cgroup", note_group, &survey);
    read_file(directory, "/mountinfo", visit_mount, &survey);
    read_user_limit(&survey);
    return (struct app_limits){(survey.free_processes - MIN(survey.free_processes, RESERVE)) / SHARE,
                               survey.cpu_quota};
}
