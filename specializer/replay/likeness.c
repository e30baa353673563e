#include "specializer/replay/likeness.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { NEIGHBOUR_BYTES = 64 };

static const struct format {
    size_t size;
    uint64_t sign, quiet_nan;
    double least_normal, tolerance;
} doubles = {8, 1ULL << 63, 0x7ff8ULL << 48, DBL_MIN, 1e-9},
  floats = {4, 1U << 31, 0x7fc00000, FLT_MIN, 1e-4};

static uint64_t bits_at(const struct format *format, const uint8_t *bytes)
{
    uint64_t bits = 0;
    memcpy(&bits, bytes, format->size);
    return bits;
}

static double number_at(const struct format *format, const uint8_t *bytes)
{
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } number = {bits_at(format, bytes)};
    return format == &doubles ? number.wide : number.narrow;
}

struct blocks {
    enum likeness likeness;
    const uint8_t *expected, *found;
    size_t size;
};

static bool are_alike(const struct format *format, struct blocks blocks, size_t offset)
{
    uint64_t one = bits_at(format, blocks.expected + offset), other = bits_at(format, blocks.found + offset);
    if (one == other || ((one & ~format->sign) == format->quiet_nan && (one ^ other) == format->sign))
        return true;
    /* A sum that cancels is small, but its error is as large as that of its neighbours. Only the same half of
     * each word counts, since the lower halves of doubles read as floats of any size. */
    double scale = 0;
    for (size_t at = offset - MIN(offset / 8 * 8, NEIGHBOUR_BYTES);
         at < MIN(blocks.size, offset + NEIGHBOUR_BYTES); at += 8)
        if (isfinite(number_at(format, blocks.expected + at)))
            scale = fmax(scale, fabs(number_at(format, blocks.expected + at)));
    double expected = number_at(format, blocks.expected + offset),
           found = number_at(format, blocks.found + offset);
    /* Counters, indexes and pointers read as subnormal numbers. */
    return blocks.likeness == LIKE_ROUNDING && fmax(fabs(expected), fabs(found)) >= format->least_normal &&
           fabs(expected - found) <= format->tolerance * scale;
}

bool words_are_alike(enum likeness likeness, const uint8_t *expected, const uint8_t *found, size_t size,
                     size_t offset)
{
    struct blocks blocks = {likeness, expected, found, size};
    /* The lower half of a pointer reads as a float, which a few bytes more would hardly change. */
    uint64_t word = bits_at(&doubles, expected + offset);
    return likeness != LIKE_EXACTLY && word >> 46 != 1 &&
           (are_alike(&doubles, blocks, offset) ||
            (are_alike(&floats, blocks, offset) && are_alike(&floats, blocks, offset + floats.size)));
}
