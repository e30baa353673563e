// Where fast-math may have changed a function's result, only the loops that it cannot have touched get clones.
// RUN: %cc %packed -ffast-math %s -o %t
// RUN: %kept --function locate --state specialized --guard '== 37' \
// RUN:     --function locate --reason FAST_MATH --clones 0 -- %t exact
// RUN: %kept --function scale --reason FAST_MATH --no-clones --report %t.json -- %t shared
// RUN: grep -q '"loop": 1' %t.json
// RUN: %same --options=trial=false,fast-math=true --function locate --state specialized -- %t exact
#include <stdio.h>
#include <string.h>

enum { COUNT = 3000, PROBES = 64, ROUNDS = 60000 };
static unsigned places[COUNT], cells[COUNT];
static float charges[COUNT], scaled[COUNT];
static volatile unsigned late_width = 37;

static __attribute__((noinline)) float locate(int count, unsigned width)
{
    for (int i = 0; i < count; i++)
        cells[i] = places[i] / width % 100 + places[i] % width;
    float moment = 0;
    for (int i = 0; i < PROBES; i++)
        moment += charges[i] * cells[i];
    return moment;
}

// The loop has one product, but the compiler may regroup it with the one before the loop.
static void scale(float first, float second, unsigned width)
{
    float factor = first * second;
    for (int i = 0; i < COUNT; i++)
        scaled[i] = charges[places[i] % width] * factor;
}

static void (*volatile const scaler)(float, float, unsigned) = scale;

int main(int argc, char **argv)
{
    unsigned hash = 0;
    for (int i = 0; i < COUNT; i++)
        places[i] = i * 2654435761U, charges[i] = i % 3;
    for (int round = 0; argc > 1 && round < ROUNDS; round++) {
        // Late calls have other lengths, down to none, and another divisor.
        int count = round < ROUNDS - 2000 ? COUNT : round % 70;
        if (strcmp(argv[1], "exact") == 0)
            hash = hash * 31 + (unsigned)locate(count, late_width + (round > ROUNDS - 1000));
        else
            scaler(round, 0.1F, late_width);
        places[round % COUNT] += hash + cells[COUNT - 1] + (unsigned)scaled[round % COUNT];
    }
    printf("%u %u\n", hash, places[7]);
}
