// A buffer gets its second mapping only when the clone is live. A filter then writes through one mapping just ahead
// of where it reads through the other, and each read must see the write before it.
// expect: specialized
// expect in unit: specialized
#include "late.h"

#include <sys/mman.h>

enum { COUNT = 512, BYTES = 4096 };

static unsigned *buffer;

HOT void hot_feed(unsigned *out, const unsigned *in, unsigned count, unsigned divisor)
{
    for (unsigned i = 0; i < count; i++)
        out[i] = in[i] / divisor + 1000 * i;
}

static u64 step(long ticket)
{
    static unsigned elsewhere[COUNT + 1];
    unsigned *out = ticket < 0 ? mremap(buffer, 0, BYTES, MREMAP_MAYMOVE) : elsewhere;
    CHECK(out != MAP_FAILED);
    hot_feed(out + 1, buffer, OPAQUE(COUNT), OPAQUE(3));
    return ticket < 0 ? hash_of(out, BYTES) : out[COUNT];
}

int main(void)
{
    buffer = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(buffer != MAP_FAILED);
    early_then_late(step);
}
