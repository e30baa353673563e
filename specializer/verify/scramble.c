#include "specializer/verify/scramble.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MAPPING_NS = 1500 * US, CHECKING_NS = 100 * MS, LEAST_BOUND = 4, MOST_BOUND = 1 << 30 };

struct saved_page {
    uint64_t address;
    uint8_t bytes[PAGE];
};

static const uint8_t widths[] = {[USE_COPIED] = 4, [USE_INT8] = 1,  [USE_INT16] = 2,
                                 [USE_INT32] = 4,  [USE_INT64] = 8, [USE_FLOAT] = 4,
                                 [USE_DOUBLE] = 8, [USE_BOUND] = 4, [USE_CONTROL] = 0};

static struct shadow *shadow(void)
{
    _Static_assert(SCRATCH_FREE + sizeof(struct shadow) <= SCRATCH_SIZE, "it fits");
    return (struct shadow *)((uint8_t *)scratch_memory() + SCRATCH_FREE);
}

/* Integers stay small, since overflow would be undefined. Floats stay near 1. */
static void invent(uint8_t *bytes, enum use use, uint64_t address)
{
    uint64_t hash = (address ^ address >> 11) * HASH_MULTIPLIER, old = 0;
    hash = (hash ^ hash >> 29) * HASH_MULTIPLIER;
    memcpy(&old, bytes, widths[use]);
    union {
        uint64_t integer;
        double wide;
        float narrow;
    } value = {1 + (hash >> 40) % (use == USE_INT8 ? 120 : 999)};
    if (use == USE_DOUBLE)
        value.wide = 0.5 + (double)(hash >> 11) / 0x1p53;
    else if (use == USE_FLOAT)
        value.narrow = 0.5F + (float)(hash >> 41) / 0x1p23F;
    /* What is merely copied may be a pointer. */
    if (use == USE_COPIED ? !old : use != USE_INT64 || old >> 32 == 0 || old >> 47)
        memcpy(bytes, &value, widths[use]);
}

static bool is_whole(const uint8_t *uses, size_t offset, enum use use)
{
    for (size_t i = 0; i < widths[use]; i++)
        if (uses[offset + i] != use)
            return false;
    return widths[use] && offset % widths[use] == 0;
}

/* Where the call was stopped early, blank memory that follows its data is taken for more of the same. Returns
   the use that runs on into the next page. */
static enum use scramble_page(struct scramble *scramble, uint64_t address, enum use running, bool extends)
{
    static const uint8_t none[PAGE + sizeof(uint64_t)];
    size_t slot = shadow_slot(shadow(), address);
    const uint8_t *uses = shadow()->pages[slot] ? shadow()->uses[slot] : none;
    struct saved_page *saved = reallocate(NULL, 1, sizeof *saved);
    uint8_t bytes[PAGE];
    saved->address = address;
    snapshot_peek(scramble->call.snapshot, address, saved->bytes, PAGE);
    memcpy(bytes, saved->bytes, PAGE);
    LIST_ADD(scramble->saved, saved);
    for (size_t at = 0; at < PAGE; at += MAX(widths[running], 1)) {
        bool is_blank = running && !uses[at] && memcmp(bytes + at, none, widths[running]) == 0 &&
                        memcmp(uses + at, none, widths[running]) == 0;
        if (!(extends && is_blank))
            running = uses[at] && uses[at] < USE_BOUND && at + widths[uses[at]] <= PAGE &&
                              is_whole(uses, at, uses[at])
                          ? uses[at]
                          : USE_NONE;
        if (running)
            invent(bytes + at, running, address + at);
    }
    snapshot_poke(scramble->call.snapshot, address, bytes, PAGE);
    return extends ? running : USE_NONE;
}

void scramble_open(struct scramble *scramble, const struct calls *calls, const struct call *call,
                   struct uses uses)
{
    *scramble = (struct scramble){.call = *call};
    scramble->call.record = memcpy(scramble->record, call->record, calls->harness->record_size);
    const struct shadow *table = shadow();
    scratch_clear(SCRATCH_FREE, sizeof *table);
    bool extends = call_run(calls, call, uses.entry, MAPPING_NS, 0, 1).end == RUN_TIMED_OUT;
    for (size_t slot = 0; slot < SHADOW_SLOTS; slot++) {
        uint64_t page = table->pages[slot];
        for (enum use running = USE_NONE;
             page && snapshot_has_data(call->snapshot, page) && scramble->saved.count < MOST_SHADOW_PAGES;) {
            running = scramble_page(scramble, page, running, extends);
            page = running && !table->pages[shadow_slot(table, page + PAGE)] ? page + PAGE : 0;
        }
    }
}

static bool shorten(uint8_t *bytes)
{
    uint32_t bound;
    memcpy(&bound, bytes, sizeof bound);
    if (bound < LEAST_BOUND || bound > MOST_BOUND)
        return false;
    bound -= 1 + bound / 8;
    memcpy(bytes, &bound, sizeof bound);
    return true;
}

bool scramble_shorten(struct scramble *scramble, const struct calls *calls, struct uses uses)
{
    bool changed = false;
    for (unsigned i = 0; i < 64; i++)
        if (uses.bounds >> i & 1)
            changed |= shorten(scramble->record + calls->harness->offsets[i]);
    FOR_LIST (saved, scramble->saved) {
        uint64_t page = (*saved)->address;
        size_t slot = shadow_slot(shadow(), page);
        uint8_t bytes[sizeof(uint32_t)];
        for (size_t at = 0; shadow()->pages[slot] && at < PAGE; at += sizeof bytes)
            if (is_whole(shadow()->uses[slot], at, USE_BOUND) &&
                shorten(memcpy(bytes, (*saved)->bytes + at, sizeof bytes)))
                changed |= snapshot_poke(scramble->call.snapshot, page + at, bytes, sizeof bytes);
    }
    return changed;
}

bool scramble_is_undefined(const struct scramble *scramble, const struct calls *calls, struct uses uses)
{
    shadow()->has_overflowed = 0;
    call_run(calls, &scramble->call, uses.entry, CHECKING_NS, 0, 1);
    return shadow()->has_overflowed;
}

void scramble_close(struct scramble *scramble)
{
    FOR_LIST (saved, scramble->saved) {
        snapshot_poke(scramble->call.snapshot, (*saved)->address, (*saved)->bytes, PAGE);
        free(*saved);
    }
    free((void *)scramble->saved.items);
}
