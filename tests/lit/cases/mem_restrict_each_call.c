// `restrict` holds for one call of a function. Each call here reads what the call before it wrote, so a clone that
// copies or unrolls the inlined body must give every copy a scope of its own. The rows are equal at first.
// expect: specialized
// expect in unit: specialized
#include "late.h"

enum { WIDTH = 12, ROWS = 64 };

static inline __attribute__((always_inline)) void
next_row(unsigned *restrict out, const unsigned *restrict in, unsigned width, unsigned divisor)
{
    for (unsigned i = 0; i < width; i++)
        out[i] = in[i] + in[width - 1 - i] / divisor;
}

static void nothing(void) {}

HOT void hot_rows(unsigned *even, unsigned *odd, unsigned width, unsigned divisor,
                  void (*volatile progress)(void))
{
    REPEAT (2) {
        progress();
        for (unsigned row = 0; row < ROWS; row++) {
            next_row(odd, even, width, divisor);
            unsigned *written = odd;
            odd = even, even = written;
        }
    }
}

static u64 step(long ticket)
{
    static unsigned rows[2][WIDTH];
    if (ticket < 0)
        REPEAT (WIDTH)
            rows[0][i] = 1000 * i + 7;
    hot_rows(OPAQUE(&rows[0][0]), OPAQUE(&rows[1][0]), OPAQUE(WIDTH), OPAQUE(7), nothing);
    return ticket < 0 ? hash_of(rows, sizeof rows) : 0;
}

int main(void)
{
    early_then_late(step);
}
