#include "specializer/replay/compare.h"

#include "specializer/replay/lazy_binding.h"
#include "targets/target.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static size_t size_of(const struct extent *extent)
{
    return extent->range.end - extent->range.start;
}

static uint8_t *grow_zeroed(uint8_t *bytes, size_t old_size, size_t size)
{
    bytes = reallocate(bytes, size, 1);
    memset(bytes + old_size, 0, size - old_size);
    return bytes;
}

/* Zeroes all of a heap class but the blocks in use, so that its bytes compare like any others. */
static void tidy_heap(struct extent *extent, struct store *store, unsigned size_class)
{
    uint64_t stride = heap_stride(size_class), old_size = size_of(extent);
    uint64_t used = store->replies.heap_used[size_class];
    if (used > HEAP_CLASS_SIZE || used % stride) /* a wild write */
        used = 0;
    if (used > old_size) {
        extent->bytes = store->heap[size_class];
        extent->range.start = STORE_ADDRESS + (extent->bytes - (uint8_t *)store);
        extent->range.end = extent->range.start + used;
        extent->expected = grow_zeroed(extent->expected, old_size, used);
        if (extent->tolerated)
            extent->tolerated = grow_zeroed(extent->tolerated, old_size, used);
    }
    for (uint64_t offset = 0; offset < size_of(extent); offset += stride) {
        const struct heap_header *header = (struct heap_header *)(extent->bytes + offset);
        uint64_t kept = offset < used ? MIN(header->size & ~(uint64_t)HEAP_IN_USE, stride) : 0;
        memset(extent->bytes + offset + kept, 0, stride - kept);
    }
}

struct written {
    LIST(struct extent *) extents;
};

/* All that any run has written and that counts. The caller frees the list. */
static struct written written_extents(struct expectation *expectation, struct pages *pages)
{
    struct written written = {0};
    struct range arena = {app_facts()->arena_code, app_facts()->arena_end};
    FOR_LIST (extent, pages->extents)
        if ((*extent)->pristine && !range_holds(arena, (*extent)->range.start))
            LIST_ADD(written.extents, *extent);
    for (unsigned i = 0; i < HEAP_CLASSES; i++) {
        tidy_heap(&expectation->heap[i], pages->stage->store, i);
        if (size_of(&expectation->heap[i]))
            LIST_ADD(written.extents, &expectation->heap[i]);
    }
    return written;
}

static int by_start(const void *a, const void *b)
{
    uint64_t first = ((const struct range *)a)->start, second = ((const struct range *)b)->start;
    return (first > second) - (first < second);
}

static int locate(const void *address, const void *block)
{
    const struct range *range = block;
    return (*(const uint64_t *)address >= range->end) - (*(const uint64_t *)address < range->start);
}

static struct freed freed_blocks(const struct replies *replies)
{
    struct freed freed = {0};
    for (uint64_t i = 0, count = replies->freed_count; i < count && count <= MAX_FREED; i++)
        LIST_ADD(freed.blocks, replies->freed[i]);
    if (freed.blocks.count)
        qsort(freed.blocks.items, freed.blocks.count, sizeof(struct range), by_start);
    return freed;
}

static bool was_freed(const struct freed *freed, uint64_t address)
{
    return freed->blocks.count &&
           bsearch(&address, freed->blocks.items, freed->blocks.count, sizeof(struct range), locate);
}

/* A block that only one of the last and the expected run freed, or 0. */
static uint64_t freed_difference(const struct expectation *expectation, const struct pages *pages)
{
    struct freed last = freed_blocks(&pages->stage->store->replies);
    const struct freed *expected = &expectation->freed;
    uint64_t found = 0;
    for (size_t i = 0; !found && i < MAX(last.blocks.count, expected->blocks.count); i++) {
        uint64_t a = i < last.blocks.count ? last.blocks.items[i].start : UINT64_MAX;
        uint64_t b = i < expected->blocks.count ? expected->blocks.items[i].start : UINT64_MAX;
        found = a == b ? 0 : MIN(a, b);
    }
    free(last.blocks.items);
    return found;
}

static const uint8_t *expected_bytes(const struct extent *extent)
{
    return extent->expected ? extent->expected : extent->pristine;
}

