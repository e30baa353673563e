// qsort, qsort_r and bsearch are inlined with their comparators, and only if they are the C library's own.
// RUN: %cc %stock %s -o %t
// RUN: %same --specialized hot_records --inlined qsort --inlined by_key -- %t records
// RUN: %same --options level=baseline --specialized hot_records --inlined qsort -- %t records
// RUN: %same --specialized hot_any --inlined qsort --inlined cyclic --guard '== 12' -- %t cyclic
// RUN: %same --specialized hot_any --inlined qsort --inlined by_key --guard '== 48' -- %t wide
// RUN: %same --specialized hot_any --inlined qsort --inlined by_place -- %t place
// RUN: %same --specialized hot_any --inlined qsort --inlined by_neighbour -- %t neighbour
// RUN: %same --specialized hot_any --inlined qsort --inlined counting -- %t counting
// RUN: %same --specialized hot_any --inlined by_key --inlined cyclic -- %t both
// RUN: %same --specialized hot_names --inlined qsort_r --inlined by_name -- %t names
// RUN: %same --options builtins=false --specialized hot_records --not-inlined qsort -- %t records
// RUN: %cc %stock -D__NO_INLINE__ %s -o %t.search
// RUN: %same --specialized hot_find_all --inlined bsearch --inlined by_key -- %t.search search
// RUN: %cc -O2 -shared -fPIC %S/Inputs/interposer.c -o %t.so
// RUN: %cc %stock %s %t.so -o %t.interposed
// RUN: %same --specialized hot_records --not-inlined qsort -- %t.interposed records
#include "../cases/repeat.h"

enum { MOST = 600 };
static unsigned words[MOST * 12 + 12];
static u64 comparisons;

static int by_key(const void *a, const void *b)
{
    unsigned x = *(const unsigned *)a % 256, y = *(const unsigned *)b % 256;
    return (x > y) - (x < y);
}

static int cyclic(const void *a, const void *b)
{
    return (int)(*(const unsigned *)a - *(const unsigned *)b);
}

static int by_place(const void *a, const void *b)
{
    return by_key(a, b) + (int)(((const unsigned *)a - words) % 3) - 1;
}

static int by_neighbour(const void *a, const void *b)
{
    return by_key((const unsigned *)a + 2, (const unsigned *)b + 2);
}

static int counting(const void *a, const void *b)
{
    comparisons = comparisons * 31 + *(const unsigned *)a + ((const unsigned *)b - words);
    return by_key(a, b);
}

static int by_name(const void *a, const void *b, void *names)
{
    return strcmp((char *)names + *(const unsigned *)a % 256, (char *)names + *(const unsigned *)b % 256);
}

HOT void hot_records(size_t count)
{
    qsort(words, count, 8, by_key);
    words[0]++;
}

HOT void hot_any(size_t count, size_t size, int (*compare)(const void *, const void *))
{
    qsort(words, count, size, compare);
    words[0]++;
}

HOT void hot_names(size_t count, char *names)
{
    qsort_r(words, count, 4, by_name, names);
    words[0]++;
}

HOT void hot_find_all(size_t count)
{
    for (size_t i = 0; i < 2 * count; i++)
        comparisons += bsearch(&words[i], words, count, 8, by_key) != NULL;
}

static const char *mode;
#define IS(name) (strcmp(mode, name) == 0)

static u64 sort_many(void)
{
    char names[300] = "";
    u64 seed = 1;
    comparisons = 0;
    REPEAT (290)
        names[i] = "abcdefg"[next_random(&seed) % 8];
    for (int turn = 0; turn < 100; turn++) {
        size_t count = next_random(&seed) % MOST, used = count * (IS("wide") ? 12 : 3) + 3;
        REPEAT (used)
            words[i] = next_random(&seed);
        if (IS("records"))
            hot_records(count);
        else if (IS("names"))
            hot_names(count, names);
        else if (IS("search"))
            hot_find_all(count);
        else if (IS("cyclic") || IS("both"))
            hot_any(count, 12, IS("both") && turn % 2 ? by_key : cyclic);
        else if (IS("wide"))
            hot_any(count, 48, by_key);
        else
            hot_any(count, 8, IS("place") ? by_place : IS("neighbour") ? by_neighbour : counting);
        REPEAT (used)
            comparisons += words[i] * i;
    }
    return comparisons;
}

int main(int argc, char **argv)
{
    mode = argv[1];
    repeat(sort_many);
}
