// Structs by value, sret, __int128, long double and vectors shift or bypass argument registers.
// A careless guard tests the wrong place, and an AVX clone returns wide vectors elsewhere.
// expect: specialized
#include "case.h"

#pragma clang diagnostic ignored "-Wpsabi"

struct mixed {
    double real;
    u64 whole;
};
struct large {
    u64 word[5];
};
typedef u64 vector2 __attribute__((vector_size(16)));
typedef u64 vector4 __attribute__((vector_size(32)));

HOT struct large hot_structs(struct large large, struct mixed mixed, unsigned rounds)
{
    large.word[0] = mix(large.word[4], rounds) + mixed.whole + (long)mixed.real;
    return large;
}

HOT __uint128_t hot_int128(u64 x, __uint128_t wide, unsigned rounds)
{
    return wide * 3 + mix(x, rounds);
}

HOT long double hot_long_double(long double scale, u64 x, unsigned rounds)
{
    return scale * (long)(mix(x, rounds) >> 8);
}

HOT vector4 hot_vectors(vector2 pair, u64 x, unsigned rounds)
{
    return (vector4){pair[1], pair[0], x, mix(x, rounds)};
}

static u64 run(u64 x, long count, unsigned rounds, u64 high)
{
    REPEAT (count) {
        struct large large =
            hot_structs((struct large){{1, 2, high, 4, x}}, (struct mixed){2.5, high}, rounds);
        x = large.word[0] + large.word[2];
        __uint128_t wide = hot_int128(x, (__uint128_t)high << 64 | 9, rounds);
        x = wide + (wide >> 64);
        x += (long)hot_long_double(high + 0.5L, x, rounds);
        vector4 lanes = hot_vectors((vector2){7, high}, x, rounds);
        x = lanes[0] + 3 * lanes[1] + 2 * lanes[2] + lanes[3];
    }
    return x;
}

int main(void)
{
    show("warm", run(1, WARM / 6, ROUNDS, OPAQUE(4)));
    show("other rounds", run(1, TAIL / 12, ROUNDS + 1, OPAQUE(4)));
    show("other high half", run(1, TAIL / 12, ROUNDS, OPAQUE(5)));
    return 0;
}
