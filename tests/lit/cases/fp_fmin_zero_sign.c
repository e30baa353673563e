// The least value of each column is a zero, and both 0.0 and -0.0 occur, in either order. Scalar and vector minima
// choose differently between them, and so do a running minimum and one that is taken in lanes.
// expect: specialized
#include "late.h"

#include <math.h>

enum { ROWS = 32, COLUMNS = 16 };

HOT float hot_floors(float *restrict floors, const float *restrict table, unsigned rows, unsigned columns)
{
    float least = INFINITY;
    for (unsigned i = 0; i < rows * columns; i++)
        floors[i % columns] = fminf(table[i], floors[i % columns]);
    for (unsigned i = 0; i < rows * columns; i++)
        least = fminf(least, table[i]);
    return least;
}

static u64 step(long ticket)
{
    static float table[ROWS * COLUMNS], floors[COLUMNS];
    u64 hash = 0;
    if (!table[0])
        REPEAT (ROWS *COLUMNS)
            table[i] = 1 + i % 5;
    for (int trial = 0; trial < (ticket < 0 ? 40 : 1); trial++) {
        REPEAT (COLUMNS)
            floors[i] = INFINITY;
        if (ticket < 0)
            REPEAT (ROWS *COLUMNS)
                table[i] = (i + trial) % 7 ? 1 : (i + trial) % 3 ? 0.0f : -0.0f;
        hash = hash * 31 + (bits_of(hot_floors(floors, table, OPAQUE(ROWS), OPAQUE(COLUMNS))) >> 32);
        hash += hash_of(floors, sizeof floors);
    }
    return hash;
}

int main(void)
{
    early_then_late(step);
}
