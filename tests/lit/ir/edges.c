// A loop whose edges are split computes what it did, from any start and at any bound, where counters wrap too.
// RUN: %cc -O2 -fwrapv -fno-vectorize -fno-unroll-loops -DKERNELS -S -emit-llvm %s -o - | sed 's/!"expected", //' > %t.ll
// RUN: %transform %t.ll loop-simplify edges instcombine'<no-verify-fixpoint>' whole > %t.split.ll
// RUN: FileCheck %s < %t.split.ll
// RUN: %cc -O0 -fwrapv -w %s %t.split.ll -o %t && %t
// CHECK-COUNT-60: {{^}}; split
#include <stdint.h>
#include <stdio.h>

#define USUALLY(test) __builtin_expect(test, 1)
#define MOST(a, b) ((a) > (b) ? (a) : (b))
#define LEAST(a, b) ((a) < (b) ? (a) : (b))

// X(name, type, first value, step, expression), over `x`, which takes `n` steps.
#define FORMS(X, T)                                                         \
    X(clamp, T, from, 1, LEAST(MOST(x, low), high))                         \
    X(clamp_down, T, from, -3, MOST(LEAST(x, high), low))                   \
    X(inside, T, from, 2, USUALLY(x >= low && x < high) ? x : slow(x))      \
    X(outside, T, from, -1, USUALLY(x <= high) ? x : slow(x))               \
    X(swapped, T, from, 5, USUALLY(low < x) ? x : slow(x))                  \
    X(negated, T, from, 1, !USUALLY(!(x > high)) ? slow(x) : x)             \
    X(first, T, from, 1, x == from + 2 ? high : x)                          \
    X(last, T, from, 1, x != from + (T)n - 2 ? x : low)                     \
    X(early, T, from, 4, x < from + 9 ? low : x)                            \
    X(late, T, from, -1, x <= from - (T)n + 3 ? low : x)                    \
    X(next, T, 1, 1, x % (T)n)                                              \
    X(previous, T, (T)n - 1, 1, x % (T)n)                                   \
    X(shifted, T, from, 1, from + (T)n - 2 > 0 ? x % (from + (T)n - 2) : 0) \
    X(mask, T, 254, 1, x & 255)                                             \
    X(both, T, from, 1, MOST(x - 1, low) + LEAST(x + 1, high))
#define KINDS(X) FORMS(X, int32_t) FORMS(X, uint32_t) FORMS(X, int64_t) FORMS(X, uint64_t)

#define BODY(T, first, step, value)                           \
    (uint64_t start, uint64_t lower, uint64_t upper, T n)     \
    {                                                         \
        T from = start, low = lower, high = upper, x = first; \
        uint64_t hash = (uint64_t)low ^ high ^ from;          \
        for (T i = 0; i < n; i++, x += (step))                \
            hash = hash * 31 + (uint64_t)(value);             \
        return hash;                                          \
    }

uint64_t slow(uint64_t x);

#ifdef KERNELS
#define DEFINE(name, T, ...) uint64_t name##_##T BODY(T, __VA_ARGS__)
KINDS(DEFINE)
#else
#define DEFINE(name, T, ...)                              \
    uint64_t name##_##T(uint64_t, uint64_t, uint64_t, T); \
    static uint64_t plain_##name##_##T BODY(T, __VA_ARGS__)
KINDS(DEFINE)

uint64_t slow(uint64_t x)
{
    return ~x;
}

static uint64_t draw(uint64_t range)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % range;
}

static uint64_t near_a_border(void)
{
    static const uint64_t borders[] = {0, 0, 0, INT32_MAX, UINT32_MAX, INT64_MAX};
    return borders[draw(6)] + draw(120) - 60;
}

int main(void)
{
    for (int round = 0; round < 20000; round++) {
        uint64_t from = near_a_border(), n = draw(70);
        uint64_t low = draw(2) ? near_a_border() : from + draw(40) - 20;
        uint64_t high = draw(2) ? near_a_border() : from + draw(160) - 60;
#define COMPARE(name, T, ...)                                                       \
    if (name##_##T(from, low, high, n) != plain_##name##_##T(from, low, high, n)) { \
        printf(#name " " #T " %#lx %#lx %#lx %lu\n", from, low, high, n);           \
        return 1;                                                                   \
    }
        KINDS(COMPARE)
    }
}
#endif
