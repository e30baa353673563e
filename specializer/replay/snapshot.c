#include "specializer/replay/snapshot.h"

#include "specializer/replay/compare.h"

#include <errno.h>
#include <stdlib.h>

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

struct outcome snapshot_run(struct snapshot *snapshot, const struct run *run)
{
    struct stage *stage = &snapshot->stage;
    const struct replies *replies = &stage->store->replies;
    stage->store->orders.run = *run;
    int error = 0;
    bool answered = stage_order(stage, ORDER_RUN);
    while (answered && replies->needs_page && !error) {
        error = pages_provide(&snapshot->pages, replies->address, replies->for_writing);
        answered = stage_order(stage, error ? ORDER_ABANDON : ORDER_CONTINUE);
    }
    if (!answered || replies->needs_page || replies->end >= RUN_STAGE_LOST)
        return (struct outcome){.end = RUN_STAGE_LOST};
    struct outcome outcome = {replies->end, replies->detail, ticks_to_ns(replies->ticks)};
    return error == -ENOSPC ? (struct outcome){RUN_TOO_LARGE, 0, outcome.duration_ns} : outcome;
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

uint64_t snapshot_difference(struct snapshot *snapshot)
{
    return compare_difference(&snapshot->expectation, &snapshot->pages);
}
