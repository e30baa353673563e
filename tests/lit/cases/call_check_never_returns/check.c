#include <setjmp.h>

jmp_buf recovery;

void require(int holds)
{
    if (!holds)
        longjmp(recovery, 1);
}

unsigned first_of_four(const unsigned values[static 4])
{
    return values[0];
}
