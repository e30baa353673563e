#include "case.h"

int plain_main(void);

HOT u64 fat_mix(u64 x, unsigned rounds)
{
    return mix(x, rounds);
}

int main(void)
{
    u64 x = 1;
    REPEAT (TAIL)
        x = fat_mix(x, ROUNDS);
    show("fat", x);
    plain_main();
}
