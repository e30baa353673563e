/* The cache's storage: blobs under 128-bit keys, in a directory or in memory that many processes may share.
   It knows nothing of what a blob holds. A forked child may go on using its parent's store. Results are 0 or
   a negative errno. */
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

/* Takes over a memfd, empty or of another store. NULL if others can read or write it, or if RLIMIT_FSIZE is
 * set. */
struct store *store_open_memory(int fd);
void store_close(struct store *store);

/* Replaces the entry, within options.max_cache_mb. A directory does so atomically, and drops the entries that
   were used least lately. In memory an entry reads as absent meanwhile, and a full store takes no more. */
int store_put(struct store *store, struct store_key key, const void *blob, size_t size);

/* The blob, which the caller frees, or NULL. A damaged entry reads as absent and is removed. */
void *store_get(struct store *store, struct store_key key, size_t *size);

void store_remove(struct store *store, struct store_key key);

/* Changes when it is worth looking for what others have put: in memory with each put, and for a directory
   ever more seldom, to spare a file system that many machines share. Never 0. */
uint64_t store_version(struct store *store);

/* Waits until no other process claims `key`, and claims it; the caller then looks for the entry again before
   making it. The claim ends at store_release() or with the process; children do not inherit it. After any
   error, -ETIMEDOUT included, the caller may go on unclaimed, at the risk of doing the work twice. */
int store_claim(struct store *store, struct store_key key, uint64_t timeout_ns);
void store_release(struct store *store, struct store_key key);

/* Shows that the work behind a claim goes on. `pulse` counts up from 1. */
void store_renew(struct store *store, struct store_key key, unsigned pulse);

/* 0 unless another process claims `key`; otherwise it grows each time that the claim is renewed. */
unsigned store_pulse(struct store *store, struct store_key key);

/* For looking at a directory from outside: these two create, remove and mark nothing. */
struct store_file {
    char *path;
    uint64_t used_ns, size; /* the first by the calendar */
};
typedef LIST(struct store_file) store_files;
int store_list(const char *path, store_files *files);        /* its entries, the most lately used first */
bool store_peek(const char *path, void *start, size_t size); /* of a blob, unchecked */
