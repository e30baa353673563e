/* Modified Gram-Schmidt on the columns of a row-major matrix. argv: rows columns repeats */
#include "../workloads/workload.h"
#include <math.h>

KERNEL void orthogonalize(double *DISJOINT a, double *DISJOINT r, int rows_, int columns_)
{
    const int rows = KNOWN(rows_, ARG1), columns = KNOWN(columns_, ARG2);
    for (int k = 0; k < columns; k++) {
        double norm = 0;
        for (int i = 0; i < rows; i++)
            norm += a[i * columns + k] * a[i * columns + k];
        norm = sqrt(norm);
        for (int i = 0; i < rows; i++)
            a[i * columns + k] /= norm;
#ifdef TUNED
        for (int j = k + 1; j < columns; j++)
            r[j] = 0;
        for (int i = 0; i < rows; i++)
            for (int j = k + 1; j < columns; j++)
                r[j] += a[i * columns + k] * a[i * columns + j];
        for (int i = 0; i < rows; i++) {
            double q = a[i * columns + k];
            for (int j = k + 1; j < columns; j++)
                a[i * columns + j] -= r[j] * q;
        }
#else
        for (int j = k + 1; j < columns; j++) {
            r[j] = 0;
            for (int i = 0; i < rows; i++)
                r[j] += a[i * columns + k] * a[i * columns + j];
            for (int i = 0; i < rows; i++)
                a[i * columns + j] -= r[j] * a[i * columns + k];
        }
#endif
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    size_t rows = arg(argv, 1), columns = arg(argv, 2);
    double *a = random_doubles(rows * columns, 1), *r = calloc(columns, sizeof *r);
    for (long repeat = arg(argv, 3); repeat > 0; repeat--) {
        a[repeat % columns] += 0.25;
        orthogonalize(a, r, rows, columns);
    }
    print_checksum(a, rows * columns * sizeof *a);
}
