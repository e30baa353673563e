// One site is settled on code that returns 1, and all are diverted to code that returns 2. However the
// compiler then goes, calls reach the settled targets, and the program neither hangs nor hears of it.
// clang-format off
// RUN: %subject %s -o %t
// RUN: %play withdraw %t withdraw | FileCheck %s --check-prefixes=CHECK,WITHDRAWN
// RUN: env AUTOJIT_LOG=1 %play divert %t kill-compiler 2>%t.log | FileCheck %s --check-prefixes=CHECK,UNPATCHED
// RUN: FileCheck %s --check-prefix=LOG <%t.log
// RUN: %play divert %t kill-keeper | FileCheck %s --check-prefixes=CHECK,SETTLED
// RUN: env AUTOJIT_REPORT=%t.json %play divert %t stop-compiler | FileCheck %s --check-prefixes=CHECK,STOPPED
// RUN: %play divert %t stop-keeper | FileCheck %s --check-prefixes=CHECK,SETTLED
// RUN: %play divert %t fork | FileCheck %s --check-prefixes=CHECK,FORKED
// RUN: %play divert %t setuid | FileCheck %s --check-prefixes=CHECK,SETTLED
// RUN: env AUTOJIT_REPORT=%t.json %play divert %t seccomp | FileCheck %s --check-prefixes=CHECK,SETTLED,REPORTED
// RUN: %play divert %t exec | FileCheck %s --check-prefixes=CHECK,GONE
// RUN: %play divert %t raw-exec | FileCheck %s --check-prefixes=CHECK,GONE
// RUN: %play divert %t crash | FileCheck %s --check-prefixes=CHECK,GONE
// CHECK: 2 2, loop 2, patched
// WITHDRAWN-NEXT: 0 0, loop 0, unpatched
// UNPATCHED-NEXT: 1 0, loop 0, unpatched
// SETTLED-NEXT: 1 0, loop 0, patched
// STOPPED-NEXT: 2 2, loop 2, patched
// FORKED-NEXT: 1 0, loop 0, patched
// FORKED-NEXT: 2 2, loop 2, patched
// FORKED-NEXT: 2 2, loop 2, patched
// FORKED: opened 2 of 2, forked 0
// FORKED: opened 2 of 2, forked 1
// REPORTED: exiting
// GONE: both have ended
// LOG: autojit: the compiler process: it died
// clang-format on
#include "subject.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

volatile long zero;
_Alignas(64) long (*volatile loop_slot[8])(void); // a cache line, as the plugin makes it
volatile int32_t helper_pids[2];
enum { COMPILER, KEEPER };

HOT long hot_settled(void)
{
    return zero;
}

HOT long hot_diverted(void)
{
    return zero * 3;
}

static char bytes[8];

static void show(void)
{
    printf("%ld %ld, loop %ld, %s\n", hot_settled(), hot_diverted(), *loop_slot ? (*loop_slot)() : 0,
           memcmp(bytes, hot_diverted, sizeof bytes) ? "patched" : "unpatched");
    fflush(stdout);
}

static void await_end(int pid)
{
    struct pollfd process = {syscall(SYS_pidfd_open, pid, 0), POLLIN, 0};
    CHECK(process.fd < 0 || poll(&process, 1, 20000) == 1);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void forbid_all_but_output(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0,
            &(struct sock_fprog){sizeof rules / sizeof *rules, rules});
    for (volatile int i = 0; i < 30000000; i++) /* a sample would end in a forbidden sigreturn */
        continue;
}

static void start_anew(const char *how)
{
    char compiler[16], keeper[16], *arguments[] = {"/proc/self/exe", "await", compiler, keeper, NULL};
    sprintf(compiler, "%d", helper_pids[COMPILER]);
    sprintf(keeper, "%d", helper_pids[KEEPER]);
    if (!strcmp(how, "exec"))
        execle(*arguments, *arguments, "await", compiler, keeper, NULL, (char *[]){NULL});
    if (!strcmp(how, "crash") && fork())
        __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(0));
    __asm__ volatile("syscall" : : "a"(SYS_execve), "D"(*arguments), "S"(arguments), "d"(0) : "memory");
}

int main(int argc, char **argv)
{
    const char *how = argv[1];
    if (!strcmp(how, "await")) {
        await_end(atoi(argv[2]));
        await_end(atoi(argv[3]));
        puts("both have ended");
        return 0;
    }
    memcpy(bytes, hot_diverted, sizeof bytes);
    autojit_wait();
    CHECK(helper_pids[COMPILER] > 0 && helper_pids[KEEPER] > 0);
    show();
    int victim = helper_pids[strstr(how, "keeper") ? KEEPER : COMPILER];
    if (!strcmp(how, "withdraw")) {
        autojit_wait();
    } else if (strstr(how, "kill")) {
        kill(victim, SIGKILL);
        await_end(helper_pids[KEEPER]);
        await_end(helper_pids[COMPILER]);
        while (has_children())
            burn(5);
        autojit_wait();
    } else if (strstr(how, "stop")) {
        kill(victim, SIGSTOP);
        burn(20);
        if (strstr(how, "keeper"))
            CHECK(setgid(getgid()) == 0);
    } else if (!strcmp(how, "fork")) {
        if (!fork()) {
            show();
            autojit_wait();
            show();
            exit(0);
        }
        wait(NULL);
    } else if (!strcmp(how, "setuid")) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, idle, NULL) == 0 && setuid(getuid()) == 0 && !has_children());
    } else if (!strcmp(how, "seccomp")) {
        forbid_all_but_output();
    } else {
        start_anew(how);
    }
    show();
}