static uint64_t word_at(const uint8_t *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

/* A jump buffer holds the registers of whichever code called setjmp. It is known by its stack pointer, which
   is scrambled with the thread's secret and lies in the stage's stack. */
static bool is_in_jump_buffer(struct pages *pages, uint64_t address)
{
    uint64_t secret, word;
    if (pages_read(pages, pages->stage->store->orders.held.thread_pointer + TARGET_POINTER_GUARD, &secret,
                   sizeof secret) < 0)
        return false;
    const size_t buffer_size = sizeof(__jmp_buf);
    for (size_t offset = 0; offset < buffer_size; offset += sizeof word) {
        uint64_t place = address - offset + TARGET_JUMP_BUFFER_STACK;
        if (pages_find(pages, place) == NULL && !range_holds(STORE_RANGE(heap), place))
            continue;
        if (pages_read(pages, place, &word, sizeof word) >= 0 &&
            range_holds(STORE_RANGE(stack), target_unscramble(word, secret)))
            return true;
    }
    return false;
}

static bool is_excused(struct pages *pages, const struct extent *extent, size_t offset)
{
    uint64_t last = word_at(extent->bytes, offset), expected = word_at(expected_bytes(extent), offset);
    if (range_holds(STORE_RANGE(stack), last) && range_holds(STORE_RANGE(stack), expected))
        return true;
    if (is_in_jump_buffer(pages, extent->range.start + offset))
        return true;
    if (!extent->pristine)
        return false;
    uint64_t pristine = word_at(extent->pristine, offset);
    return is_lazy_binding(&pages->maps, extent->range.start + offset, pristine, last, expected);
}

static uint64_t extent_difference(const struct expectation *expectation, struct pages *pages,
                                  const struct extent *extent, enum likeness likeness)
{
    const uint8_t *expected = expected_bytes(extent);
    if (memcmp(extent->bytes, expected, size_of(extent)) == 0)
        return 0;
    for (size_t word = 0; word < size_of(extent); word += 8) {
        uint64_t differing = word_at(extent->bytes, word) ^ word_at(expected, word);
        if (extent->tolerated)
            differing &= ~word_at(extent->tolerated, word);
        if (!differing || words_are_alike(likeness, expected, extent->bytes, size_of(extent), word))
            continue;
        uint64_t address = extent->range.start + word + __builtin_ctzll(differing) / 8;
        if (!was_freed(&expectation->freed, address) && !is_excused(pages, extent, word))
            return address;
    }
    return 0;
}

void compare_expect(struct expectation *expectation, struct pages *pages)
{
    struct written written = written_extents(expectation, pages);
    FOR_LIST (each, written.extents) {
        struct extent *extent = *each;
        extent->expected = reallocate(extent->expected, size_of(extent), 1);
        memcpy(extent->expected, extent->bytes, size_of(extent));
        free(extent->tolerated);
        extent->tolerated = NULL;
    }
    free((void *)written.extents.items);
    free(expectation->freed.blocks.items);
    expectation->freed = freed_blocks(&pages->stage->store->replies);
    expectation->frees_vary = false;
}

void compare_tolerate(struct expectation *expectation, struct pages *pages)
{
    struct written written = written_extents(expectation, pages);
    FOR_LIST (each, written.extents) {
        struct extent *extent = *each;
        const uint8_t *expected = expected_bytes(extent);
        size_t size = size_of(extent);
        if (memcmp(extent->bytes, expected, size) == 0)
            continue;
        if (!extent->tolerated)
            extent->tolerated = allocate(size, 1);
        for (size_t i = 0; i < size; i++)
            extent->tolerated[i] |= extent->bytes[i] == expected[i] ? 0 : 0xff;
    }
    free((void *)written.extents.items);
    expectation->frees_vary |= freed_difference(expectation, pages) != 0;
}

static uint64_t lower(uint64_t a, uint64_t b)
{
    return a && b ? MIN(a, b) : a | b;
}

uint64_t compare_difference(struct expectation *expectation, struct pages *pages, enum likeness likeness)
{
    uint64_t first = expectation->frees_vary ? 0 : freed_difference(expectation, pages);
    struct written written = written_extents(expectation, pages);
    FOR_LIST (extent, written.extents)
        if (!first || (*extent)->range.start < first)
            first = lower(first, extent_difference(expectation, pages, *extent, likeness));
    free((void *)written.extents.items);
    return first;
}

void compare_free(struct expectation *expectation)
{
    for (unsigned i = 0; i < HEAP_CLASSES; i++) {
        free(expectation->heap[i].expected);
        free(expectation->heap[i].tolerated);
    }
    free(expectation->freed.blocks.items);
}
