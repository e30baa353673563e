// When the program patches a function, or one that a clone has inlined, the next call sees the patch. A later
// compiler declines all code while the change lasts, and goes on once it is undone.
// clang-format off
// RUN: %cc %stock -I%cases -I%S/Inputs %s -o %t
// RUN: %same --reason CODE_CHANGED -- %t inner protect
// RUN: %same --reason CODE_CHANGED -- %t outer numbered
// RUN: %same --reason CODE_CHANGED -- %t inner replace
// RUN: %same --reason CODE_CHANGED -- %t inner child
// RUN: %same -- %t inner filtered
// RUN: %same --specialized hot_inner -- %t inner undo
// RUN: %cc %packed -I%cases -I%S/Inputs %s -o %t
// RUN: %same --reason CODE_CHANGED -- %t inner protect
// clang-format on
#include "until.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { PAGE = 4096, CODE = PROT_READ | PROT_EXEC };

__attribute__((aligned(PAGE))) HOT u64 hot_inner(u64 x, unsigned rounds)
{
    return mix(x, rounds);
}

HOT u64 hot_outer(u64 x, unsigned rounds)
{
    REPEAT (500)
        x = hot_inner(x, rounds);
    return x;
}

static void run_until(const char *text, u64 expected)
{
    do
        REPEAT (1000)
            CHECK(hot_outer(OPAQUE(1), ROUNDS) == expected);
    while (report_lacks(text));
}

static int has_inlined(void)
{
    const char *report = read_report();
    for (const char *list = report; list && (list = strstr(list + 1, "\"inlined\""));)
        if (memmem(list, strcspn(list, "]"), "hot_inner", 9))
            return 1;
    CHECK(clock() < 20 * CLOCKS_PER_SEC);
    return !report;
}

static void write_code(char *function, const char *bytes, size_t size, const char *how)
{
    char *page = (char *)((u64)function & -PAGE);
    if (!strcmp(how, "replace")) {
        char *copy = mmap(NULL, PAGE, CODE | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memcpy(copy, page, PAGE);
        memcpy(copy + (function - page), bytes, size);
        CHECK(!mprotect(copy, PAGE, CODE) &&
              mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page) == page);
        return;
    }
    CHECK(!strcmp(how, "numbered") ? !syscall(SYS_mprotect, page, (long)PAGE, CODE | PROT_WRITE)
                                   : !mprotect(page, PAGE, CODE | PROT_WRITE));
    memcpy(function, bytes, size);
    CHECK(!mprotect(page, PAGE, CODE));
}

int main(int argc, char **argv)
{
    static const char return_seven[] = "\xb8\x07\0\0\0\xc3";
    char *function = !strcmp(argv[1], "inner") ? (char *)hot_inner : (char *)hot_outer, original[8];
    const char *how = argv[2];
    memcpy(original, function, sizeof original);
    u64 first = hot_outer(OPAQUE(1), ROUNDS);
    while (!has_inlined())
        run_until("{", first);
    if (!strcmp(how, "child") && fork()) {
        int status;
        return wait(&status) < 0 || status;
    }
    if (!strcmp(how, "filtered"))
        CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
              !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                     &(struct sock_fprog){1, (struct sock_filter[]){BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)}}));
    write_code(function, return_seven, sizeof return_seven - 1, how);
    run_until(!strcmp(how, "filtered") ? "{" : "changed its own code", 7);
    if (!strcmp(how, "undo")) {
        write_code(function, original, sizeof original, how);
        run_until("\"specialized\"", first);
    }
}
