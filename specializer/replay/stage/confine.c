#include "specializer/replay/stage/stage.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define USER_END 0x7ffffffff000

extern const char image_start[] __asm__("__executable_start"), text_end[] __asm__("_etext");

void require(bool condition)
{
    if (!condition)
        SYS(exit_group, 1);
}

static void map_shared(uint64_t start, uint64_t end, int protection, int fd, uint64_t offset)
{
    require(SYS(mmap, start, end - start, protection, MAP_SHARED | MAP_FIXED, fd, offset) == (long)start);
}

static void arrange_memory(void)
{
    /* The first stack and the vDSO go: without ASLR they lie where the application's do. */
    require(!SYS(munmap, 0, SCRATCH_ADDRESS));
    /* This fails where the kernel seals the vDSO; it then stays, at an address that is random. */
    SYS(munmap, STAGE_END, USER_END - STAGE_END);
    map_shared(SCRATCH_ADDRESS, SCRATCH_ADDRESS + SCRATCH_SIZE, PROT_READ | PROT_WRITE, SCRATCH_FD, 0);
    map_shared(STORE_ADDRESS, STORE_RANGE(pristine).end, PROT_READ, STORE_FD, 0);
    map_shared(STORE_RANGE(replies).start, STORE_RANGE(heap).end, PROT_READ | PROT_WRITE, STORE_FD,
               offsetof(struct store, replies));
}

static void catch_signals(void (*on_signal)(int, void *, void *))
{
    enum { KERNEL_SA_RESTORER = 0x04000000 };
    static uint8_t signal_stack[64 << 10];
    static const stack_t stack = {.ss_sp = signal_stack, .ss_size = sizeof signal_stack};
    require(!SYS(sigaltstack, &stack));

    static const int caught[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGALRM};
    uint64_t blocked = UINT64_MAX;
    const struct kernel_action action = {(void *)on_signal, SA_SIGINFO | SA_ONSTACK | KERNEL_SA_RESTORER,
                                         return_from_signal, blocked};
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        require(!SYS(rt_sigaction, caught[i], &action, 0, sizeof blocked));
        blocked &= ~(1ULL << (caught[i] - 1));
    }
    require(!SYS(rt_sigprocmask, SIG_SETMASK, &blocked, 0, sizeof blocked));
}

/* Only the stage's own text may call the kernel, and only for what it needs from here on. */
static void filter_system_calls(void)
{
#define LOAD(field, skip) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field) + (skip))
#define TEST(test, value, if_true, if_false) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, if_true, if_false)
    enum { FIRST_BOUND = 5, SECOND_BOUND };
    static struct sock_filter filter[] = {
        LOAD(arch, 0),
        TEST(BPF_JEQ, AUDIT_ARCH_X86_64, 0, 12),
        LOAD(instruction_pointer, 4),
        TEST(BPF_JEQ, SCRATCH_ADDRESS >> 32, 0, 10),
        LOAD(instruction_pointer, 0),
        [FIRST_BOUND] = TEST(BPF_JGE, 0, 0, 8),
        [SECOND_BOUND] = TEST(BPF_JGT, 0, 7, 0),
        LOAD(nr, 0),
        TEST(BPF_JEQ, SYS_clock_gettime, 6, 0),
        TEST(BPF_JEQ, SYS_futex, 5, 0),
        TEST(BPF_JEQ, SYS_mmap, 4, 0),
        TEST(BPF_JEQ, SYS_rt_sigreturn, 3, 0),
        TEST(BPF_JEQ, SYS_arch_prctl, 2, 0),
        TEST(BPF_JEQ, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    filter[FIRST_BOUND].k = (uint32_t)(uint64_t)image_start;
    filter[SECOND_BOUND].k = (uint32_t)(uint64_t)text_end;
    const struct sock_fprog program = {COUNT_OF(filter), filter};
    require(!SYS(prctl, PR_SET_NO_NEW_PRIVS, 1));
    /* Without the flag some kernels turn store speculation off, and timings would not be the application's.
     */
    require(!SYS(seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program));
}

void confine(void (*on_signal)(int, void *, void *))
{
    require(!SYS(prctl, PR_SET_DUMPABLE, 0));
    require(!SYS(prctl, PR_SET_PDEATHSIG, SIGKILL));
    SYS(prctl, PR_SET_NAME, "autojit-stage");
    arrange_memory();
    /* The worker may have died before its death could be signalled. */
    require(SYS(getppid) == STORE->orders.worker_pid);
    catch_signals(on_signal);
    filter_system_calls();
}
