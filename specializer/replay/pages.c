#include "specializer/replay/pages.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { FIRST_EXTENT = 16 << 10, LARGEST_EXTENT = 256 << 10, FIRST_STACK = 16 << 10 };
enum { MOST_FOLLOWED = 512 << 10 }; /* more data are likely to be a stream, which the next call has passed */

/* One call is cheaper than a fault on each page. */
static uint8_t *populated(uint8_t *bytes, size_t size)
{
    madvise(bytes, size, MADV_POPULATE_WRITE);
    return bytes;
}

static void place(struct pages *pages, struct range range, const uint8_t *bytes, int protection,
                  bool restored)
{
    struct store *store = pages->stage->store;
    store->orders.placements[store->orders.placement_count++] = (struct placement){
        range.start, range.end - range.start, bytes - (uint8_t *)store, protection, restored};
}

/* The stack grows on demand too, so that filling it costs no more than the runs use. */
static int grow_stack(struct pages *pages, uint64_t address)
{
    struct store *store = pages->stage->store;
    uint64_t top = STORE_RANGE(stack).end, old_depth = store->orders.stack_depth, depth = FIRST_STACK;
    if (top - address <= old_depth)
        return -EFAULT;
    while (depth < top - address)
        depth *= 2;
    uint8_t *bytes = store->stack + STACK_SIZE - depth;
    memset(bytes, store->orders.run.filler, depth - old_depth);
    place(pages, (struct range){top - depth, top - old_depth}, bytes, PROT_READ | PROT_WRITE, false);
    store->orders.stack_depth = depth;
    return 0;
}

