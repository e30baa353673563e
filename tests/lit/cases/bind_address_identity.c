// Addresses of functions, constants and literals are the same inside a clone as outside.
// A careless clone yields its own address, a call stub or a private copy of the data.
// expect: specialized
#include "case.h"

typedef void (*function)(void);
struct addresses {
    function self, local, library;
    const int *table;
};

static const int table[] = {2, 3, 5, 7};

static void local(void)
{
    puts("local");
}

HOT u64 hot_addresses(u64 x, unsigned rounds, struct addresses *out)
{
    *out = (struct addresses){(function)hot_addresses, local, (function)puts, table};
    return mix(x, rounds) + table[x % 4];
}

HOT u64 hot_literal(u64 x, unsigned rounds, const char **out)
{
    *out = "sentinel";
    return mix(x, rounds);
}

int main(void)
{
    const char *first, *latest;
    long wrong_function = 0, wrong_data = 0;
    u64 x = hot_literal(1, ROUNDS, &first);
    REPEAT ((WARM + TAIL) / 2) {
        struct addresses seen;
        x = hot_literal(hot_addresses(x, ROUNDS, &seen), ROUNDS, &latest);
        wrong_function +=
            seen.self != (function)hot_addresses || seen.local != local || seen.library != (function)puts;
        wrong_data += seen.table != table || latest != first;
    }
    show("hash", x);
    printf("wrong function addresses %ld, wrong data addresses %ld\n", wrong_function, wrong_data);
    return 0;
}
