/* Keeps what is known of each root between runs, and shares it among processes that run at once
   (docs/cache.md). Without a cache directory, each of these does nothing. */
#pragma once
#include "specializer/codegen/clone.h"

/* For the supervisor, once the configuration and the marks are loaded: opens the directory (or NULL), and
   installs the clones of every binary that is loaded now. It needs no IR and compiles nothing. */
void cache_open(const char *path, struct roots *roots);

/* For the supervisor: installs what belongs to binaries that have a new root, and what other processes have
   made for roots that wait for a worker. Returns whether a state has changed. */
bool cache_review(struct roots *roots);

/* For a worker: waits until no other process works on the root, and keeps them from it until this one ends.
 */
void cache_claim(const struct root *root);

/* Brings the root up to date with its entry. True if that has settled it, so that its task is done. */
bool cache_adopt(struct root *root);

/* For a worker: `clone` has won its trial, perhaps in the place of `replaced`. */
void cache_keep(struct clone *clone, const struct clone *replaced, const struct built *built,
                const struct closure *closure);

/* Writes the root's entry: its live clones, or else why it has none. `next` is the task that is left;
   `closure` may be NULL. */
void cache_save(const struct root *root, enum task next, const struct closure *closure);
