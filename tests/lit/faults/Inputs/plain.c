// Runs the command in $FIRST, and then gets hot.
#include "../../cases/repeat.h"

static u64 one_round(void)
{
    return work(1, 100000);
}

int main(void)
{
    CHECK(!getenv("FIRST") || system(getenv("FIRST")) == 0);
    repeat(one_round);
}
