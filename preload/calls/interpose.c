#include "preload/calls/interpose.h"

#include "preload/calls/life.h"
#include "preload/calls/watch.h"
#include "preload/keeper/sampler.h"
#include "preload/keeper/sites.h"
#include "preload/process/objects.h"
#include "preload/process/process.h"
#include "preload/process/texts.h"
#include "preload/process/threads.h"

#include <dlfcn.h>
#include <link.h>
#include <threads.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define SKIP(...)

/* For a HOOKED function, the hook sees the arguments and picks the function to jump to. */
// clang-format off
#define EXPORTS(WRAPPED, HOOKED, WATCHED) \
    WRAPPED(pthread_create) WRAPPED(thrd_create) WRAPPED(timer_create) WRAPPED(dlclose) \
    HOOKED(syscall, before_syscall) HOOKED(execl, before_exec) HOOKED(execlp, before_exec) HOOKED(execle, before_exec) \
    WATCHED_CALLS(WATCHED, WATCHED, SKIP)
// clang-format on

#define DECLARE(name) static __typeof__(name) *next_##name;
#define DECLARE_UNTYPED(name, ...) static long (*next_##name)(long, ...);
EXPORTS(DECLARE, DECLARE_UNTYPED, DECLARE_UNTYPED)

void interpose_init(void)
{
    static bool done;
    if (done)
        return;
#define LOOK_UP(name, ...) next_##name = dlsym(RTLD_NEXT, #name);
    EXPORTS(LOOK_UP, LOOK_UP, LOOK_UP)
    /* glibc 2.35 gives the oldest version. Asking for the newest at once would pass over other preloads. */
    if ((void *)next_timer_create == dlvsym(RTLD_NEXT, "timer_create", "GLIBC_2.2.5"))
        next_timer_create = dlvsym(RTLD_NEXT, "timer_create", "GLIBC_2.34");
    done = true;
}

// NOLINTBEGIN(misc-use-internal-linkage)
EXPORTED void autojit_wait(void)
{
    life_start();
    life_wait();
}

/* A shared AddressSanitizer refuses to run behind another library, for fear that it replaces malloc. */
EXPORTED const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
// NOLINTEND(misc-use-internal-linkage)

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
    int error = after_creation(thread, next_pthread_create(id, attributes, thread ? thread_run : routine,
                                                           thread ? thread : argument));
    return error == EAGAIN && watch_make_room() ? next_pthread_create(id, attributes, routine, argument)
                                                : error;
}

/* thread_run() ends in a tail call, so it passes on an int as well as a pointer. */
EXPORTED int thrd_create(thrd_t *id, thrd_start_t routine, void *argument)
{
    life_start();
    struct thread *thread = thread_prepare(NULL, (void *)routine, argument);
    int error = after_creation(
        thread, next_thrd_create(id, thread ? (thrd_start_t)(void (*)(void))thread_run : routine,
                                 thread ? thread : argument));
    return error && watch_make_room() ? next_thrd_create(id, routine, argument) : error;
}

/* For SIGEV_THREAD the C library starts a thread, and with its first it takes the sampler's signal. */
EXPORTED int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    life_start();
    return after_creation(NULL, next_timer_create(clock, event, timer));
}
__asm__(".symver timer_create, timer_create@GLIBC_2.3.3\n"
        ".symver timer_create, timer_create@@@GLIBC_2.34");

static int read_unloads(struct dl_phdr_info *object, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = object->dlpi_subs;
    return 1;
}

EXPORTED int dlclose(void *handle)
{
    interpose_init();
    if (!sites_begin_unload() && life_pause())
        life_resume();
    uint64_t before = 0, after = 0;
    dl_iterate_phdr(read_unloads, &before);
    int result = next_dlclose(handle);
    dl_iterate_phdr(read_unloads, &after);
    if (after != before) {
        objects_forget();
        texts_forget_unloaded();
    }
    sites_end_unload(after != before);
    return result;
}

/* All arguments and results are integers or pointers, so one signature serves. */
#define WATCHED(name, watcher)                                                                  \
    EXPORTED long export_##name(long a, long b, long c, long d, long e, long f) __asm__(#name); \
    long export_##name(long a, long b, long c, long d, long e, long f)                          \
    {                                                                                           \
        interpose_init();                                                                       \
        return watch_##watcher(&(struct call){next_##name, false, 0, {a, b, c, d, e, f}});      \
    }
EXPORTS(SKIP, SKIP, WATCHED) // NOLINT(misc-use-internal-linkage)

static long (*watcher_of(long number))(struct call *)
{
    switch ((int)number) {
#define CASE(name, watcher) \
    case SYS_##name:        \
        return watch_##watcher;
        WATCHED_CALLS(CASE, SKIP, CASE) // NOLINT(bugprone-branch-clone)
    default:
        return NULL;
    }
}

static long watched_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return watcher_of(number)(&(struct call){next_syscall, true, number, {a, b, c, d, e, f}});
}

/* Other calls get no frame of ours, since vfork, clone and sigreturn could not return through one. */
static void *before_syscall(const long *arguments, void *next)
{
    return watcher_of(arguments[0]) ? (void *)watched_syscall : next;
}

static void *before_exec(const long *arguments, void *next)
{
    (void)arguments;
    if (life_pause())
        life_resume();
    return next;
}

/* In assembly, because only a jump passes on variable arguments. */
#define HOOK(name, hook)                                                   \
    __attribute__((used)) static void *enter_##name(const long *arguments) \
    {                                                                      \
        interpose_init();                                                  \
        return hook(arguments, (void *)next_##name);                       \
    }                                                                      \
    __asm__(".pushsection .text\n"                                         \
            ".globl " #name "\n"                                           \
            ".type " #name ", @function\n" #name ":\n"                     \
            "    endbr64\n"                                                \
            "    lea enter_" #name "(%rip), %r11\n"                        \
            "    jmp run_hook\n"                                           \
            ".popsection");
EXPORTS(SKIP, HOOK, SKIP)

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
