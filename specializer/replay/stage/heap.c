/* Stands in for the application's allocator during a run. The same requests give the same addresses. */
#include "specializer/replay/stage/stage.h"

#include <signal.h>
#include <sys/param.h>

static struct replies *const replies = &STORE->replies;

static struct heap_header *free_lists[HEAP_CLASSES];
static uint64_t total_used;

void heap_reset(void)
{
    fill_bytes((void *)free_lists, 0, sizeof free_lists);
    fill_bytes(replies->heap_used, 0, sizeof replies->heap_used);
    replies->freed_count = total_used = 0;
}

static unsigned class_of(size_t size)
{
    return size <= 16 ? 0 : 60 - __builtin_clzll(size - 1);
}

static struct heap_header *take_block(unsigned size_class)
{
    struct heap_header *header = free_lists[size_class];
    if (header) {
        free_lists[size_class] = header->next_free;
        return header;
    }
    header = (struct heap_header *)(STORE->heap[size_class] + replies->heap_used[size_class]);
    uint64_t stride = heap_stride(size_class);
    if (replies->heap_used[size_class] + stride > HEAP_CLASS_SIZE || total_used + stride > MAX_HEAP)
        run_end(RUN_TOO_LARGE, 0);
    replies->heap_used[size_class] += stride;
    total_used += stride;
    return header;
}

/* Filled with `byte`. */
static void *new_block(size_t size, int byte)
{
    if (class_of(size) >= HEAP_CLASSES)
        run_end(RUN_TOO_LARGE, 0);
    struct heap_header *header = take_block(class_of(size));
    size = align_up(size, 16);
    *header = (struct heap_header){.size = sizeof *header + size + HEAP_IN_USE};
    fill_bytes(header + 1, byte, size);
    return header + 1;
}

static bool is_new(const void *block)
{
    return range_holds(STORE_RANGE(heap), (uint64_t)block);
}

static size_t usable_size(void *block)
{
    if (!is_new(block))
        return ((size_t (*)(void *))STORE->orders.malloc_usable_size)(block);
    const struct heap_header *header = (struct heap_header *)block - 1;
    if (!header->size)
        run_end(RUN_FAULTED, SIGABRT); /* it is free already */
    return header->size - sizeof *header - HEAP_IN_USE;
}

void *stage_malloc(size_t size)
{
    return new_block(size, STORE->orders.run.filler);
}

void *stage_calloc(size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? NULL : new_block(size, 0);
}

void stage_free(void *block)
{
    if (!block)
        return;
    size_t size = usable_size(block);
    if (is_new(block)) {
        struct heap_header *header = (struct heap_header *)block - 1;
        *header = (struct heap_header){.next_free = free_lists[class_of(size)]};
        free_lists[class_of(size)] = header;
    } else if (replies->freed_count < MAX_FREED) {
        replies->freed[replies->freed_count++] = (struct range){(uint64_t)block, (uint64_t)block + size};
    } else {
        run_end(RUN_TOO_LARGE, 0);
    }
}

void *stage_realloc(void *block, size_t size)
{
    if (!block)
        return stage_malloc(size);
    size_t old_size = usable_size(block);
    void *moved = NULL;
    if (size && is_new(block) && class_of(size) == class_of(old_size)) {
        size = align_up(size, 16);
        fill_bytes((uint8_t *)block + old_size, STORE->orders.run.filler, size - MIN(size, old_size));
        ((struct heap_header *)block - 1)->size += size - old_size;
        return block;
    }
    if (size) {
        moved = stage_malloc(size);
        copy_bytes(moved, block, MIN(size, old_size));
    }
    stage_free(block);
    return moved;
}
