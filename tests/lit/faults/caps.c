// A compile that runs past a cap is given up, with the reason.
// RUN: %cc %stock %s -o %t && printf '[functions]\nhot = hot_*\n' > %t.ini && export AUTOJIT_CONFIG=%t.ini
// DEFINE: %{capped} = UNTIL='raise max-' %same --function 'hot_*' --state declined --options
// RUN: %{capped} max-instructions=1000000,max-compile-seconds=1 --reason OUT_OF_TIME -- %t
// RUN: %{capped} max-instructions=1000000,max-memory-mb=64 --reason OUT_OF_MEMORY -- %t
#include "../cases/repeat.h"

#define TIMES_4(step) step step step step
#define TIMES_256(step) TIMES_4(TIMES_4(TIMES_4(TIMES_4(step))))

static HOT u64 hot_huge(u64 x, unsigned rounds)
{
    TIMES_4(TIMES_256(x = mix(x, rounds);))
    return x;
}

static u64 one_round(void)
{
    u64 x = 1;
    REPEAT (10)
        x = hot_huge(x, OPAQUE(15u));
    usleep(1000);
    return x;
}

int main(void)
{
    repeat(one_round);
}
