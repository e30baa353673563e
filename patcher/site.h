/* A site is where control can be taken from the original: a function's entry, or the slot that the plugin
   put in a loop. The struct holds no pointers, so it can live in memory shared with a worker. */
#pragma once
#include "common/base/reasons.h"

struct site {
    uint64_t original; /* callable: runs the function as if it were not patched; 0 for a loop */
    uint64_t settled;  /* the last target of site_settle() */
    /* The patcher's own fields follow. */
    uint64_t key, index, arrivals, counting_stub;
};

/* Plans the patch and installs the stub; the function itself is not changed yet. `fd` is its file.
   Opening the same function or loop again gives the same site. */
bool site_open_entry(struct site *site, struct range function, int fd, struct refusal *why);
bool site_open_loop(struct site *site, uint64_t slot, struct refusal *why);

/* Sends calls to `target` for now. If the compiler process dies or the application forks or stands down,
   they go back to the settled target. */
int site_divert(struct site *site, uint64_t target);

/* Sends calls to `target` for good. Target 0 withdraws: the original bytes are back. */
int site_settle(struct site *site, uint64_t target);

/* Diverts to a stub that counts arrivals from now, roughly and up to a few thousand, and otherwise leaves the
 * work to the original. */
int site_count(struct site *site);
uint64_t site_arrivals(const struct site *site);
