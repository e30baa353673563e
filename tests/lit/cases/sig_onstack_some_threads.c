// One thread has an alternate stack and another has none. Each SA_ONSTACK handler runs where the kernel would put it,
// also when two signals are pending together, and the program reads back the handlers that it installed.
// expect: specialized
#include "case.h"

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static char alternate[64 << 10];
static _Thread_local char *caller;

static void tell_place(int number, siginfo_t *info, void *context)
{
    char *here = __builtin_frame_address(0);
    printf("signal %d, %d: %s, mxcsr %x\n", number, info->si_signo,
           (size_t)(here - alternate) < sizeof alternate ? "alternate stack"
           : (size_t)(caller - here) < 64 << 10          ? "own stack"
                                                         : "elsewhere",
           ((ucontext_t *)context)->uc_mcontext.fpregs->mxcsr & ~0x3f);
}

static void *raise_both(void *unused)
{
    sigset_t both;
    caller = __builtin_frame_address(0);
    sigemptyset(&both);
    sigaddset(&both, SIGUSR1);
    sigaddset(&both, SIGUSR2);
    raise(SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &both, NULL);
    raise(SIGUSR1);
    raise(SIGUSR2);
    pthread_sigmask(SIG_UNBLOCK, &both, NULL);
    stack_t stack;
    CHECK(syscall(SYS_sigaltstack, NULL, &stack) == 0);
    printf("alternate stack of %zu\n", stack.ss_size);
    return unused;
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = tell_place, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    void *raw[4];
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    CHECK(syscall(SYS_rt_sigaction, SIGUSR1, NULL, raw, 8) == 0 && *raw == tell_place);
    CHECK(syscall(SYS_rt_sigaction, SIGUSR2, raw, NULL, 8) == 0);
    CHECK(syscall(SYS_rt_sigaction, SIGUSR2, 8L, NULL, 8) < 0);
    raise_both(NULL);
    show("x", work(1, WARM));
    CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    raise_both(NULL);
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, raise_both, NULL) && !pthread_join(thread, NULL));
    CHECK(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_sigaction == tell_place &&
          action.sa_flags & SA_ONSTACK);
    CHECK((void *)signal(SIGUSR2, SIG_DFL) == tell_place);
}
