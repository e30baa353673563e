// A hot loop stores only where a flag says so, and the rest of its array later becomes read-only.
// A careless clone writes the old values back.
// expect: specialized
#include "case.h"

#include <sys/mman.h>

enum { PAGE = 4096, COUNT = 32 };

static HOT u64 hot_store(u64 x, unsigned rounds, int *out, const int *wanted, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (wanted[i])
            out[i] += (int)x;
    return mix(x, rounds);
}

int main(void)
{
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int *out = (int *)(pages + PAGE) - 13, wanted[COUNT];
    REPEAT (COUNT)
        wanted[i] = i < 13;
    u64 x = 1;
    REPEAT (WARM / 2) {
        if (i == WARM / 2 - 1000)
            CHECK(mprotect(pages + PAGE, PAGE, PROT_READ) == 0);
        x = hot_store(x, ROUNDS, out, wanted, OPAQUE(COUNT));
    }
    printf("%lx %d\n", x, out[12]);
}
