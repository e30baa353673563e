// A program that has given up rights is still specialized, by processes that have no more than it has.
// REQUIRES: root
// The other user needs a copy of autojit within its reach.
// clang-format off
// RUN: cd "$(mktemp -d -p /tmp)" && trap "rm -r $PWD" EXIT && chmod 755 . && cp %lib %autojit .
// RUN: %cc %stock -I%cases -I%S/Inputs %s -o prog
// RUN: for how in root effective files capabilities dumpable; do \
// RUN:     TMPDIR=$PWD ./autojit run --report ./prog $how 2>&1 | FileCheck %s || exit 1; done
// CHECK: the compiler has no more rights
// CHECK: specialized {{.*}} hot_mix
// clang-format on
#include "until.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { NOBODY = 65534 };

/* The last word of the line that starts with `key`. */
static u64 field(int pid, const char *key)
{
    char line[256];
    u64 value = -1;
    sprintf(line, "/proc/%d/status", pid);
    FILE *file = fopen(line, "r");
    while (file && fgets(line, sizeof line, file))
        if (!strncmp(line, key, strlen(key)))
            value = strtoul(strrchr(line, '\t'), NULL, *key == 'C' ? 16 : 10);
    if (file)
        fclose(file);
    return value;
}

static int child_of(int parent)
{
    for (int pid = parent + 1; pid != parent; pid = (pid + 1) % (1 << 22))
        if (field(pid, "PPid") == parent)
            return pid;
    return 0;
}

int main(int argc, char **argv)
{
    work_until("hot_mix");
    if (!strcmp(argv[1], "root"))
        CHECK(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY));
    if (!strcmp(argv[1], "effective"))
        CHECK(!setegid(NOBODY) && !seteuid(NOBODY));
    if (!strcmp(argv[1], "files"))
        setfsuid(NOBODY);
    if (!strcmp(argv[1], "capabilities"))
        CHECK(!syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3},
                       (struct __user_cap_data_struct[2]){0}));
    if (!strcmp(argv[1], "dumpable"))
        CHECK(!setuid(NOBODY) && !prctl(PR_SET_DUMPABLE, 1) && !prctl(PR_SET_DUMPABLE, 0));
    remove_report();
    work_until("\"specialized\"");

    int compiler = child_of(child_of(getpid()));
    CHECK(field(compiler, "Uid") == field(getpid(), "Uid") &&
          field(compiler, "Gid") == field(getpid(), "Gid"));
    CHECK(!(field(compiler, "CapPrm") & ~field(getpid(), "CapEff")));
    /* The files of a process that is not dumpable are root's. */
    char path[64];
    struct stat status;
    sprintf(path, "/proc/%d/status", compiler);
    CHECK(stat(path, &status) == 0 && status.st_uid == 0);
    puts("the compiler has no more rights");
}
