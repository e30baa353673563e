// What build flags move around: statics, a switch table, strings, a stack array, thread-local data,
// calls into another file and into the C library.
// expect: specialized
#include "../../cases/case.h"
#include <string.h>

void record(u64 value);
u64 recorded(void);

static u64 total;
static __thread u64 calls;

static u64 weight(u64 x)
{
    switch (x & 7) {
    case 0:
        return 11;
    case 1:
        return 5;
    case 2:
        return 83;
    case 3:
        return 2;
    case 5:
        return 47;
    default:
        return 1;
    }
}

HOT u64 hot_step(u64 x, unsigned rounds)
{
    x = mix(x, rounds);
    total += weight(x >> 40);
    if (++calls % 65536 == 0) {
        char text[32];
        snprintf(text, sizeof text, "<%lx>", x);
        record(strlen(text) + text[3]);
    }
    return x;
}

int main(void)
{
    u64 x = 1;
    REPEAT (WARM + TAIL)
        x = hot_step(x, ROUNDS);
    show("x", x);
    show("total", total);
    show("recorded", recorded());
}
