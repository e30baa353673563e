// A function that is marked never is not inlined into a clone. A wrong argument in a mark is reported,
// and a mark from a later version of the header is ignored.
// RUN: %cc %stock -I%root/include %s -o %t
// RUN: %same --report %t.json --function outer --inlined open_part --not-inlined secret_part -- %t
// RUN: %python %S/Inputs/live.py %t.json outer | FileCheck %s
// CHECK: '9' is none of the integer arguments
// RUN: not %autojit inspect %t | grep 'a mark that is corrupt, or too new'
#include <autojit.h>
#include <stdio.h>

static AUTOJIT_NOINLINE unsigned long secret_part(unsigned long x, unsigned modulus)
{
    return x * 5 + x % modulus;
}
AUTOJIT_NEVER(secret_part);

AUTOJIT_NOINLINE unsigned long open_part(unsigned long x, unsigned modulus)
{
    return x * 7 + x % modulus;
}

AUTOJIT_NOINLINE unsigned long outer(unsigned long x, unsigned modulus)
{
    return secret_part(x, modulus) ^ open_part(x, modulus);
}
AUTOJIT_SPECIALIZE(outer, 9);

#undef AUTOJIT_MARK_VERSION
#define AUTOJIT_MARK_VERSION 2
AUTOJIT_NEVER(open_part);

int main(int argc, char **argv)
{
    printf("%lx\n", outer(99, argc + 6));
    autojit_wait();
    printf("%lx\n", outer(98, argc + 6));
}
