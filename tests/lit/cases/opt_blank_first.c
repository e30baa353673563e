// A picture is scrolled round a torus, and its frames are blank at first, so a rehearsal cannot tell a wrong index
// from a right one. The picture that comes later must land where the original puts it, and nothing after it may be written.
// expect: specialized
#include "case.h"

HOT void hot_scroll(unsigned *restrict out, const unsigned *restrict in, unsigned width, unsigned height,
                    unsigned by)
{
    for (unsigned y = 0; y < height; y++)
        for (unsigned x = 0; x < width; x++)
            out[(y + by) % height * width + (x + by) % width] = in[y * width + (x + width - 1) % width];
}

int main(void)
{
    enum { SIDE = 64, AREA = SIDE * SIDE };
    static unsigned in[AREA], out[2 * AREA];
    REPEAT (100000 * STRETCH)
        hot_scroll(out, in, OPAQUE(SIDE), OPAQUE(SIDE), OPAQUE(10));
    REPEAT (AREA)
        in[i] = i + 1;
    hot_scroll(out, in, OPAQUE(SIDE), OPAQUE(SIDE), OPAQUE(10));
    u64 sum = 0, beyond = 0;
    REPEAT (AREA)
        sum = sum * 31 + out[i], beyond += out[AREA + i] != 0;
    show("sum", sum);
    printf("written beyond the picture: %lu\n", beyond);
    return 0;
}
