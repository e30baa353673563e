// The program forbids memory from becoming executable, then runs patched and new hot code.
// A careless patcher makes a text page writable and cannot make it executable again.
// expect: specialized
#include "case.h"
#include <sys/prctl.h>

#ifndef PR_SET_MDWE
#define PR_SET_MDWE 65
#define PR_MDWE_REFUSE_EXEC_GAIN 1UL
#endif

HOT u64 hot_afterwards(u64 x, unsigned rounds)
{
    return mix(x, rounds) + 1;
}

int main(void)
{
    u64 x = work(1, WARM);
    show("before", x);

    // Kernels before 6.3 refuse this; the output is the same either way.
    prctl(PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN, 0UL, 0UL, 0UL);

    REPEAT (TAIL)
        x = hot_mix(x, ROUNDS + 1); // Invites removal of an existing patch.
    REPEAT (WARM * 2 / 3)
        x = hot_afterwards(x, ROUNDS); // Invites a new one.
    show("after", x);
    return 0;
}
