// The linker sends calls elsewhere than their names say: --wrap, --defsym, and a strong symbol over a weak one.
// The rare path is one that no rehearsal takes.
// expect: refused UNBOUND
#include "../case.h"

u64 adjust(u64), __real_adjust(u64), renamed(u64);

u64 __wrap_adjust(u64 x)
{
    return __real_adjust(x) * 3;
}

int __wrap_rand(void)
{
    return 11;
}

__attribute__((weak)) u64 weight(u64 x)
{
    return x;
}

static HOT u64 hot_renamed(u64 x, unsigned rounds, long rare)
{
    x = mix(x, rounds);
    return rare % WARM == WARM - 1 ? adjust(x) + rand() + weight(x) + renamed(x) : x;
}

int main(void)
{
    u64 x = 1;
    REPEAT (WARM)
        x = hot_renamed(x, ROUNDS, i);
    show("x", x);
}
