// A few calls and a wait give each set of values its case, in one clone; sets that come later join them.
// RUN: %cc %stock -I%root/include %s -o %t
// RUN: %same --report %t.json --function step --state specialized -- %t
// RUN: %python %S/Inputs/live.py %t.json step | FileCheck %s
// RUN: %cc %packed -I%root/include -ffunction-sections -fdata-sections -Wl,--gc-sections -s %s -o %t
// RUN: %same --report %t.json --function step --state specialized -- %t
// RUN: %python %S/Inputs/live.py %t.json step | FileCheck %s
// CHECK: 1 live, 64 cases, 64000 hits, 0 misses
#include <autojit.h>
#include <stdio.h>

static AUTOJIT_NOINLINE unsigned long step(unsigned long x, unsigned shift, unsigned modulus)
{
    return x * 31 + (x >> shift) % modulus;
}
AUTOJIT_SPECIALIZE(step, 2, 3);

static AUTOJIT_NOINLINE unsigned long run(unsigned long x, unsigned first, unsigned last, unsigned repeats)
{
    for (unsigned set = first; set < last; set++)
        for (unsigned i = 0; i < repeats; i++)
            x = step(x, 1 + set / 8, 3 + set % 8);
    return x;
}

int main(void)
{
    unsigned long x = run(1, 0, 5, 1);
    autojit_wait();
    x = run(x, 5, 64, 200);
    autojit_wait();
    printf("%lx\n", run(x, 0, 64, 1000));
}
