#include "arrays.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A hole is wide enough that an access which is off by many rows still lands in it. */
enum { ARENAS = 12, CAPACITY = 4 << 20, HOLE = 1 << 20, MARGIN = 256, SHIFTS = 1021 };

static struct arena {
    char *base, *observed;
    size_t observed_size;
} arenas[ARENAS];

static size_t element_size, used;
static int is_float, blank;
static uint64_t state;

static uint64_t next(uint64_t *from)
{
    *from = *from * 6364136223846793005u + 1442695040888963407u;
    return *from ^ *from >> 32;
}

static void put(char *at, double real, uint64_t integer)
{
    float single = real;
    memcpy(at,
           !is_float                       ? (void *)&integer
           : element_size == sizeof single ? (void *)&single
                                           : &real,
           element_size);
}

/* Inexact values under 1 in magnitude, with enough repeats and zeros of either sign to make ties. */
static const char *noise(size_t size)
{
    static const double special[] = {0.0, -0.0, 1, 0.5};
    static char made[2 * CAPACITY];
    static size_t length;
    static uint64_t own_state;
    size_t shift = next(&state) % SHIFTS * element_size;
    for (; length < shift + size; length += element_size) {
        uint64_t bits = next(&own_state), which = bits >> 58;
        if (which < 4)
            put(made + length, special[which], which / 2);
        else
            put(made + length, ((int)(bits >> 8 & 0xfffff) - 0x80000) / 524309.0, next(&own_state));
    }
    return made + shift;
}

void arrays_set_up(size_t size, int floats)
{
    element_size = size, is_float = floats;
    char *all = mmap(NULL, ARENAS * (HOLE + CAPACITY) + HOLE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < ARENAS; i++) {
        arenas[i].base = all + HOLE + i * (HOLE + CAPACITY);
        if (all == MAP_FAILED || mprotect(arenas[i].base, CAPACITY, PROT_READ | PROT_WRITE))
            abort();
    }
}

void arrays_begin(unsigned seed, enum early_data early)
{
    used = 0, state = seed, blank = is_late() ? NOISE : early;
}

static char *place(size_t size, enum edge edge)
{
    if (used == ARENAS || size + 2 * MARGIN > CAPACITY)
        abort();
    struct arena *arena = &arenas[used++];
    arena->observed_size = (size + MARGIN) / 8 * 8;
    arena->observed = arena->base + (edge == ENDS_AT_HOLE ? CAPACITY - arena->observed_size : 0);
    return arena->base + (edge == ENDS_AT_HOLE ? CAPACITY - size : 0);
}

void *arrays_of_elements(long count, enum edge edge)
{
    char *array = place(count < 0 ? 0 : count * element_size, edge), *all = arenas[used - 1].observed;
    size_t size = arenas[used - 1].observed_size;
    if (blank == NOISE) {
        memcpy(all, noise(size), size);
    } else {
        put(all, blank == ONES, blank == ONES);
        for (size_t done = element_size; done < size; done *= 2)
            memcpy(all + done, all, done < size - done ? done : size - done);
    }
    return array;
}

int *arrays_of_numbers(long count, long below, enum edge edge)
{
    int *array = (int *)place(count < 0 ? 0 : count * sizeof *array, edge);
    arenas[used - 1].observed_size = 0;
    for (long i = 0; i < count; i++)
        array[i] = (next(&state) >> 33) % below;
    return array;
}

static void reject_nans(const void *values, size_t size, size_t each)
{
    int found = 0;
    if (is_float && each == sizeof(float))
        for (size_t i = 0; i < size / sizeof(float); i++)
            found |= isnan(((const float *)values)[i]);
    else if (is_float)
        for (size_t i = 0; i < size / sizeof(double); i++)
            found |= isnan(((const double *)values)[i]);
    if (found)
        exit(MADE_NAN);
}

void arrays_observe(void)
{
    for (const struct arena *arena = arenas; arena < arenas + used; arena++) {
        reject_nans(arena->observed, arena->observed_size, element_size);
        observe_bytes(arena->observed, arena->observed_size);
    }
}

void arrays_observe_value(const void *value, size_t size)
{
    uint64_t bits = 0;
    reject_nans(value, size, size);
    memcpy(&bits, value, size);
    observe(bits);
}
