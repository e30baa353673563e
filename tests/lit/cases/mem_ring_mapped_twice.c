// A ring buffer is mapped twice in a row, so that a block may run over its end. An echo filter reads `delay` samples
// behind where it writes. When the two pointers lie in different mappings, each read must still see the earlier writes.
// expect: specialized
#include "case.h"
#include <sys/mman.h>
#include <unistd.h>

enum { RING = 4096, BYTES = RING * sizeof(int), BLOCK = 64 };

struct echo {
    unsigned block, divisor;
};

HOT void hot_echo(const struct echo *echo, unsigned *out, const unsigned *past)
{
    for (unsigned i = 0; i < echo->block; i++)
        out[i] = past[i] / echo->divisor + i * 1000;
}

int main(void)
{
    int file = memfd_create("ring", 0);
    unsigned *ring = mmap(NULL, 2 * BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(file >= 0 && ftruncate(file, BYTES) == 0 && ring != MAP_FAILED);
    REPEAT (2)
        CHECK(mmap(ring + i * RING, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) !=
              MAP_FAILED);
    struct echo echo = {OPAQUE(BLOCK), OPAQUE(3)};
    unsigned head = 0;
    u64 sum = 0;
    REPEAT (8000000 * STRETCH) {
        unsigned delay = i < 8000000 * STRETCH - 10000 ? 1000 : 2;
        hot_echo(OPAQUE(&echo), ring + head, ring + (head + RING - delay) % RING);
        sum = sum * 31 + ring[head + BLOCK - 2];
        head = (head + BLOCK) % RING;
    }
    show("sum", sum);
    return 0;
}
