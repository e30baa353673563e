/* What probes call. recorder.c runs in a stage, and may call nothing itself. */
#pragma once
#include "common/protocol/units.h"
#include "specializer/model/observation.h"

#define RECORD_VALUE "autojit_record_value"
void autojit_record_value(struct observation *seen, uint64_t value, int64_t offset);

/* What a byte of memory is to the call that reads it. Of two uses, the later in this list counts. */
enum use {
    USE_NONE,
    USE_COPIED,
    USE_INT8,
    USE_INT16,
    USE_INT32,
    USE_INT64,
    USE_FLOAT,
    USE_DOUBLE,
    USE_BOUND,
    USE_CONTROL
};

/* A hash table of pages, with a use for each byte. */
enum { SHADOW_BITS = 11, SHADOW_SLOTS = 1 << SHADOW_BITS, MOST_SHADOW_PAGES = SHADOW_SLOTS / 2 };
struct shadow {
    uint64_t has_overflowed;             /* a float did not fit the integer that it was converted to */
    uint64_t count, pages[SHADOW_SLOTS]; /* 0 while free */
    uint8_t uses[SHADOW_SLOTS][PAGE];
};

/* The slot that has the page, or would get it. */
static inline size_t shadow_slot(const struct shadow *shadow, uint64_t page)
{
    size_t slot = page * HASH_MULTIPLIER >> (64 - SHADOW_BITS);
    while (shadow->pages[slot] && shadow->pages[slot] != page)
        slot = (slot + 1) % SHADOW_SLOTS;
    return slot;
}

#define RECORD_USE "autojit_record_use"
void autojit_record_use(struct shadow *shadow, uint64_t address, uint64_t size, uint64_t use);
