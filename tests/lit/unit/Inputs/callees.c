#include "../../cases/case.h"

#include <math.h>
#include <setjmp.h>
#include <string.h>

u64 hot_double(u64 x)
{
    return x * 2 + 1;
}

u64 hot_fold(u64 x)
{
    return x ^ x >> 9;
}

u64 hot_late(u64 x)
{
    return ~x;
}

// The exact values count, not only their signs.
u64 hot_compare(const char *left, const char *right, size_t length)
{
    return (u64)strcmp(left, right) * 1000 + (memcmp(left, right, length) < 0) + strcspn(left, right);
}

u64 hot_divide(u64 x, u64 divisor, double modulus)
{
    return x / divisor + (u64)(long)(8 * fmod((double)(x & 0xffff), modulus));
}

NOINLINE u64 hot_walk(u64 x, long depth)
{
    return !depth               ? x
           : x & 1 && depth < 8 ? hot_walk(x / 3, depth - 1) ^ hot_walk(x + 1, depth - 1) * 3
                                : hot_walk(x * 5 + 1, depth - 1) * 7 ^ x;
}

// The buffer is not on the stack, so a rehearsal sees it.
static jmp_buf escape;

static NOINLINE void leave_if(int leaves)
{
    if (leaves)
        longjmp(escape, 1);
}

u64 hot_try(u64 x, u64 rare)
{
    if (setjmp(escape))
        return 5;
    leave_if(x == rare);
    return hot_fold(x);
}
