/* What every program of loops.py starts from. Indices stay inside the pool, and arithmetic is defined, as
   long as bounds are at most 9, counts at most 40 and divisors at least 1; a poke keeps to that. T is the
   element type, and W the type that it is computed in. */
#pragma once
#include "rounds.h"

#include <string.h>

enum { POOL = 8192, TABLE = 8 };

struct context {
    unsigned bound, divisor;
    W weight;
    const struct shape {
        unsigned bound, divisor;
    } *shape;
    const unsigned *table;
    W (*callback)(W, unsigned);
};

static T pool[POOL];
static unsigned global_bound, global_divisor, table[TABLE], elsewhere;
static struct shape shape;
static struct context context;

/* Hides a value from the static compiler. */
#define OPAQUE(value)                          \
    ({                                         \
        volatile __auto_type opaque = (value); \
        opaque;                                \
    })

/* Floats stay finite, since which of two NaNs propagates is not promised. */
static inline T tame(W value)
{
    return (T)0.5 == 0 || (value < 1000 && value > -1000) ? value : (T)0.75;
}

static inline int clamp(int index, int count)
{
    return index < 0 ? 0 : index >= count ? count - 1 : index;
}

static W triple(W value, unsigned n)
{
    return tame(value * 3 + n);
}

static W share(W value, unsigned n)
{
    return tame(value / (n + 1));
}

static W meddle(W value, unsigned n)
{
    if (n == 5)
        global_bound = global_bound % 8 + 1;
    return tame(value);
}

static void fill_pool(uint64_t seed)
{
    for (int i = 0; i < POOL; i++) {
        seed = seed * 6364136223846793005u + 1442695040888963407u;
        pool[i] = (T)0.5 == 0 ? (T)(seed >> 20) : (T)((int)(seed >> 53) - 1024) / 100;
    }
}

const struct state states[] = {
    STATE(pool), STATE(global_bound), STATE(global_divisor), STATE(table), STATE(shape), STATE(context), {0}};
