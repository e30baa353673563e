// The same for C++: a virtual call, an inline function's static, a vector, and an exception through the
// clone.
// expect: specialized
#include "../cases/case.h"
#include <vector>

struct Source {
    virtual u64 next(u64 x) const = 0;
};

struct Counter : Source {
    u64 next(u64 x) const override
    {
        static u64 count;
        return x + ++count;
    }
};

HOT u64 hot_step(u64 x, const Source &source, const std::vector<u64> &salts, unsigned rounds)
{
    x = mix(source.next(x), rounds) + salts.back();
    if (x >> 44 == 0)
        throw x;
    return x;
}

int main()
{
    Counter counter;
    std::vector<u64> salts{3, 5, 7};
    volatile unsigned rounds = 4;
    u64 x = 1, caught = 0;
    REPEAT (WARM + TAIL)
        try {
            x = hot_step(x, counter, salts, rounds);
        } catch (u64 value) {
            x = value + ++caught;
        }
    show("x", x);
    show("caught", caught);
}
