// Built with contraction allowed for a target without FMA, a * b + c rounds twice. A clone on a host with FMA must too,
// even though the data that its rehearsal sees are small integers, which round alike either way.
// flags: -ffp-contract=fast
// expect: specialized
#include "case.h"
#include <string.h>

enum { COUNT = 1024 };

static HOT void hot_smooth(double *out, const double *in, const double *weights, int taps)
{
    for (int i = 0; i < COUNT; i++) {
        double sum = 0;
        for (int t = 0; t < taps; t++)
            sum += weights[t] * in[i + t];
        out[i] = sum;
    }
}

int main(void)
{
    static double in[COUNT + 8], out[COUNT], weights[8] = {1, 2, 1};
    REPEAT (COUNT + 8)
        in[i] = i % 7;
    REPEAT (300000 * STRETCH)
        hot_smooth(OPAQUE(&out[0]), in, weights, OPAQUE(3));
    REPEAT (COUNT + 8)
        in[i] = 1.0 / (i + 3);
    REPEAT (3)
        weights[i] = 1.0 / (i + 3);
    hot_smooth(OPAQUE(&out[0]), in, weights, OPAQUE(3));
    u64 sum = 0, bits;
    REPEAT (COUNT)
        sum = sum * 31 + (memcpy(&bits, &out[i], 8), bits);
    show("sum", sum);
}
