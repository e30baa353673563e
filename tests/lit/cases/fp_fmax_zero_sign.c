// No NaN is involved. The largest value of a row is a zero, and both 0.0 and -0.0 occur.
// fmax() must return the same one as in the original.
// expect: specialized
#include "case.h"
#include <math.h>

enum { N = 256 };

HOT double hot_peak(const double *values, unsigned count, unsigned ring)
{
    double peak = -INFINITY;
    for (unsigned i = 0; i < count; i++)
        peak = fmax(peak, values[i % ring]);
    return peak;
}

int main(void)
{
    static double values[N];
    double sum = 0;
    REPEAT (N)
        values[i] = -1 - i % 7;
    REPEAT (1500000 * STRETCH)
        sum += hot_peak(OPAQUE(&values[0]), OPAQUE(N), OPAQUE(N));
    printf("%g\n", sum);
    REPEAT (20) {
        values[i] = 0.0, values[20] = -0.0;
        printf("%g ", hot_peak(values, OPAQUE(N), OPAQUE(N)));
        values[i] = -1;
    }
    puts("");
    return 0;
}
