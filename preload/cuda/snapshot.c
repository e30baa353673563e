/* Copies the memory that a launch can reach, in its own stream and just ahead of it. */
#include "preload/cuda/kernel.h"

/* A copy keeps the low bits of its address, and a gap after it. */
enum { KEPT_ALIGNMENT = 1024, SHARE_OF_FREE_MEMORY = 4 };

static const struct buffer *find_buffer(const struct snapshot *snapshot, uint64_t address)
{
    for (size_t i = 0; i < snapshot->count; i++)
        if (range_holds(snapshot->buffers[i].range, address))
            return &snapshot->buffers[i];
    return NULL;
}

uint64_t snapshot_translate(const struct snapshot *snapshot, uint64_t address)
{
    const struct buffer *buffer = find_buffer(snapshot, address);
    buffer = buffer ? buffer : find_buffer(snapshot, address - 1);
    return buffer ? snapshot->saved + snapshot->size + buffer->offset + (address - buffer->range.start)
                  : address;
}

/* What finds no room here stays out of the checked kernel's reach. */
static void add_buffer(struct snapshot *snapshot, uint64_t start, uint64_t size)
{
    if (snapshot->count == MAX_BUFFERS || find_buffer(snapshot, start))
        return;
    uint64_t offset = snapshot->size + start % KEPT_ALIGNMENT;
    snapshot->buffers[snapshot->count++] = (struct buffer){{start, start + size}, offset};
    snapshot->size = align_up(offset + size + 1, KEPT_ALIGNMENT);
}

/* Any word of the arguments that points into an allocation, or just past one, counts as a pointer. */
static void find_buffers(struct kernel *kernel, int case_index)
{
    struct snapshot *snapshot = &kernel->snapshot;
    const struct case_plan *plan = &kernel->record.cases[case_index].plan;
    snapshot->size = KEPT_ALIGNMENT;
    for (size_t i = offsetof(struct launch, parameters) / sizeof(uint64_t); i < kernel->words; i++) {
        uint64_t word = snapshot->launch.words[i], start = 0;
        size_t size = 0;
        if (word > UINT32_MAX && plan->guard.mask.words[i] != UINT64_MAX &&
            (!cu.MemGetAddressRange(&start, &size, word) || !cu.MemGetAddressRange(&start, &size, word - 1)))
            add_buffer(snapshot, start, size);
    }
    for (size_t i = 0; i < plan->variable_count; i++)
        add_buffer(snapshot, kernel->loaded[case_index].variables[i], plan->variables[i].size);
}

void snapshot_drop(struct kernel *kernel, void *stream)
{
    struct snapshot *snapshot = &kernel->snapshot;
    if (snapshot->saved)
        cu.MemFreeAsync(snapshot->saved, stream);
    if (snapshot->is_taken)
        cu.EventDestroy(snapshot->is_taken);
    snapshot->saved = 0;
}

/* The memory comes from a pool of our own, which neither waits for the device nor shows in the program's. */
bool snapshot_take(struct kernel *kernel, int case_index, void *stream)
{
    struct snapshot *snapshot = &kernel->snapshot;
    struct kernel_case *rehearsed = &kernel->record.cases[case_index];
    size_t free_bytes = 0, all_bytes = 0;
    find_buffers(kernel, case_index);
    if (cu.MemGetInfo(&free_bytes, &all_bytes) || 2 * snapshot->size > free_bytes / SHARE_OF_FREE_MEMORY) {
        case_fail(rehearsed, FAULT_MEMORY, 0);
        return false;
    }
    int error = kernel->pool ? 0
                             : cu.MemPoolCreate(&kernel->pool,
                                                &(struct pool_properties){1, 0, 1, kernel->device, {0}});
    error =
        error ? error : cu.MemAllocFromPoolAsync(&snapshot->saved, 2 * snapshot->size, kernel->pool, stream);
    for (const struct buffer *buffer = snapshot->buffers;
         !error && buffer < snapshot->buffers + snapshot->count; buffer++)
        error = cu.MemcpyAsync(snapshot->saved + buffer->offset, buffer->range.start,
                               buffer->range.end - buffer->range.start, stream);
    error = error ? error : cu.EventCreate(&snapshot->is_taken, 0);
    error = error ? error : cu.EventRecord(snapshot->is_taken, stream);
    if (error) {
        snapshot_drop(kernel, stream);
        case_fail(rehearsed, FAULT_DRIVER, error);
    } else {
        rehearsed->progress.stage = CASE_REHEARSING;
    }
    return !error;
}
