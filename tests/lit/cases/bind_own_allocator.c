// The program brings its own malloc and strlen, and counts their calls. A careless clone inlines the
// C library's or drops an allocation, and a careless library allocates from the program's heap.
// flags: -fno-builtin
// expect: specialized
#include "case.h"

#include <string.h>

static _Alignas(16) char heap[1 << 20];
static size_t used;
static u64 allocations, releases, scans;

NOINLINE void *malloc(size_t size)
{
    allocations++;
    size = (size + 15) & -16;
    used = used + size > sizeof heap ? sizeof heap / 2 + size : used + size;
    return heap + used - size;
}

void *calloc(size_t count, size_t size)
{
    return memset(malloc(count * size), 0, count * size);
}

void *realloc(void *block, size_t size)
{
    return block ? memmove(malloc(size), block, size) : malloc(size);
}

NOINLINE void free(void *block)
{
    releases += block != NULL;
}

NOINLINE size_t strlen(const char *text)
{
    size_t length = 0;
    for (scans++; text[length]; length++)
        continue;
    return length;
}

static HOT u64 hot_temporary(u64 x, unsigned rounds, const char *name)
{
    u64 *temporary = malloc(rounds * sizeof *temporary);
    temporary[x % rounds] = mix(x, rounds) + strlen(name);
    x = temporary[x % rounds];
    free(temporary);
    return x;
}

int main(void)
{
    u64 x = 1;
    REPEAT (WARM / 2)
        x = hot_temporary(x, ROUNDS, OPAQUE((const char *)"abc"));
    printf("%lx %lu %lu %lu\n", x, allocations, releases, scans);
}
