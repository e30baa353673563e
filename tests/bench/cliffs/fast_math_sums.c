/* Built with -ffast-math and run with fast-math=true, which allows other sums. rehearse=false shows the gain.
 */
#include <stdio.h>
// A small dense matrix-vector product; fast-math lets each compile order the sums differently.
__attribute__((noinline)) void gemv(int n, const double *m, const double *x, double *y)
{
    for (int i = 0; i < n; i++) {
        double s = 0;
        for (int j = 0; j < n; j++)
            s += m[i * n + j] * x[j];
        y[i] = s;
    }
}
int main(int argc, char **argv)
{
    static double m[1024], x[64], y[64];
    void (*volatile f)(int, const double *, const double *, double *) = gemv;
    for (int i = 0; i < 1024; i++)
        m[i] = 1. / (3 + i), x[i % 64] = 1. / (7 + i);
    double sum = 0;
    for (long r = 0; r < 40000000; r++)
        f(11 + argc, m, x + r % 4, y), sum += y[r % 8];
    printf("%.6g\n", sum);
}
