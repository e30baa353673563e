/* Implicit diffusion down each column of a grid: a recurrence inside, independent columns outside.
   argv: rows columns steps */
#include "../workloads/workload.h"

KERNEL void solve(double *DISJOINT u, double *DISJOINT scratch, const double *diagonal, int rows_,
                  int columns_)
{
    const int rows = KNOWN(rows_, ARG1), columns = KNOWN(columns_, ARG2);
#ifdef TUNED
    enum { LANES = 32 };
#else
    enum { LANES = 1 };
#endif
    for (int j = 0; j < columns; j += LANES) {
        for (int l = j; l < j + LANES; l++)
            scratch[l] = 1 / diagonal[l], u[l] *= scratch[l];
        for (int i = 1; i < rows; i++)
            for (int l = j; l < j + LANES; l++) {
                int at = i * columns + l;
                scratch[at] = 1 / (diagonal[at] - scratch[at - columns]);
                u[at] = (u[at] + u[at - columns]) * scratch[at];
            }
        for (int i = rows - 2; i >= 0; i--)
            for (int l = j; l < j + LANES; l++)
                u[i * columns + l] += scratch[i * columns + l] * u[(i + 1) * columns + l];
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    size_t rows = arg(argv, 1), columns = arg(argv, 2), size = rows * columns;
    double *u = random_doubles(size, 1), *diagonal = random_doubles(size, 2), *scratch = calloc(size, 8);
    for (size_t i = 0; i < size; i++)
        diagonal[i] = 3 + diagonal[i] / 1024;
    for (long step = arg(argv, 3); step > 0; step--) {
        for (size_t j = 0; j < columns; j++)
            u[step % rows * columns + j] += 1;
        solve(u, scratch, diagonal, rows, columns);
    }
    print_checksum(u, size * sizeof *u);
}
