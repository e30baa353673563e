#include "preload/interpose.h"

#include "preload/keeper.h"
#include "preload/life.h"
#include "preload/objects.h"
#include "preload/process.h"
#include "preload/sampler.h"
#include "preload/sites.h"
#include "preload/threads.h"

#include <dlfcn.h>
#include <link.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <threads.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define SKIP(...)

#define DECLARE(name, ...) static __typeof__(name) *next_##name;
EXPORTS(SKIP, DECLARE, DECLARE)

void interpose_init(void)
{
    if (next_fexecve) /* the table's last */
        return;
#define LOOK_UP(name, ...) next_##name = (__typeof__(next_##name))dlsym(RTLD_NEXT, #name);
    EXPORTS(SKIP, LOOK_UP, LOOK_UP)
}

EXPORTED void autojit_wait(void) // NOLINT(misc-use-internal-linkage)
{
    life_start();
    life_wait();
}

EXPORTED int sigaltstack(const stack_t *wanted, stack_t *old)
{
    long result = thread_sigaltstack(wanted, old);
    if (result == 0)
        return 0;
    errno = (int)-result;
    return -1;
}

static int after_creation(struct thread *thread, int error)
{
    if (thread && error)
        thread_abandon(thread);
    if (!process.silent)
        sampler_install();
    return error;
}

EXPORTED int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *),
                            void *argument)
{
    life_start();
    struct thread *thread = thread_prepare(attributes, routine, argument);
    return after_creation(thread, next_pthread_create(id, attributes, thread ? thread_run : routine,
                                                      thread ? thread : argument));
}

/* thread_run() ends in a tail call, so it passes on an int as well as a pointer. */
EXPORTED int thrd_create(thrd_t *id, thrd_start_t routine, void *argument)
{
    life_start();
    struct thread *thread = thread_prepare(NULL, (void *)routine, argument);
    return after_creation(thread,
                          next_thrd_create(id, thread ? (thrd_start_t)(void (*)(void))thread_run : routine,
                                           thread ? thread : argument));
}

/* For SIGEV_THREAD the C library starts a thread, and with its first it takes the sampler's signal. */
EXPORTED int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    life_start();
    return after_creation(NULL, next_timer_create(clock, event, timer));
}

static int read_unloads(struct dl_phdr_info *object, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = object->dlpi_subs;
    return 1;
}

EXPORTED int dlclose(void *handle)
{
    interpose_init();
    if (process.silent)
        return next_dlclose(handle);
    if (!sites_begin_unload() && life_pause())
        life_resume();
    uint64_t before = 0, after = 0;
    dl_iterate_phdr(read_unloads, &before);
    int result = next_dlclose(handle);
    dl_iterate_phdr(read_unloads, &after);
    if (after != before)
        objects_forget();
    sites_end_unload(after != before);
    return result;
}

/* The keeper shares the program's memory, so it must not keep rights that the program gives up. */
#define WITHOUT_KEEPER(call)    \
    interpose_init();           \
    bool paused = life_pause(); \
    int result = next_##call;   \
    if (paused)                 \
        life_resume();          \
    return result

EXPORTED int setuid(uid_t user)
{
    WITHOUT_KEEPER(setuid(user));
}

EXPORTED int seteuid(uid_t effective)
{
    WITHOUT_KEEPER(seteuid(effective));
}

EXPORTED int setreuid(uid_t real, uid_t effective)
{
    WITHOUT_KEEPER(setreuid(real, effective));
}

EXPORTED int setresuid(uid_t real, uid_t effective, uid_t saved)
{
    WITHOUT_KEEPER(setresuid(real, effective, saved));
}

EXPORTED int setgid(gid_t group)
{
    WITHOUT_KEEPER(setgid(group));
}

EXPORTED int unshare(int flags)
{
    if (flags & CLONE_NEWPID) /* a later keeper would become the namespace's init */
        life_end();
    WITHOUT_KEEPER(unshare(flags));
}

static void before_end(const long *arguments)
{
    (void)arguments;
    life_end();
}

/* After an exec, the kernel would announce the keeper's end to the new program with SIGCHLD. */
static void before_exec(const long *arguments)
{
    (void)arguments;
    if (life_pause())
        life_resume();
}

static void before_filter(void)
{
    life_end();
    process.silent = true; /* in the child of a raw clone too */
}

static void before_prctl(const long *arguments)
{
    if ((int)arguments[0] == PR_SET_SECCOMP || (int)arguments[0] == PR_SET_SYSCALL_USER_DISPATCH)
        before_filter();
    /* Compiler processes are orphaned as they end, and would come to it as children. */
    if ((int)arguments[0] == PR_SET_CHILD_SUBREAPER && arguments[1])
        life_end();
}

/* A program that goes past the C library can see the sampler's signal, or die of it. */
static void before_signal_mask(int how, uint64_t set)
{
    if (how == SIG_UNBLOCK || !set || !process_is_ours())
        return;
    /* The kernel reads the set before it rejects the operation. */
    bool readable = SYS(rt_sigprocmask, -1, set, NULL, sizeof(uint64_t)) == -EINVAL;
    if (readable && *(const uint64_t *)pointer_to(set) >> (SAMPLE_SIGNAL - 1) & 1)
        life_end();
}

static void before_syscall(const long *arguments)
{
    switch ((int)arguments[0]) {
    case SYS_seccomp:
        if ((unsigned)arguments[1] <= SECCOMP_SET_MODE_FILTER)
            before_filter();
        break;
    case SYS_rt_sigprocmask:
        before_signal_mask((int)arguments[1], arguments[2]);
        break;
    case SYS_rt_sigaction:
        if ((int)arguments[1] == SAMPLE_SIGNAL && arguments[2])
            life_end();
        break;
    case SYS_prctl:
        before_prctl(arguments + 1);
        break;
    case SYS_execve:
    case SYS_execveat:
        before_exec(arguments);
        break;
    case SYS_setuid:
    case SYS_setreuid:
    case SYS_setresuid:
    case SYS_capset:
    case SYS_chroot:
    case SYS_pivot_root:
    case SYS_setns:
    case SYS_unshare:
    case SYS_landlock_restrict_self:
    case SYS_exit_group:
        life_end();
        break;
    default:
        break;
    }
}

/* In assembly, because only a jump passes on variable arguments. */
#define HOOK(name, hook)                                                   \
    __attribute__((used)) static void *enter_##name(const long *arguments) \
    {                                                                      \
        interpose_init();                                                  \
        hook(arguments);                                                   \
        return (void *)next_##name;                                        \
    }                                                                      \
    __asm__(".pushsection .text\n"                                         \
            ".globl " #name "\n"                                           \
            ".type " #name ", @function\n" #name ":\n"                     \
            "    lea enter_" #name "(%rip), %r11\n"                        \
            "    jmp run_hook\n"                                           \
            ".popsection");
EXPORTS(SKIP, SKIP, HOOK)

__asm__(".pushsection .text\n"
        "run_hook:\n"
        "    .cfi_startproc\n"
        "    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi\n"
        "    push %\\register\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    .endr\n"
        "    mov %rsp, %rdi\n"
        "    call *%r11\n"
        "    mov %rax, %r11\n"
        "    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax\n"
        "    pop %\\register\n"
        "    .cfi_adjust_cfa_offset -8\n"
        "    .endr\n"
        "    jmp *%r11\n"
        "    .cfi_endproc\n"
        ".popsection");
