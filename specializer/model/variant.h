/* The ways in which a clone may be optimized, which tuning tries one after another. */
#pragma once
#include "common/base/base.h"

enum knob {
    KNOB_WIDTH,
    KNOB_LOOPS,
    KNOB_UNROLL,
    KNOB_STRAIGHT,
    KNOB_BRANCHLESS,
    KNOB_CHECKS,
    KNOB_LANES,
    KNOB_ORDER,
    KNOB_TILE,
    KNOB_COUNT
};
enum { LOOPS_BY_COST, LOOPS_SCALAR, LOOPS_FORCED };
enum { UNROLL_USUAL, UNROLL_LESS };
enum { CHECKS_ALL, CHECKS_AT_ENTRY, CHECKS_NONE }; /* of overlap */
enum { LANES_BY_COST, LANES_NONE, LANES_FEWER, LANES_MORE, LANES_JAMMED, LANES_FORCED };
enum { TILE_BY_COST, TILE_NONE, TILE_TALLER };

/* A setting for each knob, 0 being the first guess. */
struct variant {
    uint8_t settings[KNOB_COUNT];
};

/* What a clone's code has, and so which knobs could change it. */
enum trait {
    VECTOR_LOOPS = 1 << 0,
    SCALAR_LOOPS = 1 << 1, /* innermost, and not the remainder of a vector loop */
    PACKED = 1 << 2,       /* outside vector loops */
    WIDE = 1 << 3,
    LARGE = 1 << 4,
    CHOICES = 1 << 5, /* in scalar code, that may be hard to predict */
    HAS_LANES = 1 << 6,
    WEAK_LANES = 1 << 7,     /* its trial showed no great gain */
    DOUBTFUL_LANES = 1 << 8, /* were possible, but did not seem to pay */
    OTHER_ORDER = 1 << 9,    /* another loop of a nest could have had the lanes */
    TILES = 1 << 10,         /* are possible */
    JAMS = 1 << 11,          /* scalar lanes may beat the vector ones */
};

/* Goes on from the `*next`th possible change to the first that could alter code with these traits, and makes
   it. False if there is none. */
bool variant_next(struct variant *variant, unsigned traits, unsigned *next);

void variant_name(struct variant variant, char *name, size_t capacity);
unsigned variant_vector_bits(struct variant variant);
