// Each level's bitcode against the C library, on seeded random input.
// RUN: %cc -O1 -fno-builtin -c %s -o %t.o
// RUN: for level in baseline v2 v3 v4; do \
// RUN:     %cc -O1 -w %t.o %build/targets/builtins/$level.bc -lm -ffunction-sections -Wl,--gc-sections,--wrap=malloc -o %t && \
// RUN:     %S/Inputs/at_level.sh $level %t || exit 1; done
// A level overrides what it does better, and inherits the rest.
// RUN: llvm-extract --func=builtin_lround -S %build/targets/builtins/baseline.bc -o - | not grep llvm.trunc
// RUN: llvm-extract --func=builtin_lround -S %build/targets/builtins/v4.bc -o - | grep llvm.trunc
#define _GNU_SOURCE
#define __NO_INLINE__ 1
#include <assert.h>
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Weak, since only the higher levels have round.
#define BUILTIN(name) __attribute__((weak)) __typeof__(name) builtin_##name
#include "../../../targets/builtins/builtin_names.h"
__typeof__(strcmp) builtin_any_strcmp;
__typeof__(strcspn) builtin_any_strcspn;

enum { MOST_BYTES = 1 << 17, PAGE = 4096 };
size_t known_reach, known_stable_side, known_stack_bytes = 1023;

static uint64_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ state >> 32;
}

// The end of a buffer after which nothing can be read.
static char *fenced_end(void)
{
    char *start = mmap(NULL, MOST_BYTES + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(mprotect(start + MOST_BYTES, PAGE, PROT_NONE) == 0);
    return start + MOST_BYTES;
}

static bool malloc_fails;
void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size)
{
    errno = ENOMEM;
    return malloc_fails ? NULL : __real_malloc(size);
}

static enum { CONSISTENT, CYCLIC, NEVER_NEGATIVE, ARBITRARY, ORDER_COUNT } order;
static uint64_t trace, calls_left;
static jmp_buf escape;

int known_compare(const void *left, const void *right)
{
    int a = *(const uint8_t *)left, b = *(const uint8_t *)right;
    trace = (trace * 31 + (uintptr_t)left) * 31 + (uintptr_t)right;
    if (!--calls_left)
        longjmp(escape, 1);
    int orders[] = {a / 4 - b / 4, (int8_t)(a - b), a > b, (a * 7 + b * 13) % 3 - 1};
    return orders[order];
}

int known_compare_r(const void *left, const void *right, void *argument)
{
    return *(int *)argument * known_compare(left, right);
}

static int other_compare(const void *left, const void *right)
{
    return known_compare(right, left);
}

struct sort {
    char *base;
    size_t count, size;
    uint64_t calls;
    int direction; // for qsort_r; 0 for qsort
    bool is_other;
};

static uint64_t trace_sort(struct sort *sort, const char *input, __typeof__(qsort) *plain,
                           __typeof__(qsort_r) *with_argument)
{
    memcpy(sort->base, input, sort->count * sort->size);
    trace = 0;
    calls_left = sort->calls;
    if (setjmp(escape))
        return trace;
    errno = EDOM;
    if (sort->direction)
        with_argument(sort->base, sort->count, sort->size, known_compare_r, &sort->direction);
    else
        plain(sort->base, sort->count, sort->size, sort->is_other ? other_compare : known_compare);
    assert(errno == EDOM);
    return trace;
}

static void test_sorting(char *end)
{
    static const size_t sizes[] = {1, 2, 3, 4, 7, 8, 12, 16, 24, 32, 33, 40, 100};
    static char input[MOST_BYTES], expected[MOST_BYTES];
    for (size_t round = 0; round < 3000; round++) {
        struct sort sort = {.count = round % 10 ? round / 10 % 70 + round % 10 : next_random() % 1200,
                            .size = sizes[next_random() % 13],
                            .direction = (int)(next_random() % 3) - 1,
                            .is_other = next_random() % 16 == 0};
        sort.count = round < 30 ? round % 3 : sort.count;
        size_t bytes = sort.count * sort.size;
        sort.base = end - bytes;
        order = next_random() % ORDER_COUNT;
        known_reach = next_random() % 2;
        malloc_fails = next_random() % 16 == 0;
        sort.calls = !known_reach && next_random() % 4 == 0 ? 1 + next_random() % (1 + 4 * sort.count) : 0;
        for (size_t i = 0; i < bytes; i++)
            input[i] = (char)(round % 7 ? next_random() : i * 256 / bytes);
        uint64_t wanted = trace_sort(&sort, input, qsort, qsort_r);
        memcpy(expected, sort.base, bytes);
        assert(trace_sort(&sort, input, builtin_qsort, builtin_qsort_r) == wanted || known_reach);
        assert(memcmp(expected, sort.base, bytes) == 0);

        uint8_t key = next_random();
        calls_left = trace = 0;
        void *found = bsearch(&key, sort.base, sort.count, sort.size, known_compare);
        wanted = trace;
        trace = 0;
        assert(builtin_bsearch(&key, sort.base, sort.count, sort.size, known_compare) == found);
        assert(trace == wanted);
    }
}

