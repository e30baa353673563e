/* Every symbol that the library exports, in one table; the version script is made from it. */
#pragma once

/* WRAPPED functions are written out in interpose.c. For a HOOKED one, the hook sees the arguments, and then
   the C library's function runs as if it had been called directly. */
// clang-format off
#define EXPORTS(OWN, WRAPPED, HOOKED) \
    OWN(autojit_wait) OWN(sigaltstack) \
    WRAPPED(pthread_create) WRAPPED(thrd_create) WRAPPED(timer_create) WRAPPED(dlclose) \
    WRAPPED(setuid) WRAPPED(seteuid) WRAPPED(setreuid) WRAPPED(setresuid) WRAPPED(setgid) WRAPPED(unshare) \
    HOOKED(chroot, before_end) HOOKED(setns, before_end) HOOKED(_exit, before_end) \
    HOOKED(prctl, before_prctl) HOOKED(syscall, before_syscall) \
    HOOKED(execve, before_exec) HOOKED(execv, before_exec) HOOKED(execvp, before_exec) HOOKED(execvpe, before_exec) \
    HOOKED(execl, before_exec) HOOKED(execlp, before_exec) HOOKED(execle, before_exec) HOOKED(fexecve, before_exec)
// clang-format on

#ifndef __ASSEMBLER__
/* Looks up the C library's functions, all at once: a later lookup would clear the program's pending dlerror.
 */
void interpose_init(void);
#endif
