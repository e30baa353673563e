/* What the library does around the calls that concern it, whether the program makes them by name or through
   syscall(). A watcher makes the call itself, and leaves its result and errno alone. Any of them may run
   before the constructor, in a signal handler, or in a child of vfork. */
#pragma once
#include <stdbool.h>

struct call {
    long (*function)(long, ...);
    bool by_number; /* the function is syscall() */
    long number, arguments[6];
};

/* A SYSTEM call has a function of the C library with its name and arguments. A LIBRARY function has no system
   call of its name, and a NUMBERED call has no such function. */
// clang-format off
#define WATCHED_CALLS(SYSTEM, LIBRARY, NUMBERED) \
    SYSTEM(setuid, pause) SYSTEM(setreuid, pause) SYSTEM(setresuid, pause) SYSTEM(setfsuid, pause) \
    SYSTEM(setgid, pause) SYSTEM(setregid, pause) SYSTEM(setresgid, pause) SYSTEM(setfsgid, pause) \
    LIBRARY(seteuid, pause) LIBRARY(setegid, pause) SYSTEM(setgroups, pause) LIBRARY(initgroups, pause) \
    SYSTEM(capset, pause) SYSTEM(prctl, prctl) SYSTEM(unshare, unshare) NUMBERED(seccomp, seccomp) \
    SYSTEM(chroot, confinement) SYSTEM(pivot_root, confinement) SYSTEM(setns, confinement) \
    NUMBERED(landlock_restrict_self, confinement) \
    \
    SYSTEM(setrlimit, setrlimit) LIBRARY(setrlimit64, setrlimit) LIBRARY(prlimit, prlimit) SYSTEM(prlimit64, prlimit) \
    LIBRARY(fork, fork) LIBRARY(daemon, pause) \
    SYSTEM(execve, pause) SYSTEM(execveat, pause) LIBRARY(fexecve, pause) \
    LIBRARY(execv, pause) LIBRARY(execvp, pause) LIBRARY(execvpe, pause) \
    LIBRARY(_exit, exit) LIBRARY(_Exit, exit) NUMBERED(exit_group, exit) \
    \
    LIBRARY(sigaction, sigaction) NUMBERED(rt_sigaction, sigaction) NUMBERED(rt_sigprocmask, signal_mask) \
    LIBRARY(signal, signal) LIBRARY(__sysv_signal, signal) LIBRARY(sigset, signal) SYSTEM(sigaltstack, sigaltstack) \
    \
    SYSTEM(mmap, mmap) LIBRARY(mmap64, mmap) SYSTEM(munmap, munmap) SYSTEM(mremap, mremap) \
    SYSTEM(mprotect, mprotect) SYSTEM(pkey_mprotect, mprotect) SYSTEM(remap_file_pages, remap_file_pages) \
    SYSTEM(shmat, shmat) SYSTEM(shmdt, shmdt) SYSTEM(brk, brk) LIBRARY(sbrk, sbrk)

#define WATCHERS(X) \
    X(pause) X(prctl) X(unshare) X(seccomp) X(confinement) X(setrlimit) X(prlimit) X(fork) X(exit) \
    X(sigaction) X(signal_mask) X(signal) X(sigaltstack) \
    X(mmap) X(munmap) X(mremap) X(mprotect) X(remap_file_pages) X(shmat) X(shmdt) X(brk) X(sbrk)
// clang-format on

#define X(name) long watch_##name(struct call *call);
WATCHERS(X)
#undef X

static inline long call_make(const struct call *call)
{
    const long *a = call->arguments;
    return call->by_number ? call->function(call->number, a[0], a[1], a[2], a[3], a[4], a[5])
                           : call->function(a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* After the program has failed to start a thread or process: whether ours stood in the way, and have made
 * room.
 */
bool watch_make_room(void);
