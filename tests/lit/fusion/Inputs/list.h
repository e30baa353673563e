// A library of number lists with a fusion rule. It counts the lists that exist, so a leak shows in the
// output.
#include <autojit.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef FAIL
#define FAIL abort()
#endif

enum { SIZE = 32 };
typedef struct {
    uint64_t items[SIZE];
} list;
static int alive;

static list *mapped(const list *from, uint64_t factor, uint64_t term)
{
    list *to = (list *)malloc(sizeof *to);
    if (!to)
        FAIL;
    alive++;
    for (int i = 0; i < SIZE; i++)
        to->items[i] = from->items[i] * factor + term;
    return to;
}

AUTOJIT_NOINLINE list *add(const list *from, uint64_t term)
{
    return mapped(from, 1, term);
}
AUTOJIT_NOINLINE list *multiply(const list *from, uint64_t factor)
{
    return mapped(from, factor, 0);
}
AUTOJIT_NOINLINE void release(list *old)
{
    alive--, free(old);
}

static uint64_t digest(const list *some)
{
    uint64_t sum = 0;
    for (int i = 0; i < SIZE; i++)
        sum = sum * 31 + some->items[i];
    return sum;
}

struct line {
    const list *from;
    uint64_t factor, term;
};

static void begin(struct line *line, const list *from)
{
    line->from = from, line->factor = 1, line->term = 0;
}
static void add_step(struct line *line, uint64_t term)
{
    line->term += term;
}
static list *finish(struct line *line)
{
    return mapped(line->from, line->factor, line->term);
}

#ifdef WRONG_SIGNATURE
static void multiply_step(struct line *line, double factor)
{
    line->factor *= (uint64_t)factor;
}
#elif defined(LIE)
static void multiply_step(struct line *line, uint64_t factor)
{
    line->factor *= factor;
}
#else
static void multiply_step(struct line *line, uint64_t factor)
{
    line->factor *= factor, line->term *= factor;
}
#endif

AUTOJIT_FUSION(linear, struct line, begin, finish);
AUTOJIT_FUSION_STEP(linear, add, add_step);
AUTOJIT_FUSION_STEP(linear, multiply, multiply_step);
AUTOJIT_FUSION_RELEASE(linear, release);
AUTOJIT_FUSION_DIGEST(linear, digest);

static const list ones = {{1, 2, 3, 5, 8, 13}};

static void show(list *result)
{
    printf("%lx %d\n", digest(result), alive);
    release(result);
}
