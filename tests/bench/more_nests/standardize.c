/* Turns each column of a row-major table into z-scores, skipping missing values: three walks down the column.
   argv: rows columns repeats */
#include "../workloads/workload.h"
#include <math.h>

#define MISSING -999.0f

KERNEL void standardize(float *scores, const float *table, size_t rows_, size_t columns_)
{
    const size_t rows = KNOWN(rows_, ARG1), columns = KNOWN(columns_, ARG2);
    for (size_t c = 0; c < columns; c++) {
        double sum = 0, squares = 0;
        int present = 0;
        for (size_t r = 0; r < rows; r++)
            if (table[r * columns + c] != MISSING) {
                sum += table[r * columns + c];
                present++;
            }
        if (present < 2)
            continue;
        double mean = sum / present;
        for (size_t r = 0; r < rows; r++)
            if (table[r * columns + c] != MISSING)
                squares += (table[r * columns + c] - mean) * (table[r * columns + c] - mean);
        double scale = 1 / sqrt(squares / (present - 1));
        for (size_t r = 0; r < rows; r++)
            scores[r * columns + c] =
                table[r * columns + c] == MISSING ? 0 : (table[r * columns + c] - mean) * scale;
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    size_t rows = arg(argv, 1), columns = arg(argv, 2), size = rows * columns;
    float *table = random_floats(size, 1), *scores = calloc(size, sizeof *scores);
    for (size_t i = 0; i < size; i++)
        if (table[i] > 0.49f)
            table[i] = MISSING;
    for (long repeat = arg(argv, 3); repeat > 0; repeat--) {
        standardize(scores, table, rows, columns);
        table[repeat % size] = scores[size - 1 - repeat % size];
    }
    print_checksum(scores, size * sizeof *scores);
}
