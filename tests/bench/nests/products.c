/* A dense product as a textbook writes it, on matrices inside larger ones. argv: n stride repeats */
#include "../workloads/workload.h"

KERNEL void multiply(double *DISJOINT c, const double *a, const double *b, int n_, int stride_)
{
    const int n = KNOWN(n_, ARG1), stride = KNOWN(stride_, ARG2);
#ifdef TUNED
    for (int i0 = 0; i0 < n; i0 += 4)
        for (int j0 = 0; j0 < n; j0 += 12) {
            double sum[4][12] = {{0}};
            for (int k = 0; k < n; k++)
                for (int i = 0; i < 4; i++)
                    for (int j = 0; j < 12; j++)
                        sum[i][j] += a[(i0 + i) * stride + k] * b[k * stride + j0 + j];
            for (int i = 0; i < 4; i++)
                memcpy(&c[(i0 + i) * stride + j0], sum[i], sizeof sum[i]);
        }
#else
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * stride + k] * b[k * stride + j];
            c[i * stride + j] = sum;
        }
#endif
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    size_t n = arg(argv, 1), stride = arg(argv, 2);
    double *a = random_doubles(n * stride, 1), *b = random_doubles(n * stride, 2), *c = calloc(n * stride, 8);
    for (long repeat = arg(argv, 3); repeat > 0; repeat--) {
        multiply(c, a, b, n, stride);
        a[repeat % n] = c[repeat % n] / 16;
    }
    print_checksum(c, n * stride * sizeof *c);
}
