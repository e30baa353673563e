/* The kernel runs in bursts, as one phase of a time step. Argument 1 in place of 8 shows the gain. */
#include <stdio.h>
#include <stdlib.h>
enum { N = 2048 };
static double in[N * 16], out[N * 16], m[256];
// One sweep takes about 10 ms and gains several times from constant p and q.
__attribute__((noinline)) void kernel(int p, int q)
{
    for (int r = 0; r < 500; r++)
        for (int e = 0; e < N; e++)
            for (int i = 0; i < q; i++) {
                double s = r;
                for (int j = 0; j < p; j++)
                    s += m[j * q + i] * in[e * p + j];
                out[e * q + i] = s;
            }
}
// The rest of the time step: about 40 ms with nothing to gain.
__attribute__((noinline)) double other(double x)
{
    for (int i = 0; i < 8000000; i++)
        x = 1 / (x + 1);
    return x;
}
int main(int argc, char **argv)
{ // 160 calls of each, in bursts of argv[1]
    int burst = atoi(argv[1]), p = argc + 1, q = argc + 2;
    void (*volatile k)(int, int) = kernel;
    for (int i = 0; i < N * 16; i++)
        in[i] = i % 7, m[i % 256] = i % 5 * .1;
    double sum = 0;
    for (int step = 0; step < 160 / burst; step++) {
        for (int r = 0; r < burst; r++)
            k(p, q), sum += out[r];
        for (int r = 0; r < burst; r++)
            sum += other(r);
    }
    printf("%a\n", sum);
}
