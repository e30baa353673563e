/* Raw system calls and what is built on them alone. Nothing here touches errno, TLS or a lock, so all of it
   may run in a signal handler and in the keeper. Results are negative errnos. */
#pragma once
#include "common/protocol/units.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(name, a, b, c, d, e, f, ...) \
    system_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline long system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline void *pointer_to(uint64_t address)
{
    return (void *)address;
}

static inline uint64_t page_of(uint64_t address)
{
    return address & -(uint64_t)PAGE;
}

/* The kernel's struct sigaction. */
struct kernel_action {
    void *handler;
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Runs `function` in a new task, which exits with its result. `tid` serves the flags that take one. */
long clone_task(long flags, void *stack_top, int (*function)(void *), void *argument, _Atomic uint32_t *tid);

/* Runs `function` in a passing thread with an empty table of descriptors, which are closed after it, and a
   stack of its own. The caller sleeps meanwhile. False if the thread cannot start. */
bool run_apart(void (*function)(void *), void *argument);

/* Fresh memory, or NULL. Leak checkers and garbage collectors do not search it, unlike a library's data. */
void *map_zeros(size_t size);

uint64_t block_signals(void); /* returns the mask to restore */
void restore_signals(uint64_t mask);

uint64_t monotonic_ns(void);
void nap(uint64_t duration_ns);
void futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t limit_ns);
void futex_wake(_Atomic uint32_t *word);
bool is_readable(uint64_t address); /* eight bytes */
bool is_writable(uint64_t aligned_address);

/* The program may replace the C library's versions of these with ones that need TLS. */
void copy_bytes(void *to, const void *from, size_t size);
bool same_bytes(const void *left, const void *right, size_t size);
const char *after_prefix(const char *text, const char *prefix); /* NULL if it has none */

bool same_text(const char *left, const char *right);
/* Cuts off and returns the text up to the next `separator`, and steps past it. At the end that is "". */
char *next_field(char **rest, char separator);
uint64_t number_of(const char *digits, unsigned base); /* up to the first character that is no digit */

/* A string in a fixed buffer. What does not fit is cut off, and noted. */
struct text {
    char *bytes;
    size_t capacity, length;
    bool cut;
};
#define TEXT(capacity) {(char[capacity]){0}, capacity, 0, false}
void text_add_char(struct text *text, char character);
void text_add(struct text *text, const char *string);
void text_add_number(struct text *text, uint64_t number);

/* These give 0, or what opening the file gave. A line longer than a page is cut short. */
long read_lines(const char *path, void (*visit)(char *line, void *context), void *context);
long read_text(const char *path, struct text *text);

/* Resolves a descriptor of this process to its path. */
bool descriptor_path(long fd, struct text *path);

/* Linux keeps the CPU's number in the limit of this segment, for the vDSO. */
static inline uint32_t current_cpu(void)
{
    uint32_t limit = 0;
    __asm__ volatile("lsl %1, %0" : "+r"(limit) : "r"(0x7b) : "cc");
    return limit;
}
