// No operand is a NaN. A rare path passes literal zeros to a helper. The processor makes 0/0 a negative NaN,
// while a clone that has inlined the helper folds it to a positive one. printf shows the sign.
// expect: specialized
#include "case.h"

NOINLINE double share(double part, double rest)
{
    return part / (part + rest);
}

HOT double hot_rate(u64 *state, unsigned rounds, const double *counts, long ticket)
{
    *state = mix(*state, rounds);
    if (ticket < 0) {
        *state += 1;
        return 100 * share(0, 0);
    }
    return share(counts[0], counts[1]);
}

int main(void)
{
    double counts[] = {1, 3}, sum = 0;
    u64 state = 1;
    REPEAT (WARM)
        sum += hot_rate(&state, ROUNDS, OPAQUE(&counts[0]), i);
    printf("%f, with no data %f\n", sum, hot_rate(&state, ROUNDS, counts, OPAQUE(-1)));
    return 0;
}
