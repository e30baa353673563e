// An index or a pointer that runs on from row to row is a counter of the outer loop, which then gets lanes.
// RUN: %cc %packed -g %s -o %t && %kept --report %t.json --specialized hot_rows --specialized hot_filters -- %t
// RUN: jq -e '[.functions[] | select(any(.clones[].loops[]; .how | test("lanes, in|jammed")))] | length == 2' %t.json
#include "Inputs/drive.h"

enum { SIDE = 100 };
static double cells[SIDE * SIDE], results[SIDE * SIDE];

HOT void hot_rows(double *out, const double *table, const double *weights, int rows, int columns)
{
    int next = 0;
    for (int i = 0; i < rows; i++) {
        out[i] = 0;
        for (int k = 0; k < columns; k++)
            out[i] += table[next++] * weights[k];
    }
}

HOT void hot_filters(double *out, const double *in, const double *weights, int rows, int columns)
{
    for (int i = 0; i < rows; i++) {
        double state = 0;
        for (int k = 0; k < columns; k++)
            *out++ = state = state * weights[0] + *in++ * weights[1];
    }
}

static u64 drive(typeof(hot_rows) *kernel, int rows, const double *in)
{
    REPEAT (SIDE *SIDE)
        results[i] = 1;
    REPEAT (10)
        kernel(results, in, cells, rows, (int)OPAQUE(SIDE));
    u64 sum = 0, bits;
    REPEAT (SIDE *SIDE)
        memcpy(&bits, &results[i], sizeof bits), sum += bits * (i + 1);
    return sum;
}

int main(void)
{
    REPEAT (SIDE *SIDE)
        cells[i] = 1.0 / (i % 777 + 3);
    UNTIL_GUARD("hot_rows", "columns == 100", drive(hot_rows, (int)OPAQUE(SIDE - 1), cells));
    UNTIL_GUARD("hot_filters", "columns == 100", drive(hot_filters, (int)OPAQUE(SIDE - 1), cells));
    for (int rows = 0; rows < SIDE; rows += 11) {
        show("rows", drive(hot_rows, rows, cells) + drive(hot_rows, rows, results + 3));
        show("filters", drive(hot_filters, rows, cells) + drive(hot_filters, rows, results + 3));
    }
}
