/* Twelve shapes in a fixed cycle, as in a finite-element operator: each deserves its own case. */
#include <stdio.h>
// One tensor contraction, called with the same twelve shapes in a fixed cycle for the whole run.
__attribute__((noinline)) void contract(int A, int B, int C, int J, const double *restrict t,
                                        const double *restrict u, double *restrict v)
{
    for (int i = 0; i < A * J * C; i++)
        v[i] = 0;
    for (int a = 0; a < A; a++)
        for (int b = 0; b < B; b++)
            for (int j = 0; j < J; j++)
                for (int c = 0; c < C; c++)
                    v[(a * J + j) * C + c] += t[j * B + b] * u[(a * B + b) * C + c];
}
int shapes[12][4] = {{16, 4, 8, 5},  {4, 4, 40, 5},  {1, 4, 200, 5}, {25, 5, 8, 5},
                     {5, 5, 40, 5},  {1, 5, 200, 5}, {25, 5, 8, 5},  {5, 5, 40, 5},
                     {1, 5, 200, 5}, {25, 5, 8, 4},  {5, 5, 32, 4},  {1, 5, 128, 4}};
int main(void)
{
    static double t[25], u[1000], v[1000];
    void (*volatile f)(int, int, int, int, const double *, const double *, double *) = contract;
    for (int i = 0; i < 1000; i++)
        u[i] = i % 7, t[i % 25] = i % 3 * .1;
    double sum = 0;
    for (long r = 0; r < 6000000; r++) {
        int *s = shapes[r % 12];
        f(s[0], s[1], s[2], s[3], t, u, v), sum += v[r % 100];
    }
    printf("%a\n", sum);
}
