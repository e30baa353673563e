// Arguments overflow both register classes, and the stable one is on the stack. A careless
// guard reads the wrong slot, shifts the stack or clobbers an argument before falling back.
// expect: specialized
#include "case.h"

HOT u64 hot_integers(u64 x, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f, unsigned rounds, u64 g)
{
    return mix(x, rounds) + a + 3 * b + 5 * c + 7 * d + 9 * e + 11 * f + 13 * g;
}

HOT u64 hot_doubles(u64 x, unsigned rounds, double a, double b, double c, double d, double e, double f,
                    double g, double h, double j, double k)
{
    double sum = a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * j + 10 * k;
    return mix(x, rounds) + (long)sum;
}

static u64 run(u64 x, long count, unsigned rounds, u64 last)
{
    REPEAT (count) {
        double v = i;
        x = hot_integers(x, i, i + 1, i + 2, i + 3, i + 4, i + 5, rounds, last);
        x = hot_doubles(x, rounds, v, v + 1, v + 2, v + 3, v + 4, v + 5, v + 6, v + 7, v + 8, last);
    }
    return x;
}

int main(void)
{
    show("warm", run(1, WARM / 2, ROUNDS, OPAQUE(4)));
    show("other rounds", run(1, TAIL / 4, ROUNDS + 1, OPAQUE(4)));
    show("other last", run(1, TAIL / 4, ROUNDS, OPAQUE(5)));
    return 0;
}
