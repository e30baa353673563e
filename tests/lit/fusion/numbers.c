// A rule on plain numbers needs neither a release nor a digest.
// RUN: %cc %stock -I%root/include %s -o %t
// RUN: %same --report %t.json --options check-fusion=true --function spin --inlined turn -- %t
// RUN: %python %S/../header/Inputs/live.py %t.json spin | grep 'rotation gave the same results'
#include <autojit.h>
#include <stdio.h>

AUTOJIT_NOINLINE unsigned rotate(unsigned bits, unsigned char count)
{
    while (count--)
        bits = bits << 1 | bits >> 31;
    return bits;
}

struct turning {
    unsigned bits, count;
};
static void begin(struct turning *state, unsigned bits)
{
    *state = (struct turning){bits, 0};
}
static void turn(struct turning *state, unsigned char count)
{
    state->count += count;
}
static unsigned finish(struct turning *state)
{
    return __builtin_rotateleft32(state->bits, state->count);
}
AUTOJIT_FUSION(rotation, struct turning, begin, finish);
AUTOJIT_FUSION_STEP(rotation, rotate, turn);

AUTOJIT_NOINLINE unsigned spin(unsigned bits, const unsigned char *counts)
{
    return rotate(rotate(bits, counts[0]), counts[1]);
}
AUTOJIT_SPECIALIZE(spin);

int main(void)
{
    static unsigned char counts[] = {200, 131};
    for (unsigned i = 0; i < 100; i++) {
        printf("%x\n", spin(i * 2654435761U, counts));
        counts[i % 2] += 37;
        if (!i)
            autojit_wait();
    }
}
