#include "patcher/space.h"

#include "targets/target.h"

#include <string.h>
#include <sys/param.h>

enum { LOWEST = 1 << 20, STACK_GUARD = 2 << 20, MARGIN = 16 << 20, NEAR_HEAP = 256 << 20 };
static const uint64_t highest = TARGET_ADDRESS_LIMIT - PAGE, deepest_stack = 64UL << 30,
                      heap_room = 64UL << 30;

/* A page in the heap's way makes malloc go on with mmap. One at the edge of a gap may be where the
   program has just unmapped something, and expects a fault. */
enum { COST_UNALIGNED = 1, COST_NEW_PAGE = 1, COST_EDGE = 2, COST_HEAP = 16, COST_NEAR_HEAP = 32 };

struct search {
    struct range window;
    size_t size;
    uint64_t near;
    struct range forbidden;
    struct spot best;
};

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static void consider(struct search *search, uint64_t address, unsigned cost)
{
    const struct spot *best = &search->best;
    if (!range_holds(search->window, address) || range_holds(search->forbidden, address) ||
        address % PAGE + search->size > PAGE)
        return;
    cost += address % TARGET_CACHE_LINE ? COST_UNALIGNED : 0;
    if (!best->address || cost < best->cost ||
        (cost == best->cost && distance(address, search->near) < distance(best->address, search->near)))
        search->best = (struct spot){address, cost};
}

static void search_stub_page(struct search *search, const struct stub_page *page)
{
    if (page->address >= search->window.end || page->address + PAGE <= search->window.start)
        return;
    size_t unused = 0;
    for (size_t offset = PAGE; offset-- > 0;) {
        unused = page->bytes[offset] == STUB_FILLER ? unused + 1 : 0;
        /* No run of filler inside a stub is longer than an instruction. */
        if (unused >= MAX(search->size, 16))
            consider(search, page->address + offset, 0);
    }
}

static unsigned cost_in_gap(const struct space *space, struct range gap, struct range inner, uint64_t address)
{
    uint64_t heap = MAX(space->heap_end, gap.start);
    if (address >= space->heap_end && address - space->heap_end < heap_room)
        return address - heap < NEAR_HEAP ? COST_NEAR_HEAP : COST_HEAP;
    return COST_NEW_PAGE + (range_holds(inner, address) ? 0 : COST_EDGE);
}

static void search_gap(struct search *search, const struct space *space, struct range gap)
{
    struct range both = {MAX(gap.start, search->window.start), MIN(gap.end, search->window.end)};
    if (both.start >= both.end)
        return;
    uint64_t margin = align_up(MIN(MAX((gap.end - gap.start) / 4, 64 * PAGE), MARGIN), PAGE);
    struct range inner = {gap.start + margin, gap.end - margin};
    const uint64_t tries[] = {both.start, both.end - 1, inner.start, inner.end - PAGE};
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        const uint64_t addresses[] = {tries[i], align_up(tries[i], TARGET_CACHE_LINE),
                                      tries[i] / TARGET_CACHE_LINE * TARGET_CACHE_LINE};
        for (size_t j = 0; j < COUNT_OF(addresses); j++)
            if (range_holds(both, addresses[j]))
                consider(search, addresses[j], cost_in_gap(space, gap, inner, addresses[j]));
    }
}

struct spot space_find(const struct space *space, struct range window, size_t size, uint64_t near,
                       enum tenure tenure)
{
    struct range heap_way = {space->heap_end, space->heap_end + heap_room};
    struct search search = {window, size, near, tenure == STUB_STAYS ? heap_way : (struct range){0}, {0}};
    for (size_t i = 0; i < space->stub_pages.count; i++)
        search_stub_page(&search, &space->stub_pages.items[i]);
    uint64_t start = LOWEST;
    for (size_t i = 0; i < space->maps.list.count; i++) {
        const struct mapping *mapping = &space->maps.list.items[i];
        uint64_t end = mapping->range.start;
        if (strcmp(mapping->path, "[stack]") == 0)
            end = MIN(end, mapping->range.end - MIN(space->stack_limit, deepest_stack) / PAGE * PAGE -
                               STACK_GUARD);
        search_gap(&search, space, (struct range){start, MIN(end, highest)});
        start = MAX(start, mapping->range.end);
    }
    search_gap(&search, space, (struct range){start, highest});
    return search.best;
}
