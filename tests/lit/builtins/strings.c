// Calls on a stable short string become tests against its bytes; comparisons keep glibc's exact value.
// RUN: %cc %stock %s -o %t
// RUN: %same --specialized hot_equal --inlined strcmp --guard '100, 0}' -- %t e
// RUN: %same --specialized hot_prefixed --inlined strncmp --inlined strlen -- %t p
// RUN: %same --specialized hot_among --inlined strchr --guard '100, 0}' -- %t a
// RUN: %same --specialized hot_spans --inlined strspn --inlined strcspn --guard '100, 0}' -- %t s
// RUN: %same --specialized hot_lengths --not-inlined strlen -- %t l
// RUN: rm -rf %t.dump
// RUN: %same --options dump=%t.dump --specialized hot_orders --guard '== 3' -- %t o
// RUN: %same --options dump=%t.dump --specialized hot_lower --guard '== 3' -- %t c
// RUN: grep -q 'call.*memcmp' %t.dump/hot_orders.*.s
// RUN: not grep -q 'call.*memcmp' %t.dump/hot_lower.*.s
// RUN: %cc -O2 -shared -fPIC %S/Inputs/interposer.c -o %t.so
// RUN: %cc %stock %s %t.so -o %t.interposed
// RUN: %same --specialized hot_spans --not-inlined strspn -- %t.interposed s
#include "../cases/repeat.h"

enum { COUNT = 4096 };
static char text[COUNT + 16];

#define OVER_TEXT(name, term)                                    \
    HOT u64 name(const char *all, const char *word, size_t size) \
    {                                                            \
        u64 sum = 0;                                             \
        for (const char *at = all; at < all + COUNT; at++)       \
            sum += (term);                                       \
        return sum;                                              \
    }
OVER_TEXT(hot_equal, strcmp(at, word))
OVER_TEXT(hot_prefixed, strncmp(at, word, strlen(word)) == 0)
OVER_TEXT(hot_among, strchr(word, *at) != NULL)
OVER_TEXT(hot_spans, strspn(at, word) + strcspn(at, word))
OVER_TEXT(hot_lengths, strlen(at))
OVER_TEXT(hot_orders, memcmp(at, word, size))
OVER_TEXT(hot_lower, memcmp(at, word, size) < 0)

static __typeof__(hot_equal) *function;
static char word[16] = "bad";

static u64 scan(void)
{
    u64 hash = 0;
    REPEAT (100)
        hash = hash * 31 + function(text + i % 8, word, OPAQUE(3));
    return hash;
}

int main(int argc, char **argv)
{
    __typeof__(function) functions[] = {['e'] = hot_equal, ['p'] = hot_prefixed, ['a'] = hot_among,
                                        ['s'] = hot_spans, ['l'] = hot_lengths,  ['o'] = hot_orders,
                                        ['c'] = hot_lower};
    function = functions[(int)*argv[1]];
    u64 seed = 1;
    REPEAT (COUNT)
        text[i] = "abcdefghijklm\xe9\0"[next_random(&seed) % 16];
    repeat(scan);
    strcpy(word, "badge");
    show("longer", scan());
    strcpy(word, "b");
    show("shorter", scan());
}
