#include "stage/stage.h"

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
        system_call(SYS_exit_group, 1, 0, 0, 0, 0, 0);
}

static void map_shared(uint64_t start, uint64_t end, int protection, int fd, uint64_t offset)
{
    require(system_call(SYS_mmap, (long)start, (long)(end - start), protection, MAP_SHARED | MAP_FIXED, fd,
                        (long)offset) == (long)start);
}

static void arrange_memory(void)
{
    /* The first stack and the vDSO go: without ASLR they lie where the application's do. */
    require(!system_call(SYS_munmap, 0, SCRATCH_ADDRESS, 0, 0, 0, 0));
    /* This fails where the kernel seals the vDSO; it then stays, at an address that is random. */
    system_call(SYS_munmap, STAGE_END, USER_END - STAGE_END, 0, 0, 0, 0);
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
    require(!system_call(SYS_sigaltstack, (long)&stack, 0, 0, 0, 0, 0));

    static const int caught[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGALRM};
    uint64_t blocked = UINT64_MAX;
    const uint64_t action[] = {(uint64_t)on_signal, SA_SIGINFO | SA_ONSTACK | KERNEL_SA_RESTORER,
                               (uint64_t)return_from_signal, blocked};
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        require(!system_call(SYS_rt_sigaction, caught[i], (long)action, 0, sizeof blocked, 0, 0));
        blocked &= ~(1ULL << (caught[i] - 1));
    }
    require(!system_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&blocked, 0, sizeof blocked, 0, 0));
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
    require(!system_call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0, 0));
    /* Without the flag some kernels turn store speculation off, and timings would not be the application's.
     */
    require(!system_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, (long)&program,
                         0, 0, 0));
}

void confine(void (*on_signal)(int, void *, void *))
{
    require(!system_call(SYS_prctl, PR_SET_DUMPABLE, 0, 0, 0, 0, 0));
    require(!system_call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0, 0));
    system_call(SYS_prctl, PR_SET_NAME, (long)"autojit-stage", 0, 0, 0, 0);
    arrange_memory();
    /* The worker may have died before its death could be signalled. */
    require(system_call(SYS_getppid, 0, 0, 0, 0, 0, 0) == STORE->orders.worker_pid);
    catch_signals(on_signal);
    filter_system_calls();
}
