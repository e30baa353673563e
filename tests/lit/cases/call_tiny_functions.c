// Hot functions are shorter than a five-byte jump, and -Os packs them with no padding.
// A careless patch overwrites the start of the next function.
// flags: -Os
// expect in stock: refused NO_SITE
// expect in plugin: specialized
#include "case.h"

HOT unsigned hot_add(unsigned x, unsigned step)
{
    return x + step;
}

NOINLINE unsigned after_add(unsigned x)
{
    return ~x;
}

HOT unsigned hot_apply(unsigned x, unsigned (*function)(unsigned))
{
    return function(x);
}

NOINLINE unsigned after_apply(unsigned x)
{
    return -x;
}

HOT float hot_divide(float x, float divisor)
{
    return x / divisor;
}

NOINLINE unsigned after_divide(unsigned x)
{
    return x * 5;
}

int main(void)
{
    unsigned x = 1;
    REPEAT (WARM * 4)
        x = hot_apply(hot_add(x, ROUNDS), OPAQUE(after_divide)) + (int)hot_divide(i, ROUNDS);
    show("warm", x);
    REPEAT (TAIL * 4)
        x = after_apply(after_add(hot_apply(hot_add(x, i), OPAQUE(after_apply)))) * 3;
    show("tail", x);
    return 0;
}
