#include "targets/freestanding/sys.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/close_range.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

long clone_task(long flags, void *stack_top, int (*function)(void *), void *argument, _Atomic uint32_t *tid)
{
    register void *child_tid __asm__("r10") = (void *)tid, *entry __asm__("r12") = (void *)function,
                             *value __asm__("r13") = argument;
    long result = SYS_clone;
    __asm__ volatile("syscall\n"
                     "test %%rax, %%rax\n"
                     "jnz 1f\n"
                     "xor %%ebp, %%ebp\n"
                     "mov %%r13, %%rdi\n"
                     "call *%%r12\n"
                     "mov %%eax, %%edi\n"
                     "mov %[exit], %%eax\n"
                     "syscall\n"
                     "1:"
                     : "+a"(result)
                     : "D"(flags), "S"((uint64_t)stack_top & -16UL), "d"(tid), "r"(child_tid), "r"(entry),
                       "r"(value), [exit] "i"(SYS_exit)
                     : "rcx", "r11", "memory");
    return result;
}

struct errand {
    void (*function)(void *), *argument;
    bool done;
};

static int run_errand(void *record)
{
    struct errand *errand = record;
    errand->done = SYS(close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0;
    if (errand->done)
        errand->function(errand->argument);
    return 0;
}

bool run_apart(void (*function)(void *), void *argument)
{
    enum { STACK_SIZE = 64 << 10 };
    struct errand errand = {function, argument, false};
    char *stack = map_zeros(STACK_SIZE);
    if (!stack)
        return false;
    uint64_t mask = block_signals();
    clone_task(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK |
                   CLONE_UNTRACED,
               stack + STACK_SIZE, run_errand, &errand, NULL);
    restore_signals(mask);
    SYS(munmap, stack, STACK_SIZE);
    return errand.done;
}

void *map_zeros(size_t size)
{
    long start = SYS(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1);
    return start < 0 ? NULL : pointer_to(start);
}

uint64_t block_signals(void)
{
    uint64_t all = UINT64_MAX, old = 0;
    SYS(rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all);
    return old;
}

void restore_signals(uint64_t mask)
{
    SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

uint64_t monotonic_ns(void)
{
    struct timespec time = {0};
    SYS(clock_gettime, CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
}

void futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t limit_ns)
{
    struct timespec limit = {(time_t)(limit_ns / SECOND), (long)(limit_ns % SECOND)};
    SYS(futex, word, FUTEX_WAIT_PRIVATE, value, &limit);
}

void nap(uint64_t duration_ns)
{
    _Atomic uint32_t never = 0;
    futex_wait(&never, 0, duration_ns);
}

void futex_wake(_Atomic uint32_t *word)
{
    SYS(futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

bool is_readable(uint64_t address)
{
    /* The kernel reads the set before it rejects the operation. */
    return SYS(rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

bool is_writable(uint64_t aligned_address)
{
    /* The kernel atomically adds zero to the word, and reports the fault that we would have taken. */
    uint32_t unused = 0;
    return SYS(futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, aligned_address,
               FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, -1)) >= 0;
}

void copy_bytes(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

bool same_bytes(const void *left, const void *right, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (((const char *)left)[i] != ((const char *)right)[i])
            return false;
    return true;
}

const char *after_prefix(const char *text, const char *prefix)
{
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

bool same_text(const char *left, const char *right)
{
    const char *rest = after_prefix(left, right);
    return rest && !*rest;
}

char *next_field(char **rest, char separator)
{
    char *field = *rest;
    while (**rest && **rest != separator)
        ++*rest;
    if (**rest)
        *(*rest)++ = '\0';
    return field;
}

uint64_t number_of(const char *digits, unsigned base)
{
    for (uint64_t number = 0;; digits++) {
        unsigned digit = *digits >= 'a' ? *digits - 'a' + 10 : *digits <= '9' ? *digits - '0' : -1;
        if (digit >= base)
            return number;
        number = number * base + digit;
    }
}

void text_add_char(struct text *text, char character)
{
    if (text->length + 1 < text->capacity)
        text->bytes[text->length++] = character;
    else
        text->cut = true;
    text->bytes[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    while (*string)
        text_add_char(text, *string++);
}

void text_add_number(struct text *text, uint64_t number)
{
    uint64_t unit = 1;
    while (number / unit >= 10)
        unit *= 10;
    for (; unit; unit /= 10)
        text_add_char(text, (char)('0' + number / unit % 10));
}

long read_lines(const char *path, void (*visit)(char *line, void *context), void *context)
{
    long fd = SYS(open, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fd;
    char chunk[PAGE / 2] = {0};
    struct text line = TEXT(PAGE);
    for (long size; (size = SYS(read, fd, chunk, sizeof chunk)) > 0;)
        for (long i = 0; i < size; i++) {
            text_add_char(&line, chunk[i] == '\n' ? '\0' : chunk[i]);
            if (chunk[i] == '\n') {
                visit(line.bytes, context);
                line.length = 0;
            }
        }
    return SYS(close, fd);
}

long read_text(const char *path, struct text *text)
{
    long fd = SYS(open, path, O_RDONLY | O_CLOEXEC);
    long size = fd < 0 ? 0 : SYS(read, fd, text->bytes, text->capacity - 1);
    text->length = size < 0 ? 0 : size;
    text->bytes[text->length] = '\0';
    return fd < 0 ? fd : SYS(close, fd);
}

bool descriptor_path(long fd, struct text *path)
{
    struct text link = TEXT(48);
    text_add(&link, "/proc/self/fd/");
    text_add_number(&link, fd);
    long length = SYS(readlink, link.bytes, path->bytes, path->capacity - 1);
    path->length = length < 0 ? 0 : length;
    path->bytes[path->length] = '\0';
    return length > 0;
}
