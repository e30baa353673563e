// A long sum in order has nothing to gain by itself. Its caller inlines it, and runs several calls as lanes.
// RUN: %cc %packed -g %s -o %t && %kept --report %t.json --function nearest --inlined hot_distance -- %t
// RUN: grep -q 'iterations run as lanes\|iterations are jammed' %t.json
#include "Inputs/drive.h"

enum { LENGTH = 6000, COUNT = 40 };
static float points[(COUNT + 1) * LENGTH];

HOT double hot_distance(const float *a, const float *b, int length)
{
    double sum = 0;
    for (int i = 0; i < length; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

NOINLINE u64 nearest(const float *query, int count, int length)
{
    double least = 1e300;
    for (int k = 0; k < count; k++) {
        double apart = hot_distance(query, points + k * length, length);
        least = apart < least ? apart : least;
    }
    return least * 0x1p30;
}

int main(void)
{
    REPEAT ((COUNT + 1) * LENGTH)
        points[i] = (stir(i, 11) >> 50) / 777.0F;
    UNTIL_GUARD("nearest", "hot_distance", nearest(points + COUNT * LENGTH, OPAQUE(COUNT), OPAQUE(LENGTH)));
    for (int count = 1; count <= COUNT; count += 3)
        show("late", nearest(points + count + COUNT, count, count % 2 ? LENGTH : count));
}
