// A kernel of floats, for the kinds of `inject` that spoil stored doubles.
#include "drive.h"

enum { CELLS = 1024 };
static double before[CELLS], after[CELLS];

HOT void hot_smooth(double *restrict to, const double *restrict from, int width)
{
    for (int cell = 0; cell < CELLS - width; cell++) {
        double sum = 0;
        for (int i = 0; i < width; i++)
            sum += from[cell + i];
        to[cell] = sum / 3;
    }
}

static void drive_fill(double scale)
{
    REPEAT (CELLS)
        before[i] = scale * (1 + i % 17);
}

static u64 drive_step(void)
{
    REPEAT (20)
        hot_smooth(after, before, OPAQUE(5));
    u64 bits[CELLS], sum = 0;
    memcpy(bits, after, sizeof bits);
    REPEAT (CELLS)
        sum += bits[i] >> 11;
    return sum;
}
