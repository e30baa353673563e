// A rare path refills a table with a * b + c. Clang unrolls that loop after the plugin has taken its IR, and folds each
// entry with one rounding. A clone, which rounds twice, must still give the same table.
// expect: specialized
#include "case.h"

enum { N = 32 };
static double table[N];

HOT u64 hot_step(u64 x, unsigned rounds, long ticket)
{
    if (ticket < 0)
        for (int i = 0; i < N; i++)
            table[i] = i * 0.1 + 0.7;
    return mix(x, rounds);
}

int main(void)
{
    u64 x = 1;
    REPEAT (WARM)
        x = hot_step(x, ROUNDS, OPAQUE(i));
    show("warm", hot_step(x, ROUNDS, OPAQUE(-1)));
    REPEAT (N)
        printf("%.17g\n", table[i]);
    return 0;
}
