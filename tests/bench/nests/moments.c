/* Second moments of the columns of a 96 MB row-major table, in one call. argv: columns rows */
#include "../workloads/workload.h"

KERNEL void moments(double *DISJOINT out, const double *table, long columns_, long rows)
{
    const long columns = KNOWN(columns_, ARG1);
#ifdef TUNED
    for (long r = 0; r < rows; r++)
        for (long i = 0; i < columns; i++)
            for (long j = 0; j <= i; j++)
                out[i * columns + j] += table[r * columns + i] * table[r * columns + j];
#else
    for (long i = 0; i < columns; i++)
        for (long j = 0; j <= i; j++) {
            double sum = 0;
            for (long r = 0; r < rows; r++)
                sum += table[r * columns + i] * table[r * columns + j];
            out[i * columns + j] = sum;
        }
#endif
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size_t columns = arg(argv, 1), rows = arg(argv, 2);
    double *table = random_doubles(rows * columns, 1), *out = calloc(columns * columns, sizeof *out);
    moments(out, table, columns, rows);
    print_checksum(out, columns * columns * sizeof *out);
}
