/* Cholesky's factorization a column at a time, with a dot product for each element and triangular bounds.
   argv: n repeats */
#include "../workloads/workload.h"
#include <math.h>

KERNEL double dot(int n, const double *x, const double *y)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

KERNEL int factorize(double *l, const double *a, int n_)
{
    const int n = KNOWN(n_, ARG1);
    for (int j = 0; j < n; j++) {
        double pivot = a[j * n + j] - dot(j, &l[j * n], &l[j * n]);
        if (pivot <= 0)
            return -1;
        l[j * n + j] = sqrt(pivot);
        for (int i = j + 1; i < n; i++)
            l[i * n + j] = (a[i * n + j] - dot(j, &l[i * n], &l[j * n])) / l[j * n + j];
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size_t n = arg(argv, 1);
    double *a = random_doubles(n * n, 1), *l = calloc(n * n, sizeof *l);
    for (size_t i = 0; i < n; i++)
        a[i * n + i] = n;
    for (long repeat = arg(argv, 2); repeat > 0; repeat--) {
        if (factorize(l, a, n))
            return 1;
        a[(n - 1) * n + repeat % (n - 1)] += l[n * n - 2];
    }
    print_checksum(l, n * n * sizeof *l);
}
