// Valid code that LLVM 19 vectorizes wrongly once `stride` and `size` are the constants 3 and 64.
// An older LLVM is therefore no way around checking clones.
// expect: specialized
#include "case.h"

HOT void hot_gather(int *restrict out, const int *restrict ring, u64 stride, u64 size)
{
    for (u64 i = 0; i < size; i++)
        out[i] = ring[i * stride % size];
}

int main(void)
{
    enum { SIZE = 64 };
    static int ring[4 * SIZE], out[SIZE];
    u64 sum = 0;
    REPEAT (SIZE)
        ring[i] = i + 1;
    REPEAT (6000000 * STRETCH) {
        hot_gather(out, ring, OPAQUE(3), OPAQUE(SIZE));
        sum = sum * 31 + out[i % SIZE];
    }
    show("sum", sum);
    return 0;
}
