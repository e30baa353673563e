/* Sets clone_words.has_aliases once a write at one address can show at another. It lists the mappings of
   files and of System V segments, from the first keeper on: until then there is no clone to mislead. Where it
   cannot tell, it sets the word. Safe in any thread and in a signal handler. */
#pragma once
#include "common/protocol/units.h"

struct file_view {
    struct range range; /* empty if there is none */
    uint64_t device, inode, offset;
    bool shared, writable;
};

/* For a keeper that starts: lists what is mapped already. */
void aliases_start(void);
void aliases_forked(void);

/* Each of these comes after a call that has succeeded. */
void aliases_mapped(struct range range, long protection, long flags, int fd, uint64_t offset);
void aliases_attached(uint64_t address, int segment, bool writable);
void aliases_protected(struct range range, bool writable);
void aliases_moved(struct file_view view, struct range left, struct range taken); /* with aliases_view_at() */
void aliases_assume(void);

/* These come before the call, for afterwards another thread may have the addresses. */
struct file_view aliases_view_at(uint64_t address);
void aliases_unmap(struct range range);
void aliases_detach(uint64_t address);
