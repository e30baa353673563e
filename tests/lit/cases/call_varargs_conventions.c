// Hot functions are variadic or use another calling convention. A careless guard clobbers
// %al, tests the System V register for an ms_abi argument or destroys a preserved register.
// expect: refused UNSUPPORTED hot_variadic
// expect: refused UNSUPPORTED hot_microsoft
// expect: refused UNSUPPORTED hot_preserving
#include "case.h"
#include <stdarg.h>

HOT u64 hot_variadic(u64 x, unsigned rounds, ...)
{
    va_list arguments;
    va_start(arguments, rounds);
    for (unsigned i = 0; i < rounds; i++) {
        x += va_arg(arguments, long);
        x ^= (long)va_arg(arguments, double);
    }
    va_end(arguments);
    return mix(x, rounds);
}

HOT __attribute__((ms_abi)) u64 hot_microsoft(u64 x, unsigned rounds, double extra)
{
    return mix(x, rounds) + (long)extra;
}

HOT __attribute__((preserve_all)) u64 hot_preserving(u64 x, unsigned rounds)
{
    return mix(x, rounds) + 1;
}

static u64 run(u64 x, long count, unsigned rounds)
{
    REPEAT (count) {
        x = hot_variadic(x, rounds, i, i * 0.5, 2L, 2.5, i + 3, 3.5, 4L, i * 4.5, 5L, 5.5);
        x = hot_microsoft(x, rounds, i * 1.5);
        u64 a = OPAQUE(x + 1), b = OPAQUE(x + 2), c = OPAQUE(x + 3), d = OPAQUE(x + 4);
        x = (((hot_preserving(x, rounds) ^ a) + b) ^ c) + d;
    }
    return x;
}

int main(void)
{
    show("warm", run(1, WARM / 4, ROUNDS));
    show("tail", run(1, TAIL / 4, ROUNDS + 1));
    return 0;
}
