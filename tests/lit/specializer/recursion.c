// A recursive function's frame must not take in a callee's buffer or a heap block: the depth multiplies it.
// RUN: %cc %stock -g %s -o %t && ulimit -s 8192 && %kept -- %t
#include "Inputs/drive.h"

NOINLINE u64 buffered(u64 x, u64 divisor)
{
    volatile char buffer[8192];
    buffer[x % sizeof buffer] = 1;
    return stir(x, divisor);
}

HOT u64 hot_calling(u64 depth, u64 divisor)
{
    u64 x = depth;
    REPEAT (100)
        x = buffered(x, divisor) % divisor + i;
    return depth ? stir(hot_calling(depth - 1, divisor), x + 1) : x;
}

HOT u64 hot_allocating(u64 depth, u64 size)
{
    u64 *block = malloc(size * sizeof *block), x = depth;
    for (u64 i = 0; i < size; i++)
        block[i] = i;
    REPEAT (100)
        x = stir(x, size) + block[x % size]++;
    free(block);
    return depth ? stir(hot_allocating(depth - 1, size), x | 1) : x;
}

int main(void)
{
    UNTIL_GUARD("hot_calling", "divisor == 7", hot_calling(OPAQUE(20), OPAQUE(7)));
    show("deep", hot_calling(OPAQUE(30000), OPAQUE(7)));
    UNTIL_GUARD("hot_allocating", "size == 60", hot_allocating(OPAQUE(20), OPAQUE(60)));
    show("deep", hot_allocating(OPAQUE(30000), OPAQUE(60)));
}