/* Of the first extent that ends above `address`. */
static size_t extent_index(const struct pages *pages, uint64_t address)
{
    size_t low = 0, high = pages->extents.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (pages->extents.items[middle]->range.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool path_is(const struct mapping *mapping, const char *pattern)
{
    return fnmatch(pattern, mapping->path, 0) == 0;
}

/* Reading a device's memory can have effects. */
static bool is_device(const struct mapping *mapping)
{
    if (path_is(mapping, "/dev/*"))
        return !path_is(mapping, "/dev/shm/*") && !path_is(mapping, "/dev/zero*") &&
               !path_is(mapping, "/dev/hugepages/*");
    return path_is(mapping, "/sys/*") || path_is(mapping, "/proc/*") || path_is(mapping, "anon_inode:*") ||
           path_is(mapping, "/dmabuf:*") || path_is(mapping, "socket:*");
}

static struct range arena(void)
{
    return (struct range){app_facts()->arena_code, app_facts()->arena_end};
}

static const struct mapping *readable_mapping(struct pages *pages, uint64_t address)
{
    const struct mapping *mapping = maps_find(&pages->maps, address);
    if (!mapping || !mapping->readable)
        mapping = app_maps(&pages->maps) < 0 ? NULL : maps_find(&pages->maps, address);
    return mapping && mapping->readable && !is_device(mapping) ? mapping : NULL;
}

static struct range intersect(struct range a, struct range b)
{
    return (struct range){MAX(a.start, b.start), MIN(a.end, b.end)};
}

/* What to copy along with `page`, whose extent will be the one at `index`. */
static struct range worth_copying(const struct pages *pages, size_t index, uint64_t page)
{
    if (range_holds(arena(), page))
        return (struct range){page, page + PAGE};
    struct range below = index ? pages->extents.items[index - 1]->range : (struct range){0, 0};
    struct range above = index < pages->extents.count ? pages->extents.items[index]->range
                                                      : (struct range){UINT64_MAX, UINT64_MAX};
    struct range range = {page / FIRST_EXTENT * FIRST_EXTENT, align_up(page + 1, FIRST_EXTENT)};
    if (below.end == page)
        range.end = MAX(range.end, page + MIN(2 * (below.end - below.start), LARGEST_EXTENT));
    else if (above.start == page + PAGE)
        range.start = MIN(range.start, above.start - MIN(2 * (above.end - above.start), LARGEST_EXTENT));
    range = intersect(range, (struct range){below.end, above.start});
    return intersect(range, page < arena().start ? (struct range){0, arena().start}
                                                 : (struct range){arena().end, UINT64_MAX});
}

/* Where an executable at a fixed address takes a library function's address, that address is a PLT entry. */
static uint64_t behind_plt(uint64_t address)
{
    uint8_t bytes[16];
    if (app_read(address, bytes, sizeof bytes) < 0)
        return address;
    size_t at = memcmp(bytes, "\xf3\x0f\x1e\xfa", 4) ? 0 : 4; /* endbr64 */
    at += bytes[at] == 0xf2;                                  /* bnd */
    int32_t displacement;
    memcpy(&displacement, bytes + at + 2, sizeof displacement);
    uint64_t target;
    bool is_plt = bytes[at] == 0xff && bytes[at + 1] == 0x25 && /* jmp *slot(%rip) */
                  app_read(address + at + 6 + displacement, &target, sizeof target) >= 0;
    return is_plt ? target : address;
}

/* The stage's allocator asks for the sizes of old blocks, so all these must be one allocator's functions.
   If they are not, the application's own allocator runs. */
static void find_allocator(struct pages *pages)
{
    const uint64_t *runtime = app_facts()->runtime;
    const struct mapping *home = maps_find(&pages->maps, runtime[RUNTIME_malloc_usable_size]);
    uint64_t entries[RUNTIME_COUNT] = {0};
    for (int i = 0; home && i < RUNTIME_COUNT; i++) {
        if (!pages->stage->allocator[i])
            continue;
        entries[i] = range_holds(home->range, runtime[i]) ? runtime[i] : behind_plt(runtime[i]);
        if (!range_holds(home->range, entries[i]) || entries[i] % 16)
            return;
    }
    memcpy(pages->replaced, entries, sizeof entries);
}

/* An entry is aligned to 16 bytes, so its jump reaches neither the next entry nor the next page. */
static void replace_allocator(const struct pages *pages, struct extent *extent)
{
    for (int i = 0; i < RUNTIME_COUNT; i++) {
        uint64_t entry = pages->replaced[i], target = pages->stage->allocator[i];
        if (!entry || !range_holds(extent->range, entry))
            continue;
        uint8_t jump[] = {0x48, 0xb8, [10] = 0xff, 0xe0}; /* movabs $target, %rax; jmp *%rax */
        memcpy(jump + 2, &target, sizeof target);
        memcpy(extent->bytes + (entry - extent->range.start), jump, sizeof jump);
    }
}

static int copy_extent(struct pages *pages, size_t index, uint64_t address)
{
    const struct mapping *mapping = readable_mapping(pages, address);
    if (!mapping || range_holds((struct range){SCRATCH_ADDRESS, STAGE_END}, address))
        return -EFAULT;
    if (pages->copied == MAX_COPIED)
        return -ENOSPC;
    uint64_t page = address / PAGE * PAGE;
    struct range range = intersect(worth_copying(pages, index, page), mapping->range);
    uint8_t *bytes = pages->stage->store->copies + pages->copied;
    if (path_is(mapping, "\\[vvar*")) {
        /* With zeros here the vDSO finds no clock and makes a system call, which ends the run. */
        range = (struct range){page, page + PAGE};
        memset(bytes, 0, PAGE);
    } else if (range.end - range.start > MAX_COPIED - pages->copied ||
               app_read(range.start, populated(bytes, range.end - range.start), range.end - range.start) <
                   0) {
        /* A neighbour may lie past the end of its file. */
        range = (struct range){page, page + PAGE};
        if (app_read(page, bytes, PAGE) < 0)
            return -EFAULT;
    }
    pages->copied += range.end - range.start;
    /* A file's variables, whose end may be anonymous, can always be read. */
    bool follows_file = mapping > pages->maps.list.items && mapping[-1].inode &&
                        mapping[-1].range.end == mapping->range.start;
    if (!mapping->inode && !follows_file && mapping->writable && !range_holds(arena(), address))
        pages->new_ground = address;

    struct extent *extent = allocate(1, sizeof *extent);
    *extent = (struct extent){.range = range, .bytes = bytes};
    extent->protection =
        PROT_READ | (mapping->writable ? PROT_WRITE : 0) | (mapping->executable ? PROT_EXEC : 0);
    replace_allocator(pages, extent);
    LIST_ADD(pages->extents, extent);
    struct extent **slot = &pages->extents.items[index];
    memmove((void *)(slot + 1), (void *)slot, (pages->extents.count - 1 - index) * sizeof *slot);
    *slot = extent;
    return 0;
}

struct extent *pages_find(const struct pages *pages, uint64_t address)
{
    size_t index = extent_index(pages, address);
    bool found = index < pages->extents.count && range_holds(pages->extents.items[index]->range, address);
    return found ? pages->extents.items[index] : NULL;
}

/* The unwinders' table grows with the arena. With an old copy, an exception could not pass a later clone. */
static void refresh_frame_table(struct pages *pages)
{
    enum { COUNT_OFFSET = 8, HEADER_SIZE = 12, ENTRY_SIZE = 8 };
    uint64_t start = app_facts()->frame_table;
    uint32_t count;
    if (!pages_find(pages, start) || app_read(start + COUNT_OFFSET, &count, sizeof count) < 0)
        return;
    struct range table = {start, start + HEADER_SIZE + (uint64_t)count * ENTRY_SIZE};
    for (size_t i = extent_index(pages, start); i < pages->extents.count; i++) {
        struct extent *extent = pages->extents.items[i];
        struct range part = intersect(table, extent->range);
        size_t offset = part.start - extent->range.start, size = part.end - part.start;
        if (part.start >= part.end || app_read(part.start, extent->bytes + offset, size) < 0)
            return;
        if (extent->pristine)
            memcpy(extent->pristine + offset, extent->bytes + offset, size);
        if (extent->expected)
            memcpy(extent->expected + offset, extent->bytes + offset, size);
    }
}

int pages_provide(struct pages *pages, uint64_t address, bool for_writing)
{
    if (range_holds(STORE_RANGE(stack), address))
        return grow_stack(pages, address);
    bool known = pages_find(pages, address);
    int error = known ? 0 : copy_extent(pages, extent_index(pages, address), address);
    if (error)
        return error;
    if (!known && range_holds((struct range){app_facts()->arena_code, app_facts()->arena_data}, address))
        refresh_frame_table(pages);

    /* An extent is read-only until its first write, so that only what is written is reset and compared. */
    struct extent *extent = pages_find(pages, address);
    if (for_writing && extent->protection & PROT_WRITE && !extent->pristine) {
        struct store *store = pages->stage->store;
        size_t size = extent->range.end - extent->range.start;
        extent->pristine = populated(store->pristine + (extent->bytes - store->copies), size);
        memcpy(extent->pristine, extent->bytes, size);
        place(pages, extent->range, extent->bytes, extent->protection, true);
    } else if (!known) {
        place(pages, extent->range, extent->bytes, extent->protection & ~PROT_WRITE, false);
    } else {
        return -EFAULT;
    }
    return 0;
}

void pages_prepare(struct pages *pages)
{
    if (pages->maps.list.count)
        return;
    app_maps(&pages->maps);
    find_allocator(pages);
    grow_stack(pages, STORE_RANGE(stack).end - 1);
}

static void refresh(const struct pages *pages)
{
    FOR_LIST (each, pages->extents) {
        const struct extent *extent = *each;
        if (extent->protection == (PROT_READ | PROT_WRITE))
            app_read(extent->range.start, extent->pristine ? extent->pristine : extent->bytes,
                     extent->range.end - extent->range.start);
    }
}

void pages_attach(struct pages *pages, const struct hold *held)
{
    refresh(pages);
    pages_prepare(pages);
    /* These two change first when the thread goes on. */
    pages_provide(pages, held->stack_pointer, false);
    pages_provide(pages, held->thread_pointer, false);
}

/* The worker's view of the stage's memory at `address`, and how far it reaches. */
static const uint8_t *view(struct pages *pages, uint64_t address, uint64_t *end)
{
    if (range_holds((struct range){SCRATCH_ADDRESS, SCRATCH_ADDRESS + SCRATCH_SIZE}, address)) {
        *end = SCRATCH_ADDRESS + SCRATCH_SIZE;
        return (uint8_t *)scratch_memory() + (address - SCRATCH_ADDRESS);
    }
    if (range_holds(STORE_RANGE(heap), address) || range_holds(STORE_RANGE(stack), address)) {
        *end = address < STORE_RANGE(heap).end ? STORE_RANGE(heap).end : STORE_RANGE(stack).end;
        return (uint8_t *)pages->stage->store + (address - STORE_ADDRESS);
    }
    if (!pages_find(pages, address) && pages_provide(pages, address, false))
        return NULL;
    const struct extent *extent = pages_find(pages, address);
    *end = extent->range.end;
    return extent->bytes + (address - extent->range.start);
}

int pages_read(struct pages *pages, uint64_t address, void *buffer, size_t size)
{
    for (uint64_t done = 0, end, part; done < size; done += part) {
        const uint8_t *bytes = view(pages, address + done, &end);
        if (!bytes)
            return -EFAULT;
        part = MIN(size - done, end - (address + done));
        memcpy((uint8_t *)buffer + done, bytes, part);
    }
    return 0;
}

void pages_trace(const struct pages *pages, bool is_whole, page_trail *trail)
{
    uint64_t data = 0;
    trail->count = 0;
    FOR_LIST (each, pages->extents) {
        const struct extent *extent = *each;
        bool is_data = extent->protection & PROT_WRITE;
        data += is_data ? extent->range.end - extent->range.start : 0;
        if (is_whole || !is_data || data <= MOST_FOLLOWED)
            LIST_ADD(*trail, ((struct page_step){extent->range, extent->pristine}));
    }
}

void pages_follow(struct pages *pages, const page_trail *trail)
{
    FOR_LIST (step, *trail)
        for (uint64_t page = step->range.start; page < step->range.end; page += PAGE) {
            const struct extent *known = pages_find(pages, page);
            if (!known || (step->is_written && !known->pristine))
                pages_provide(pages, page, step->is_written);
        }
}

void pages_free(struct pages *pages)
{
    FOR_LIST (extent, pages->extents) {
        free((*extent)->expected);
        free((*extent)->tolerated);
        free(*extent);
    }
    free((void *)pages->extents.items);
    maps_free(&pages->maps);
}
