// The short loops of a triangular solver get no masked stores, which would make the clone slower than the original.
// RUN: %cc %packed -g %s -o %t
// RUN: rm -rf %t.dump && %same --options trial=false,tune=false,level=v3,dump=%t.dump --function hot_solve --guard 'n == 20' -- %t
// RUN: cat %t.dump/hot_solve*.ll | FileCheck %s --implicit-check-not llvm.masked
// CHECK: store <{{[24]}} x double>
#include "Inputs/drive.h"

enum { MOST = 24 };

HOT void hot_solve(double **columns, long n, double *b)
{
    for (long k = 0; k < n - 1; k++)
        for (long i = k + 1; i < n; i++)
            b[i] -= columns[k][i] * b[k];
}

static u64 drive_solve(long n)
{
    static double cells[MOST][MOST], *columns[MOST], b[MOST];
    u64 sum = 0, bits;
    for (int k = 0; k < MOST && !columns[k]; k++) {
        columns[k] = cells[k];
        REPEAT (MOST)
            cells[k][i] = 1.0 / (3 + i + 2 * k);
    }
    REPEAT (MOST)
        b[i] = i + 0.1;
    REPEAT (20)
        hot_solve(columns, n, b);
    REPEAT (MOST)
        memcpy(&bits, &b[i], sizeof bits), sum = sum * 31 + bits;
    return sum;
}

int main(void)
{
    UNTIL_GUARD("hot_solve", "n == 20", drive_solve(OPAQUE(20)));
    for (long n = 0; n <= MOST; n++)
        show("solved", drive_solve(n));
}
