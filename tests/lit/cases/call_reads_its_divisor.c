// Each call passes its divisor through a pipe, and one call reads back another value. A replay must not touch the
// real pipe, and a clone must not take the value from before read() for the value after it.
// expect: specialized
// expect in unit: specialized
#include "late.h"

static int ends[2];
static unsigned rounds = 4;

HOT u64 hot_relay(const unsigned *next)
{
    u64 x = 1;
    REPEAT (10)
        x = churn(x, rounds);
    CHECK(write(ends[1], next, sizeof *next) == sizeof *next);
    CHECK(read(ends[0], &rounds, sizeof rounds) == sizeof rounds);
    return churn(x, rounds);
}

static u64 step(long ticket)
{
    unsigned next = ticket < 0 ? 7 : 4;
    return hot_relay(&next);
}

int main(void)
{
    char left[64];
    CHECK(pipe(ends) == 0);
    early_then_late(step);
    close(ends[1]);
    printf("%zd bytes left\n", read(ends[0], left, sizeof left));
}
