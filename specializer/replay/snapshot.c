#include "specializer/replay/snapshot.h"

#include "specializer/replay/compare.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct snapshot {
    struct stage stage;
    struct pages pages;
    struct expectation expectation;
};

struct snapshot *snapshot_open(void)
{
    struct snapshot *snapshot = allocate(1, sizeof *snapshot);
    snapshot->pages.stage = &snapshot->stage;
    if (stage_start(&snapshot->stage))
        return snapshot;
    snapshot_close(snapshot);
    return NULL;
}

void snapshot_prefetch(struct snapshot *snapshot, uint64_t address)
{
    pages_prepare(&snapshot->pages);
    pages_provide(&snapshot->pages, address, false);
}

void snapshot_attach(struct snapshot *snapshot, const struct hold *held)
{
    struct orders *orders = &snapshot->stage.store->orders;
    orders->held = *held;
    orders->malloc_usable_size = app_facts()->runtime[RUNTIME_malloc_usable_size];
    pages_attach(&snapshot->pages, held);
    /* Clones ask the thread whether its stack has room, and run on the stage's. */
    struct clone_words words;
    struct stack_window window = {STORE_RANGE(stack).end - STACK_SIZE / 4, STACK_SIZE / 4};
    if (app_facts()->clone_words &&
        snapshot_read(snapshot, app_facts()->clone_words, &words, sizeof words) == 0)
        snapshot_poke(snapshot, held->thread_pointer + words.window_offset, &window, sizeof window);
}

void snapshot_trace(const struct snapshot *snapshot, bool is_whole, page_trail *trail)
{
    pages_trace(&snapshot->pages, is_whole, trail);
}

void snapshot_follow(struct snapshot *snapshot, const page_trail *trail)
{
    pages_follow(&snapshot->pages, trail);
}

void snapshot_close(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    stage_stop(&snapshot->stage);
    pages_free(&snapshot->pages);
    compare_free(&snapshot->expectation);
    free(snapshot);
}

struct run_result snapshot_run(struct snapshot *snapshot, const struct run *run)
{
    /* A run's clock stands still while pages are copied, which may take a thousand times as long. */
    enum { COPYING_NS = 4 * MS, COPYING_RATIO = 4 };
    struct stage *stage = &snapshot->stage;
    const struct replies *replies = &stage->store->replies;
    stage->store->orders.run = *run;
    snapshot->pages.new_ground = 0;
    int error = 0;
    uint64_t deadline = now_ns() + COPYING_NS + COPYING_RATIO * run->limit_ns;
    bool answered = stage_order(stage, ORDER_RUN);
    while (answered && replies->needs_page && !error) {
        uint64_t earlier = snapshot->pages.new_ground;
        error = now_ns() > deadline ? -ETIME
                                    : pages_provide(&snapshot->pages, replies->address, replies->for_writing);
        /* A clone may be the first to call a function, and so make the dynamic loader read its tables. */
        if (!range_holds((struct range){app_facts()->arena_code, app_facts()->arena_end},
                         replies->instruction))
            snapshot->pages.new_ground = earlier;
        answered = stage_order(stage, error ? ORDER_ABANDON : ORDER_CONTINUE);
    }
    if (!answered || replies->needs_page || replies->end >= RUN_STAGE_LOST)
        return (struct run_result){.end = RUN_STAGE_LOST};
    struct run_result outcome = {replies->end, replies->detail, replies->effects, replies->float_flags,
                                 ticks_to_ns(replies->ticks)};
    return error == -ENOSPC || error == -ETIME
               ? (struct run_result){.end = error == -ETIME ? RUN_TIMED_OUT : RUN_TOO_LARGE,
                                     .duration_ns = outcome.duration_ns}
               : outcome;
}

int snapshot_read(struct snapshot *snapshot, uint64_t address, void *buffer, size_t size)
{
    return pages_read(&snapshot->pages, address, buffer, size);
}

void snapshot_expect(struct snapshot *snapshot)
{
    compare_expect(&snapshot->expectation, &snapshot->pages);
}

void snapshot_tolerate(struct snapshot *snapshot)
{
    compare_tolerate(&snapshot->expectation, &snapshot->pages);
}

uint64_t snapshot_difference(struct snapshot *snapshot, enum likeness likeness)
{
    return compare_difference(&snapshot->expectation, &snapshot->pages, likeness);
}

/* Copies out of the memory from which runs start, or, with `poked`, into it. */
static bool exchange(struct snapshot *snapshot, uint64_t address, uint8_t *peeked, const uint8_t *poked,
                     size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        if (!pages_find(&snapshot->pages, address + done))
            pages_provide(&snapshot->pages, address + done, false);
        const struct extent *extent = pages_find(&snapshot->pages, address + done);
        if (!extent)
            return false;
        size_t offset = address + done - extent->range.start;
        part = MIN(size - done, extent->range.end - (address + done));
        uint8_t *start = (extent->pristine ? extent->pristine : extent->bytes) + offset;
        memcpy(poked ? start : peeked + done, poked ? poked + done : start, part);
    }
    return true;
}

bool snapshot_peek(struct snapshot *snapshot, uint64_t address, void *buffer, size_t size)
{
    return exchange(snapshot, address, buffer, NULL, size);
}

bool snapshot_poke(struct snapshot *snapshot, uint64_t address, const void *bytes, size_t size)
{
    return exchange(snapshot, address, NULL, bytes, size);
}

bool snapshot_has_data(const struct snapshot *snapshot, uint64_t address)
{
    const struct extent *extent = pages_find(&snapshot->pages, address);
    return extent && extent->protection & PROT_WRITE &&
           !range_holds((struct range){app_facts()->arena_code, app_facts()->arena_end}, address);
}

uint64_t snapshot_new_ground(const struct snapshot *snapshot)
{
    return snapshot->pages.new_ground;
}

uint64_t snapshot_cpu_ns(const struct snapshot *snapshot)
{
    return snapshot && snapshot->stage.pid ? process_cpu_ns(snapshot->stage.pid) : 0;
}
