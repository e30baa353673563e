/* One size bounds many small nests, and no core is idle. -DNESTS=4 shows the gain. */
#include <stdio.h>
#include <stdlib.h>
// NESTS small contractions share one size, as in a sum-factorized finite-element kernel.
#define NEST(k)                                      \
    {                                                \
        double t[24];                                \
        for (int i = 0; i < q; i++)                  \
            t[i] = 0;                                \
        for (int j = 0; j < q; j++)                  \
            for (int i = 0; i < q; i++)              \
                t[i] += m[j * q + i] * x[k * q + j]; \
        for (int i = 0; i < q; i++)                  \
            y[k * q + i] = t[i];                     \
    }
#define FOUR(k) NEST((k)) NEST((k + 1)) NEST((k + 2)) NEST((k + 3))
__attribute__((noinline)) void element(int q, const double *m, const double *x, double *y)
{
    FOUR(0)
#if NESTS > 4
    FOUR(4) FOUR(8) FOUR(12)
#endif
}
int main(int argc, char **argv)
{
    static double m[576], x[1024], y[1024];
    for (int i = 0; i < 576; i++)
        m[i] = 1. / (1 + i), x[i] = i % 7;
    double sum = 0;
    void (*volatile f)(int, const double *, const double *, double *) = element;
    for (long r = 0; r < 200000000 / NESTS; r++)
        f(7 + argc, m, x + r % 8, y), sum += y[r % 8];
    printf("%a\n", sum);
}
