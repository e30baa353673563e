// The program was linked against adjust@V1 and runs with a library whose default is adjust@@V2.
// The IR names no version, so a clone bound by plain name lookup calls the wrong function.
// expect: specialized
#include "../case.h"

u64 adjust(u64 x);

HOT u64 hot_versioned(u64 x, unsigned rounds)
{
    return mix(adjust(x), rounds);
}

int main(void)
{
    u64 x = 1;
    CHECK(adjust(0) == 1);
    REPEAT (WARM + TAIL)
        x = hot_versioned(x, ROUNDS);
    show("hash", x);
    return 0;
}
