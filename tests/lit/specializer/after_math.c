// A call of the math library writes only errno, so it does not keep a guard from the entry. A late call has errno
// itself for its divisor.
// RUN: %cc %packed -g %s -o %t -lm && %kept --report %t.json --function hot_waves --guard '== 7' -- %t
// RUN: jq -e '.functions[] | select(.name == "hot_waves") | .clones[0].misses == 1' %t.json
#include "Inputs/drive.h"

#include <errno.h>
#include <math.h>

HOT u64 hot_waves(const int *divisor, double start)
{
    u64 x = 1;
    REPEAT (300)
        x = stir(x + (exp(start + i) > 5), *divisor);
    return x;
}

int main(void)
{
    int divisor = OPAQUE(7);
    UNTIL_GUARD("hot_waves", "== 7", hot_waves(&divisor, -100));
    errno = 7;
    show("overflowing", hot_waves(&errno, 600));
    CHECK(errno == ERANGE);
}
