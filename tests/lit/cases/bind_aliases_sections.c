// Hot code names an alias, a missing weak function and the linker's section bounds. A careless
// clone gives the alias storage of its own, fails on the null symbol or finds another section.
// expect: specialized
#include "case.h"

u64 counter;
extern u64 same_counter __attribute__((alias("counter")));
extern u64 missing(u64) __attribute__((weak));

__attribute__((used, section("entries"))) static const u64 first = 3, second = 5;
extern const u64 __start_entries[], __stop_entries[];

static HOT u64 hot_names(u64 x, unsigned rounds)
{
    counter += x;
    x = mix(x, rounds) + same_counter;
    for (const u64 *entry = __start_entries; entry < __stop_entries; entry++)
        x += *entry;
    return missing ? missing(x) : x;
}

int main(void)
{
    u64 x = 1;
    REPEAT (WARM)
        x = hot_names(x, ROUNDS);
    show("x", x + counter);
}
