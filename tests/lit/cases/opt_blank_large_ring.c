// A uniform field, not a zero one, is read round a ring of 4,096 cells. When the field gets its real values, the
// ring also ends at an unmapped page, which a load that has lost its wrap runs into.
// expect: specialized
// expect in unit: specialized
#include "late.h"

#include <sys/mman.h>

enum { RING = 4096, ROWS = 4, CELLS = ROWS * RING, BYTES = CELLS * sizeof(unsigned) };

static unsigned *field;

HOT void hot_advect(unsigned *restrict out, const unsigned *restrict in, unsigned rows, unsigned ring)
{
    for (unsigned y = 0; y < rows; y++)
        for (unsigned x = 0; x < ring; x++)
            out[y * ring + (x + ring - 1) % ring] = in[(y + 1) % rows * ring + (x + 10) % ring] / rows;
}

static u64 step(long ticket)
{
    static unsigned out[CELLS];
    if (ticket < 0) {
        REPEAT (CELLS)
            field[i] = i * i / 7;
        CHECK(munmap(field + CELLS, BYTES) == 0);
    }
    hot_advect(out, field, OPAQUE(ROWS), OPAQUE(RING));
    return ticket < 0 ? hash_of(out, sizeof out) : 0;
}

int main(void)
{
    field = mmap(NULL, 2 * BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(field != MAP_FAILED);
    memset(field, 20, 2 * BYTES);
    early_then_late(step);
}
