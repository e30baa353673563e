// A marked function keeps its cached cases when a later run brings new ones.
// RUN: source %S/Inputs/setup.sh %t
// RUN: %cc %stock -I%root/include %s -o app
// RUN: %same --function hot_sum --guard '== 8' --guard '== 16' -- ./app 8 16
// RUN: %same --report r.json -- ./app 8 32
// RUN: jq -e '[.functions[].clones[] | select(.cached | not) | .guards] == [["arg2 == 32"]]' r.json
// RUN: %same --report r.json -- ./app 8 16 32
// RUN: expect 'cached cached cached'
#include <autojit.h>
#include <stdio.h>
#include <stdlib.h>

AUTOJIT_NOINLINE unsigned long hot_sum(unsigned seed, unsigned divisor)
{
    unsigned long sum = 0;
    for (unsigned i = 0; i < 2000; i++)
        sum += (seed + i * 2654435761u) / divisor % divisor;
    return sum;
}
AUTOJIT_SPECIALIZE(hot_sum, 2);

int main(int argc, char **argv)
{
    unsigned long sum = 0;
    for (int round = 0; round < 2; round++) {
        for (int i = 1; i < argc; i++)
            sum += hot_sum(sum, atoi(argv[i]));
        autojit_wait();
    }
    printf("%lx\n", sum);
}
