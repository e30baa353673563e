// Valid code that LLVM 22.1.8 vectorizes wrongly once `side` is the constant 64: the wrap at the
// end of a row is lost. A clone that is trusted without a check changes the result.
// expect: specialized
#include "case.h"

HOT void hot_shift(unsigned char *restrict out, const unsigned char *restrict in, unsigned side)
{
    for (unsigned y = 0; y < side; y++)
        for (unsigned x = 0; x < side; x++)
            out[y * side + x] = in[(y + 1) % side * side + (x + 1) % side] + in[y * side + (x + 1) % side];
}

int main(void)
{
    enum { SIDE = 64 };
    static unsigned char in[SIDE * SIDE + SIDE], out[SIDE * SIDE];
    u64 sum = 0;
    REPEAT (SIDE *SIDE)
        in[i] = i * i / 3 + 1;
    REPEAT (150000 * STRETCH) {
        hot_shift(out, in, OPAQUE(SIDE));
        sum = sum * 31 + out[i * 7 % (SIDE * SIDE)];
    }
    show("sum", sum);
    return 0;
}
