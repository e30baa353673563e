// However the program gives up a right, no process that could reach its memory keeps it.
// REQUIRES: root
// clang-format off
// RUN: %subject %s -o %t
// RUN: for i in $(seq 0 $(%t)); do %play detour %t $i | grep -x 'children 1, then 0' || exit 1; done
// clang-format on
#include "subject.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { NOBODY = 65534 };
int capset(void *, void *), pivot_root(const char *, const char *);

static struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
static struct __user_cap_data_struct none[2];

/* Those that would change more than this process are given arguments that fail. */
// clang-format off
#define CALLS(X) \
    X(setuid(NOBODY)) X(seteuid(NOBODY)) X(setreuid(-1, NOBODY)) X(setresuid(-1, -1, NOBODY)) X(setfsuid(NOBODY)) \
    X(setgid(NOBODY)) X(setegid(NOBODY)) X(setregid(-1, NOBODY)) X(setresgid(-1, -1, NOBODY)) X(setfsgid(NOBODY)) \
    X(setgroups(0, NULL)) X(initgroups("nobody", NOBODY)) X(capset(&header, none)) \
    X(prctl(PR_CAPBSET_DROP, CAP_CHOWN)) X(prctl(PR_SET_SECUREBITS, SECBIT_NOROOT)) X(prctl(PR_SET_DUMPABLE, 0)) \
    X(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)) X(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) \
    X(chroot("")) X(pivot_root("", "")) X(setns(-1, 0)) X(unshare(0)) \
    X(execveat(-1, "", argv, argv, 0)) X(syscall(SYS_execveat, -1, "", argv, argv, 0)) \
    X(syscall(SYS_setgid, NOBODY)) X(syscall(SYS_setresgid, -1, NOBODY, -1)) X(syscall(SYS_setgroups, 0, NULL)) \
    X(syscall(SYS_setfsuid, NOBODY)) X(syscall(SYS_capset, &header, none)) X(syscall(SYS_landlock_restrict_self, -1, 0))
// clang-format on

int main(int argc, char **argv)
{
#define COUNT(call) +1
    if (argc == 1)
        return printf("%d\n", -1 CALLS(COUNT)) < 0;
    autojit_wait();
    int before = has_children(), index = atoi(argv[1]);
#define MAKE(call)    \
    if (index-- == 0) \
        (void)!call;
    CALLS(MAKE)
    printf("children %d, then %d\n", before, has_children());
}
