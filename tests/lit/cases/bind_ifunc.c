// A hot function calls indirect functions, its own and libc's. A careless clone calls
// the resolver as if it were the function, or runs it again and gets another answer.
// expect: specialized
#include "case.h"
#include <string.h>

static int resolutions;

static u64 first_choice(u64 x)
{
    return x + 1;
}

static u64 later_choice(u64 x)
{
    return x + 2;
}

static u64 (*resolve_adjust(void))(u64)
{
    return resolutions++ ? later_choice : first_choice;
}

u64 adjust(u64 x) __attribute__((ifunc("resolve_adjust")));

HOT u64 hot_indirect(u64 x, unsigned rounds, const char *text)
{
    return mix(adjust(x), rounds) + strlen(text);
}

int main(void)
{
    u64 x = 1;
    REPEAT (WARM + TAIL)
        x = hot_indirect(x, ROUNDS, &"of varying length"[i % 16]);
    show("hash", x);
    printf("resolutions %d\n", OPAQUE(resolutions));
    return 0;
}
