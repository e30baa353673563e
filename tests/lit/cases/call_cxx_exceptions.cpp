// Late exceptions are thrown from, pass through and are caught in hot functions. A clone without
// registered unwind and exception tables ends in std::terminate or skips destructors.
// expect: specialized
#include "case.h"
#include <stdexcept>

static u64 destroyed;

struct Cleanup {
    u64 weight;
    ~Cleanup()
    {
        destroyed += weight;
    }
};

extern "C" HOT u64 hot_throw(u64 x, unsigned rounds, long ticket)
{
    Cleanup cleanup{1};
    x = mix(x, rounds);
    if (ticket < 0 && x % 2)
        throw std::range_error("odd");
    if (ticket < 0)
        throw x;
    return x;
}

extern "C" HOT u64 hot_catch(u64 x, unsigned rounds, long ticket)
{
    Cleanup cleanup{1000};
    try {
        return hot_throw(mix(x, rounds), rounds, ticket);
    } catch (const std::exception &error) {
        return x + error.what()[0];
    }
}

int main()
{
    u64 x = 1, escaped = 0;
    REPEAT (WARM / 2)
        x = hot_catch(x, ROUNDS, i);
    show("warm", x);
    REPEAT (20000) {
        try {
            x = hot_catch(x, ROUNDS + (i % 4 == 3), -1 - i);
        } catch (u64 thrown) {
            x = thrown;
            escaped++;
        }
    }
    show("tail", x);
    printf("escaped %lu, destroyed %lu\n", escaped, destroyed);
    return 0;
}
