#include "preload/keeper/spawn.h"

#include "preload/keeper/keeper.h"
#include "preload/process/process.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { COMPILER_STACK = 8 << 20 };

/* Until the first call here, the descriptor table is the application's own. */
static bool arrange_descriptors(void)
{
    if (SYS(close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE) < 0)
        return false;
    SYS(close_range, STDIN_FILENO, STDOUT_FILENO);
    if (SYS(fcntl, STDERR_FILENO, F_GETFD) == FD_CLOEXEC) /* a file that merely took the free number */
        SYS(close, STDERR_FILENO);
    long fd;
    do
        fd = SYS(open, "/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    SYS(close, fd);
    for (int end = EVENT_FD; end < lane_fd(LANES); end += 2) {
        int ends[2] = {0};
        if (SYS(socketpair, AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0 || ends[0] != end)
            return false;
        SYS(fcntl, ends[1], F_SETFD, FD_CLOEXEC);
    }
    return true;
}

static void set_limit(int resource, rlim_t wanted)
{
    struct rlimit limit = {0};
    SYS(getrlimit, resource, &limit);
    limit.rlim_cur = MIN(wanted, limit.rlim_max);
    SYS(setrlimit, resource, &limit);
}

/* What the program set for itself is not meant for the compiler. */
static void reset_inheritance(void)
{
    static const int raised[] = {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NOFILE};
    for (size_t i = 0; i < COUNT_OF(raised); i++)
        set_limit(raised[i], RLIM_INFINITY);
    set_limit(RLIMIT_STACK, COMPILER_STACK);
    set_limit(RLIMIT_CORE, 0);
    for (int number = 1; number < NSIG; number++) {
        /* Outside the terminal's foreground group, a log line could otherwise stop its writer. */
        struct kernel_action action = {.handler = number == SIGTTOU ? (void *)SIG_IGN : (void *)SIG_DFL};
        SYS(rt_sigaction, number, &action, NULL, sizeof action.mask);
    }
    SYS(sched_setaffinity, 0, sizeof process.affinity, &process.affinity);
    SYS(chdir, process.directory);
    SYS(prctl, PR_SET_NAME, "autojit-keeper");
}

struct launch {
    struct text path;
    char *const *variables;
    long keeper_pid;
    bool failed;
};

/* An exec takes the rights from the effective ids, and gives root all capabilities back. So the compiler gets
   the ids that the program uses for files as its only ones, and may gain nothing. */
static bool pin_privileges(void)
{
    long group = SYS(setfsgid, -1), user = SYS(setfsuid, -1);
    /* -EINVAL: they have no mapping in the user namespace. */
    long results[] = {SYS(setresgid, group, group, group), SYS(setresuid, user, user, user)};
    return results[0] != -EPERM && results[1] != -EPERM && SYS(prctl, PR_SET_NO_NEW_PRIVS, 1) == 0;
}

static int become_compiler(void *argument)
{
    static const char *const places[] = {"autojit", "../bin/autojit"};
    struct launch *launch = argument;
    size_t directory_length = launch->path.length;
    bool pinned = pin_privileges(); /* first, since it clears the next */
    SYS(prctl, PR_SET_PDEATHSIG, SIGKILL);
    /* Stderr is for mistakes in the user's settings. Once the program has changed its own rights, a report
       that cannot be written is none. */
    SYS(dup2, process.logging || !keeper.was_barred ? STDERR_FILENO : STDIN_FILENO, APP_STDERR_FD);
    if (!process.logging)
        SYS(dup2, STDIN_FILENO, STDERR_FILENO);
    restore_signals(0);
    for (size_t i = 0; pinned && i < COUNT_OF(places) && SYS(getppid) == launch->keeper_pid; i++) {
        launch->path.length = directory_length;
        text_add(&launch->path, places[i]);
        const char *arguments[] = {launch->path.bytes, "serve", NULL};
        SYS(execve, launch->path.bytes, arguments, launch->variables);
    }
    launch->failed = true;
    return 1;
}

static bool find_library_directory(struct text *path)
{
    long fd = SYS(open, process.library, O_PATH);
    bool found = fd >= 0 && descriptor_path(fd, path);
    SYS(close, fd);
    while (path->length && path->bytes[path->length - 1] != '/')
        path->length--;
    return found;
}

long spawn_compiler(char *const *variables)
{
    SYS(setpgid, 0, 0);
    SYS(prctl, PR_SET_CHILD_SUBREAPER, 1);
    reset_inheritance();
    if (!arrange_descriptors()) {
        process_note_obstacle("the limit on open files is too low");
        return -1;
    }
    struct launch launch = {TEXT(PATH_MAX), variables, SYS(getpid), false};
    char stack[PAGE];
    long pid = find_library_directory(&launch.path)
                   ? clone_task(CLONE_VM | CLONE_VFORK | SIGCHLD, stack + sizeof stack, become_compiler,
                                &launch, NULL)
                   : -1;
    if (pid < 0 || launch.failed) {
        process_note_obstacle("`autojit` is missing, or cannot run, beside the library and in ../bin");
        SYS(wait4, -1);
        return -1;
    }
    for (int end = EVENT_FD; end < lane_fd(LANES); end += 2)
        SYS(close, end);
    return pid;
}
