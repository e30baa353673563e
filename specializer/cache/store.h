/* The cache's storage: blobs under 128-bit keys, in a directory that many processes may share. It knows
   nothing of what a blob holds. A forked child may go on using its parent's store. Results are 0 or a
   negative errno. */
#pragma once
#include "common/base/base.h"

struct store;

struct store_key {
    uint64_t high, low;
};

/* Folds more bytes into a key; start from {0}. Where one piece ends and the next begins matters. */
struct store_key store_hash(struct store_key key, const void *bytes, size_t size);

/* Creates the directory if need be. NULL, after one line on stderr, if that fails or anyone else can write
 * it. */
struct store *store_open(const char *path);
void store_close(struct store *store);

/* Replaces the entry atomically, then drops the least recently used ones beyond options.max_cache_mb.
   A failure leaves the old entry as it was. */
int store_put(struct store *store, struct store_key key, const void *blob, size_t size);

/* The blob, which the caller frees, or NULL. A damaged entry reads as absent and is removed. */
void *store_get(struct store *store, struct store_key key, size_t *size);

void store_remove(struct store *store, struct store_key key);

/* Waits until no other process claims `key`, and claims it; the caller then looks for the entry again before
   making it. The claim ends at store_release() or with the process; children do not inherit it. After any
   error, -ETIMEDOUT included, the caller may go on unclaimed, at the risk of doing the work twice. */
int store_claim(struct store *store, struct store_key key, uint64_t timeout_ns);
void store_release(struct store *store, struct store_key key);