static char *random_string(char *end)
{
    *--end = 0;
    for (size_t length = next_random() % (next_random() % 4 ? 4 : 40); length; length--)
        *--end = "ab\x80\xff"[next_random() % 4];
    return end;
}

static void test_strings(char *end, char *other_end)
{
    for (int round = 0; round < 50000; round++) {
        char *one = random_string(end), *other = random_string(other_end);
        known_stable_side = next_random() % 2;
        size_t most = next_random() % (round % 4 ? 6 : 40);
        if (round % 8 == 0) // a long common start
            other = strcpy(other_end - strlen(one) - 1, one),
            other[strlen(one) * 3 / 4] &= next_random() % 2 ? 0xff : 'c';
        int byte = "ab\x80\xff!"[next_random() % 6] + 256 * (round % 2);
        assert(builtin_strlen(one) == strlen(one));
        assert(builtin_strcmp(one, other) == strcmp(one, other));
        assert(builtin_any_strcmp(one, other) == strcmp(one, other) && builtin_any_strcmp(one, one) == 0);
        assert(builtin_any_strcspn(one, other) == strcspn(one, other));
        assert(builtin_strncmp(one, other, most) == strncmp(one, other, most));
        assert(builtin_strchr(one, byte) == strchr(one, byte));
        assert(builtin_strspn(one, other) == strspn(one, other));
        assert(builtin_strcspn(one, other) == strcspn(one, other));
    }
    // A search may stop at its match, just before a page that cannot be read.
    for (size_t length = 1; length < 40; length++) {
        char *text = memset(end - length, 'a', length);
        end[-1] = '\n';
        assert(builtin_strchr(text, '\n') == end - 1 && builtin_any_strcspn(text, "\n") == length - 1);
        assert(builtin_strspn(text, "a") == length - 1 && builtin_strcspn(text, "\n") == length - 1);
    }
}

#define SAME_BITS(name, value)                                                        \
    assert(!builtin_##name || !memcmp((__typeof__(name(0))[]){builtin_##name(value)}, \
                                      (__typeof__(name(0))[]){name(value)}, sizeof name(0)))

static void test_remainder(double dividend, double divisor)
{
    double results[2];
    int effects[2];
    for (int side = 0; side < 2; side++) {
        errno = feclearexcept(FE_ALL_EXCEPT);
        results[side] = (side ? builtin_fmod : fmod)(dividend, divisor);
        effects[side] = errno << 8 | fetestexcept(FE_ALL_EXCEPT);
    }
    assert(!memcmp(&results[0], &results[1], sizeof *results) && effects[0] == effects[1]);
}

static void test_value(double wide, float narrow)
{
    errno = 0;
    SAME_BITS(lrint, wide);
    SAME_BITS(lround, wide);
    SAME_BITS(round, wide);
    SAME_BITS(lrintf, narrow);
    SAME_BITS(lroundf, narrow);
    SAME_BITS(roundf, narrow);
    assert(errno == 0);
}

static void test_rounding(int mode)
{
    static const double edges[] = {0,      0.5,    1,      1.5,    2.5,    0x1p22,   0x1p23,
                                   0x1p31, 0x1p51, 0x1p52, 0x1p63, 0x1p64, INFINITY, NAN};
    fesetround(mode);
    for (size_t i = 0; i < 2 * sizeof edges / sizeof *edges; i++) {
        double edge = i % 2 ? -edges[i / 2] : edges[i / 2];
        double wide[] = {edge, nextafter(edge, INFINITY), nextafter(edge, -INFINITY)};
        float narrow[] = {edge, nextafterf(edge, INFINITY), nextafterf(edge, -INFINITY)};
        for (int near = 0; near < 3; near++)
            test_value(wide[near], narrow[near]);
        for (size_t other = 0; other < 3 * sizeof edges / sizeof *edges; other++)
            test_remainder(wide[other % 3], edges[other / 3]);
    }
    for (int round = 0; round < 50000; round++) {
        union {
            uint64_t bits;
            double wide;
            float narrow;
        } any = {next_random()};
        double quarters = (double)((int64_t)any.bits >> round % 64) / 4;
        test_value(any.wide, any.narrow);
        test_value(quarters, (float)quarters);
        test_remainder(quarters, (double)(next_random() >> (11 + round % 53)));
    }
}

int main(void)
{
    char *end = fenced_end();
    test_sorting(end);
    test_strings(end, fenced_end());
    for (int i = 0; i < 4; i++)
        test_rounding((int[]){FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST}[i]);
}
