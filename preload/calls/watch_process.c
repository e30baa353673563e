/* Privileges, limits, and the end of a program. */
#include "preload/calls/life.h"
#include "preload/calls/watch.h"
#include "preload/keeper/keeper.h"
#include "preload/process/process.h"
#include "preload/process/threads.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

/* The keeper shares the program's memory, so it must not keep rights that the program gives up. After an
   exec, the kernel would announce its end to the new program with SIGCHLD. */
long watch_pause(struct call *call)
{
    bool paused = life_pause();
    long result = call_make(call);
    if (paused)
        life_resume();
    return result;
}

/* Beyond this, the compiler's path may lead to any file. */
long watch_confinement(struct call *call)
{
    life_end("the program has changed its root directory, a namespace or its access to files");
    return call_make(call);
}

long watch_unshare(struct call *call)
{
    if (call->arguments[0] & CLONE_NEWPID) /* a later keeper would become the namespace's init */
        return watch_confinement(call);
    return watch_pause(call);
}

static void before_filter(void)
{
    clone_words.is_filtered = 1;
    life_end("the program filters its system calls");
    process.silent = true; /* in the child of a raw clone too */
}

long watch_seccomp(struct call *call)
{
    if ((unsigned)call->arguments[0] <= SECCOMP_SET_MODE_FILTER)
        before_filter();
    return call_make(call);
}

long watch_prctl(struct call *call)
{
    switch ((int)call->arguments[0]) {
    case PR_SET_SECCOMP:
    case PR_SET_SYSCALL_USER_DISPATCH:
        before_filter();
        break;
    case PR_SET_CHILD_SUBREAPER:
        /* Compiler processes are orphaned if a keeper is killed, and would come to it as children. */
        if (call->arguments[1])
            life_end("the program is a subreaper");
        break;
    case PR_CAPBSET_DROP:
    case PR_CAP_AMBIENT:
    case PR_SET_DUMPABLE:
    case PR_SET_NO_NEW_PRIVS:
    case PR_SET_SECUREBITS:
        return watch_pause(call);
    default:
        break;
    }
    return call_make(call);
}

/* The next keeper starts only if the new limit leaves room. */
long watch_setrlimit(struct call *call)
{
    return (int)call->arguments[0] == RLIMIT_NPROC ? watch_pause(call) : call_make(call);
}

long watch_prlimit(struct call *call)
{
    return (int)call->arguments[1] == RLIMIT_NPROC && call->arguments[2] ? watch_pause(call)
                                                                         : call_make(call);
}

bool watch_make_room(void)
{
    if (!process_is_ours() || !keeper.starts || keeper_state() == KEEPER_LOST)
        return false;
    life_end("the program has reached its limit on threads and processes");
    return true;
}

long watch_fork(struct call *call)
{
    long result = call_make(call);
    return (int)result < 0 && errno == EAGAIN && watch_make_room() ? call_make(call) : result;
}

long watch_exit(struct call *call)
{
    life_exit();
    return call_make(call);
}
