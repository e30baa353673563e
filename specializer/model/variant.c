#include "specializer/model/variant.h"

#include "targets/x86_64/levels.h"

#include <stdio.h>
#include <sys/param.h>

/* In the order in which tuning tries them. */
static const struct change {
    enum knob knob;
    uint8_t setting;
    enum trait needs;
    const char *name;
} changes[] = {
    {KNOB_LANES, LANES_NONE, WEAK_LANES, "no-lanes"},
    {KNOB_LANES, LANES_FORCED, DOUBTFUL_LANES, "lanes"},
    {KNOB_ORDER, 1, OTHER_ORDER, "other-order"},
    {KNOB_LANES, LANES_JAMMED, JAMS, "jammed"},
    {KNOB_LANES, LANES_MORE, HAS_LANES, "more-lanes"},
    {KNOB_LANES, LANES_FEWER, HAS_LANES, "fewer-lanes"},
    {KNOB_TILE, TILE_NONE, TILES, "no-tiles"},
    {KNOB_TILE, TILE_TALLER, TILES, "taller-tiles"},
    {KNOB_LOOPS, LOOPS_FORCED, SCALAR_LOOPS, "vector-loops"},
    {KNOB_BRANCHLESS, 1, CHOICES, "branchless"},
    {KNOB_STRAIGHT, 1, PACKED, "no-packing"},
    {KNOB_LOOPS, LOOPS_SCALAR, VECTOR_LOOPS, "scalar-loops"},
    {KNOB_UNROLL, UNROLL_LESS, LARGE, "unroll-less"},
    {KNOB_WIDTH, 1, WIDE, "half-width"},
    {KNOB_CHECKS, CHECKS_AT_ENTRY, 0, "no-nest-gates"},
    {KNOB_CHECKS, CHECKS_NONE, 0, "no-overlap-checks"},
};

bool variant_next(struct variant *variant, unsigned traits, unsigned *next)
{
    while (*next < COUNT_OF(changes)) {
        const struct change *change = &changes[(*next)++];
        if (change->needs & traits && variant->settings[change->knob] != change->setting) {
            variant->settings[change->knob] = change->setting;
            return true;
        }
    }
    return false;
}

void variant_name(struct variant variant, char *name, size_t capacity)
{
    size_t used = 0;
    for (size_t i = 0; i < COUNT_OF(changes) && used < capacity; i++)
        if (variant.settings[changes[i].knob] == changes[i].setting)
            used += snprintf(name + used, capacity - used, "%s%s", used ? "," : "", changes[i].name);
    if (!used)
        (void)snprintf(name, capacity, "default");
}

unsigned variant_vector_bits(struct variant variant)
{
    return MAX(clone_target()->vector_bits >> variant.settings[KNOB_WIDTH], 128);
}
