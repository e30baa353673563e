// A check in another file does not return when it fails. Only behind it may the function divide, or pass a pointer to
// a callee that is promised four readable elements. That promise and the division hold no earlier than the check.
// expect: specialized
// expect in unit: specialized
#include "../late.h"

#include <setjmp.h>

extern jmp_buf recovery;
void require(int holds);
unsigned first_of_four(const unsigned values[static 4]);

HOT u64 hot_checked(const unsigned *rounds, long ticket, long *progress)
{
    u64 x = 1;
    REPEAT (50) {
        ++*progress;
        require(ticket >= 0);
        x = mix(x, first_of_four(rounds)) + (1000 / (ticket + 1) > 1000);
    }
    return x;
}

static u64 step(long ticket)
{
    static unsigned rounds[4] = {4};
    static long progress;
    progress = 0;
    if (setjmp(recovery))
        return progress;
    return hot_checked(OPAQUE(ticket < 0 ? (unsigned *)16 : &rounds[0]), ticket, OPAQUE(&progress));
}

int main(void)
{
    early_then_late(step);
}
