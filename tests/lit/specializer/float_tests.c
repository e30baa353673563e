// Whether a factor is 0 or 1 is a fact. The factor itself is not: multiplying by 1 still flushes a denormal number.
// RUN: %cc %packed -g %s -o %t && %kept --function hot_update --guard 'beta != 0' --guard 'alpha == 1' -- %t
#include "Inputs/drive.h"

#include <math.h>
#include <xmmintrin.h>

enum { ROWS = 2, LENGTH = 40 };
static double cells[ROWS * LENGTH], results[ROWS * LENGTH];

HOT void hot_update(double *out, const double *in, int length, double alpha, double beta)
{
    for (int i = 0; i < length; i++) {
        double scaled = alpha * in[i];
        if (beta != 0)
            *(volatile double *)&out[i + LENGTH] = beta * out[i];
        if (alpha != 1)
            *(volatile double *)&out[i + LENGTH] = scaled / alpha;
        out[i] = scaled;
    }
}

static u64 drive_update(double alpha, double beta)
{
    static volatile double factors[2];
    factors[0] = alpha, factors[1] = beta;
    memset(results, 0, sizeof results);
    REPEAT (50)
        hot_update(results, cells, (int)OPAQUE(LENGTH), factors[0], factors[1]);
    u64 sum = 0, bits;
    REPEAT (2 * LENGTH)
        memcpy(&bits, &results[i], sizeof bits), sum = sum * 31 + (isnan(results[i]) ? 1 : bits);
    return sum;
}

int main(void)
{
    REPEAT (LENGTH)
        cells[i] = 1.0 / (i + 3);
    UNTIL_GUARD("hot_update", "alpha == 1", drive_update(1, 0.5));
    static const double others[] = {0, -0.0, 1, 2, NAN};
    REPEAT (25)
        show("other", drive_update(others[i / 5], others[i % 5]));
    cells[3] = 0x1p-1060;
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    show("flushed", drive_update(1, 0.5));
}
