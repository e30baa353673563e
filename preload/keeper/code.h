/* All memory that holds generated code: the arena, the stub pages, and patched pages of the program. No page
   is ever writable and executable. Only the keeper calls the functions that return an errno. */
#pragma once
#include "common/protocol/channel.h"
#include "targets/freestanding/sys.h"

/* The start of the arena's data. */
struct site_words {
    _Atomic uint64_t slots[MAX_SITES];
    uint64_t arrivals[MAX_SITES];
};
struct site_words *code_site_words(void);

/* Runs in an application thread before each keeper, so that profilers give the code to the application. */
bool code_prepare(void);

bool code_holds(uint64_t address);
bool code_data_holds(uint64_t address, uint64_t size); /* among what has been reserved */

/* Once in each keeper, before all that follows. */
long code_attach(void);

/* Copies through the kernel, so that a bad address gives -EFAULT. */
long checked_copy(uint64_t to, uint64_t from, size_t size);

long code_reserve(uint64_t code_size, uint64_t data_size, uint64_t cap, uint64_t addresses[2]);
long code_commit(uint64_t address, const void *bytes, size_t size);
long code_add_frame(uint64_t code, uint64_t fde);
long code_discard(uint64_t address, uint64_t size);

/* Maps the page if need be. The place must be unused. */
long code_place_stub(uint64_t address, const void *bytes, size_t size);
const uint64_t *code_stub_pages(size_t *count);

/* For the application. Stubs are dropped only while no keeper runs, and no site leads to them. */
bool code_has_stubs_in(struct range range);
void code_drop_stubs_in(struct range range);

struct edit {
    uint64_t address, size;
    const uint8_t *before, *after;
    long fd; /* what the page maps, or negative */
    uint64_t page_offset;
};

/* Replaces the page, under running threads, by an edited copy. -ESTALE unless it held the bytes expected. */
long code_edit(const struct edit *edit);
