// A benchmark's sizes come one after another, each with memory of its own and a wait: more rounds than a root
// has room for clones. Without any wait, the calls themselves bring the cases.
// RUN: %cc %stock -I%root/include %s -o %t
// RUN: %same --report %t.json --function stride_sum --guard 'arg2 == 18' -- %t
// RUN: %python %S/Inputs/live.py %t.json stride_sum | grep '1 live, .* 1 hits, 0 misses'
// RUN: %cc %stock -I%root/include -DNO_WAIT %s -o %t
// RUN: %same --function stride_sum --options tune=false --guard 'arg2 == 4' --guard 'arg2 == 8' -- %t
#include <autojit.h>
#include <stdio.h>
#include <stdlib.h>

AUTOJIT_NOINLINE unsigned stride_sum(const unsigned *values, unsigned modulus)
{
    unsigned total = 1;
    for (int i = 0; i < 16; i++)
        total = (total * 77 + values[i]) % modulus + total;
    return total;
}
AUTOJIT_SPECIALIZE(stride_sum, 2);

int main(void)
{
#ifdef NO_WAIT
    unsigned values[16] = {0};
    for (unsigned i = 0; i < 30000000; i++)
        values[i % 16] = stride_sum(values, i < 10000000 ? 4 : 8);
    printf("%u\n", values[0]);
#else
    for (unsigned modulus = 1; modulus <= 18; modulus++) {
        unsigned *values = calloc((size_t)(64 - modulus) << 20, 1);
        values[1] = stride_sum(values, modulus);
        autojit_wait();
        printf("%u\n", stride_sum(values, modulus));
        free(values);
    }
#endif
}
