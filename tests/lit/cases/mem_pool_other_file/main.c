// A pool in another file promises fresh memory (`malloc`), and keeps its list inside the blocks, which their users
// fill with doubles or longs. Neither that promise nor the types may reorder a user's accesses with the pool's own.
// expect: specialized
// expect in unit: specialized
#include "../late.h"

__attribute__((malloc)) void *pool_take(void);
void pool_give(void *block);

HOT u64 hot_recycle(unsigned rounds, long ticket)
{
    u64 x = churn(1, rounds);
    REPEAT (ticket < 0 ? 9 : 1) {
        double *weight = pool_take();
        long *count = pool_take();
        *weight = x % 1000, *count = i;
        for (unsigned k = 0; k < x % 3; k++)
            *weight += 0.5, *count += k;
        x = mix(x + (long)*weight + *count, rounds);
        pool_give(weight);
        if (ticket < 0) {
            long *again = pool_take();
            *again = 5;
            pool_give(count);
            x += *again;
            count = again;
        }
        pool_give(count);
    }
    return x;
}

static u64 step(long ticket)
{
    return hot_recycle(ROUNDS, ticket);
}

int main(void)
{
    early_then_late(step);
    show("again", step(-1));
}
