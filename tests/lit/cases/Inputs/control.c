// Runs beside a case in which autojit stands down, to show that it would otherwise have been at work.
#include "../late.h"

static u64 step(long ticket)
{
    return work(1, 1000);
}

int main(void)
{
    early_then_late(step);
}
