// The program's own handlers, on an alternate stack, recover from faults inside a hot function.
// A careless library replaces the handlers or the stack, or moves the fault before earlier stores.
// expect: specialized
#include "case.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

static char alternate[1 << 16];
static volatile unsigned *page;
static volatile u64 progress;
static sigjmp_buf recovery;

HOT u64 hot_faulting(u64 x, unsigned rounds, const volatile unsigned *divisor)
{
    progress = x = mix(x, rounds);
    return x + (unsigned)x / *divisor;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    int on_alternate = (u64)context - (u64)alternate < sizeof alternate;
    printf("signal %d, alternate stack %d, progress %016lx\n", number, on_alternate, progress);
    if (number == SIGFPE)
        siglongjmp(recovery, 1);
    // Returning retries the faulting load.
    CHECK(info->si_addr == page && mprotect((void *)page, PAGE, PROT_READ | PROT_WRITE) == 0);
}

static u64 run(long count)
{
    u64 x = 1;
    REPEAT (count)
        x = hot_faulting(x, ROUNDS, page);
    return x;
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    CHECK(sigaction(SIGSEGV, &action, NULL) == 0 && sigaction(SIGFPE, &action, NULL) == 0);
    page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    *page = 7;
    show("warm", run(WARM * 3 / 4));

    CHECK(mprotect((void *)page, PAGE, PROT_NONE) == 0);
    show("resumed", run(TAIL / 2));

    *page = 0;
    if (!sigsetjmp(recovery, 1))
        show("not reached", run(1));
    *page = 7;
    show("recovered", run(TAIL / 2));
    return 0;
}
