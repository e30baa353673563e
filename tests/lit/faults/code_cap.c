// Once generated code has reached its cap, further functions are declined and the earlier clones stay.
// RUN: %cc %stock %s -o %t && printf '[functions]\nhot = hot_*\n' > %t.ini && export AUTOJIT_CONFIG=%t.ini
// RUN: UNTIL='size cap' %same --options only-listed=true,trial=false,tune=false,max-code-mb=1 \
// RUN:     --function 'hot_*' --reason CODE_LIMIT --function 'hot_*' --state specialized -- %t
#include "../cases/repeat.h"

#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define FORTY(X, n) EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) EIGHT(X, n##4)
#define DEFINE(n)                                  \
    static HOT u64 hot_##n(u64 x, unsigned rounds) \
    {                                              \
        return x * n % rounds + x * 3;             \
    }
#define CALL(n) x = hot_##n(x, ROUNDS);

FORTY(DEFINE, 1)
FORTY(DEFINE, 2)

static u64 one_round(void)
{
    u64 x = 1;
    REPEAT (100) {
        FORTY(CALL, 1)
        FORTY(CALL, 2)
    }
    usleep(500);
    return x;
}

int main(void)
{
    repeat(one_round);
}
