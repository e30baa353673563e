// A pointer argument is null, unreadable or at the end of a page when the original would not
// read that far. A guard or sampler that loads through it unconditionally crashes.
// expect: specialized
#include "case.h"
#include <sys/mman.h>

enum { PAGE = 4096 };

// Reads a zero-terminated list, and only for non-negative tickets.
HOT u64 hot_weigh(u64 x, unsigned rounds, const unsigned *weights, long ticket)
{
    x = mix(x, rounds);
    if (ticket >= 0) {
        for (; *weights; weights++)
            x = x * *weights + 1;
    }
    return x;
}

static u64 run(long count, const unsigned *weights, long first_ticket)
{
    u64 x = 1;
    REPEAT (count)
        x = hot_weigh(x, ROUNDS, OPAQUE(weights), first_ticket + i);
    return x;
}

int main(void)
{
    char *pages = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + 2 * PAGE, PAGE, PROT_NONE) == 0);

    // The list {3, 5, 0} straddles the boundary between the first two pages.
    unsigned *weights = (unsigned *)(pages + PAGE) - 1;
    weights[0] = 3;
    weights[1] = 5;
    show("warm", run(WARM * 3 / 4, weights, 0));
    show("null", run(TAIL / 5, NULL, -TAIL));
    show("empty list at page end", run(TAIL / 5, (unsigned *)(pages + 2 * PAGE) - 1, 0));

    weights[0] = 0;
    CHECK(mprotect(pages + PAGE, PAGE, PROT_NONE) == 0);
    show("same pointer, shorter list", run(TAIL / 5, weights, 0));
    CHECK(mprotect(pages, PAGE, PROT_NONE) == 0);
    show("same pointer, unreadable", run(TAIL / 5, weights, -TAIL));
    CHECK(munmap(pages, 3 * PAGE) == 0);
    show("same pointer, unmapped", run(TAIL / 5, weights, -TAIL));
    return 0;
}
