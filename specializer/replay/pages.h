/* Decides what is copied from the application into a stage's store, and where the stage finds it. */
#pragma once
#include "specializer/replay/snapshot.h"
#include "specializer/replay/stage_process.h"

/* Neighbouring pages that were copied together. */
struct extent {
    struct range range;
    uint8_t *bytes;    /* as the last run left them */
    uint8_t *pristine; /* NULL until a run writes here */
    int protection;
    uint8_t *expected, *tolerated; /* for snapshot_compare.c; NULL means as pristine, and none */
};

struct pages {
    struct stage *stage;
    struct maps maps;
    LIST(struct extent *) extents; /* by address */
    uint64_t copied;
    uint64_t new_ground;              /* see snapshot_new_ground() */
    uint64_t replaced[RUNTIME_COUNT]; /* entries that lead to the stage's allocator, or 0 */
};

void pages_prepare(struct pages *pages); /* the part of attaching that needs no held call */
void pages_attach(struct pages *pages, const struct hold *held);
void pages_free(struct pages *pages);

/* Gives the stage access to an address that it faulted on: 0, -EFAULT, or -ENOSPC past the cap. */
int pages_provide(struct pages *pages, uint64_t address, bool for_writing);

struct extent *pages_find(const struct pages *pages, uint64_t address); /* NULL unless it is copied */
int pages_read(struct pages *pages, uint64_t address, void *buffer, size_t size);

void pages_trace(const struct pages *pages, bool is_whole, page_trail *trail);
void pages_follow(struct pages *pages, const page_trail *trail);
