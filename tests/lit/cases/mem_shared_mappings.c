// A hot function counts in a shared mapping, and reads a read-only view that changes under it.
// A careless rehearsal counts too, and a check of addresses takes the two views for disjoint.
// expect: specialized
#include "case.h"

#include <sys/mman.h>
#include <unistd.h>

static HOT u64 hot_count(u64 x, unsigned rounds, u64 *counter, const unsigned *step)
{
    ++*counter;
    return mix(x, rounds) + (unsigned)x % *step;
}

static HOT void hot_spread(u64 *to, const u64 *from, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        to[i] = from[i] * 3 + to[i] % count;
}

int main(void)
{
    int fd = memfd_create("page", 0);
    CHECK(ftruncate(fd, 4096) == 0 && pwrite(fd, &(unsigned){7}, 4, 2048) == 4);
    u64 *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), x = 1;
    const u64 *view = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0);
    REPEAT (WARM) {
        if (i == WARM - 1000)
            CHECK(pwrite(fd, &(unsigned){9}, 4, 2048) == 4);
        x = hot_count(x, ROUNDS, page, (const unsigned *)(view + 256));
    }
    show("count", *page);
    REPEAT (WARM / 8)
        hot_spread(page + 1, view, OPAQUE(16u));
    show("x", x + page[16]);
}
