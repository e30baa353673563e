// A global, a struct field and array elements change between calls while every argument stays
// the same. A clone that guards only pointers, or only part of an array, uses stale contents.
// expect: specialized
#include "case.h"
#include <unistd.h>

struct filter {
    unsigned rounds;
    const unsigned *taps;
};

unsigned tap_count;

HOT u64 hot_filter(u64 x, const struct filter *filter)
{
    u64 sum = 0;
    for (unsigned i = 0; i < tap_count; i++)
        sum += (x >> i) * filter->taps[i];
    return mix(x, filter->rounds) + (sum >> 8);
}

static u64 run(long count, const struct filter *filter)
{
    u64 x = 1;
    REPEAT (count)
        x = hot_filter(x, OPAQUE(filter));
    return x;
}

int main(void)
{
    unsigned taps[6] = {1, 0, 2, 0, 4, 8}, other_taps[6] = {9, 7, 5, 3, 1, 1};
    struct filter filter = {ROUNDS, taps};
    tap_count = OPAQUE(5);
    show("warm", run(WARM * 3 / 4, &filter));

    // Each change is undone before the next, so that it alone has to trip a guard.
    tap_count = 6;
    show("global", run(TAIL / 8, &filter));
    tap_count = 5;
    filter.rounds = 5;
    show("field", run(TAIL / 8, &filter));
    filter.rounds = 4;
    filter.taps = other_taps;
    show("pointer field", run(TAIL / 8, &filter));
    filter.taps = taps;
    taps[4] = 3;
    show("last element", run(TAIL / 8, &filter));
    taps[4] = 4;

    int ends[2];
    CHECK(pipe(ends) == 0 && write(ends[1], "\7", 1) == 1 && read(ends[0], &taps[1], 1) == 1);
    show("written by the kernel", run(TAIL / 8, &filter));
    return 0;
}
