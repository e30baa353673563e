// The program confines itself to the system calls it still needs, then runs patched and new hot
// code. Any other call that the library makes on this thread, even at exit, kills the process.
// expect: specialized
#include "case.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define ALLOW(number) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

HOT u64 hot_afterwards(u64 x, unsigned rounds)
{
    return mix(x, rounds) + 1;
}

int main(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(SYS_write),
        ALLOW(SYS_rt_sigreturn),
        ALLOW(SYS_exit),
        ALLOW(SYS_exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};

    u64 x = work(1, WARM);
    show("before", x); // Also sets up the stdio buffer while that is still allowed.

    // Where filters are unsupported this fails; the output is the same either way.
    prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL);
    prctl(PR_SET_SECCOMP, (unsigned long)SECCOMP_MODE_FILTER, &filter, 0UL, 0UL);

    REPEAT (TAIL)
        x = hot_mix(x, ROUNDS + 1);
    REPEAT (WARM / 2)
        x = hot_afterwards(x, ROUNDS);
    show("after", x);
    return 0;
}
