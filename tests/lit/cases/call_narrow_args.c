// Stable arguments are narrower than their registers, whose upper bits vary, and later change sign.
// A careless guard compares the whole register, or extends the constant the wrong way.
// expect: specialized
#include "case.h"

static HOT u64 hot_narrow(u64 x, unsigned rounds, signed char shift, unsigned short size, _Bool flip)
{
    x = mix(x, rounds) + (unsigned)x % size;
    return (flip ? ~x : x) + (shift < 0 ? x >> -shift : x << (shift & 63));
}

int main(void)
{
    u64 (*wide)(u64, u64, long, u64, u64) = OPAQUE((void *)hot_narrow), x = 1;
    REPEAT (WARM)
        x = wide(x, x << 32 | 4, -3, 0x8001, 1);
    REPEAT (TAIL)
        x = wide(x, x << 32 | 4, i % 2 ? -3 : 125, i % 3 ? 0x8001 : 1, i % 5 != 0);
    show("x", x);
}
