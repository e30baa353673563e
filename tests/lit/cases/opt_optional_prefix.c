// An optional header loop comes before a strided loop that goes on where it ended. That looks like a vector loop
// and its remainder, but the `if` is the program's own: when a header is asked for at last, it must be written.
// expect: specialized
#include "case.h"

enum { BLOCK = 256 };

HOT void hot_frame(int *restrict out, const int *restrict in, long header, long stride)
{
    long i = 0;
    for (; i < header; i++)
        out[i] = 7 * i + 1;
    for (long end = i + BLOCK; i < end; i++)
        out[i] = in[i * stride] * 5 + 3;
}

int main(void)
{
    static int out[2 * BLOCK], in[4 * BLOCK];
    REPEAT (4 * BLOCK)
        in[i] = i;
    REPEAT (8000000 * STRETCH)
        hot_frame(out, in, -(i & 1023), OPAQUE(2));
    hot_frame(out, in, OPAQUE(20), OPAQUE(2));
    printf("%d %d %d %d\n", out[0], out[19], out[20], out[BLOCK + 19]);
    return 0;
}
