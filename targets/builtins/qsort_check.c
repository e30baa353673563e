/* The builtin is also compiled into this process, with the names below bound to a recording comparator. */
#include "targets/builtins/qsort_check.h"

#include "targets/builtins/builtin.h"

enum { MOST_ELEMENTS = 300, LARGEST_ELEMENT = 40, STACK_BYTES = 1024 };

const size_t known_reach = 0, known_stack_bytes = STACK_BYTES;

static _Alignas(16) unsigned char elements[MOST_ELEMENTS * LARGEST_ELEMENT];
static uint64_t trace;

static void record(uint64_t value)
{
    trace = (trace ^ trace >> 32 ^ value) * HASH_MULTIPLIER;
}

int known_compare(const void *left, const void *right)
{
    const unsigned char *a = left, *b = right;
    record((uintptr_t)a);
    record((uintptr_t)b);
    record(*a << 8 | *b);
    return *a / 8 - *b / 8; /* with many ties */
}

int known_compare_r(const void *left, const void *right, void *argument)
{
    (void)argument;
    return known_compare(left, right);
}

static uint64_t trace_of(void (*sort)(void *, size_t, size_t, __compar_fn_t), size_t count, size_t size)
{
    for (size_t i = 0; i < count * size; i++)
        elements[i] = (i * i + count) * HASH_MULTIPLIER >> 56;
    trace = 0;
    sort(elements, count, size, known_compare);
    for (size_t i = 0; i < count * size; i++)
        record(elements[i]);
    return trace;
}

/* The library has a path for each of these widths, and could have others for few elements. */
bool qsort_matches_builtin(void)
{
    static const size_t sizes[] = {4, 8, 12, 32, 33}, counts[] = {2, 3, 7, 33, MOST_ELEMENTS};
    for (const size_t *size = sizes; size < sizes + COUNT_OF(sizes); size++)
        for (const size_t *count = counts; count < counts + COUNT_OF(counts); count++)
            if (trace_of(qsort, *count, *size) != trace_of(builtin_qsort, *count, *size))
                return false;
    return true;
}

/* malloc gives the block that was freed last, unless the sort holds it. */
static uintptr_t next_block(void)
{
    void *volatile block = malloc(STACK_BYTES);
    uintptr_t address = (uintptr_t)block;
    free(block);
    return address; // NOLINT(clang-analyzer-unix.Malloc): it is only compared
}

static int note_next_block(const void *left, const void *right)
{
    (void)left, (void)right;
    trace = next_block();
    return 0;
}

size_t qsort_stack_bytes(void)
{
    uintptr_t before = next_block();
    qsort(elements, STACK_BYTES / 32, 32, note_next_block);
    return trace == before ? STACK_BYTES : STACK_BYTES - 1;
}
