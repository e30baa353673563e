/* Keeps what is known of each root between runs, and shares it among processes that run at once
   (docs/cache.md). Without a cache, each of these does nothing. Supervisor only. */
#pragma once
#include "lifter/closure/closure.h"
#include "specializer/model/root.h"

/* Once the configuration and the marks are loaded. `path` may be NULL. */
void cache_open(const char *path);
bool cache_is_open(void);

/* The roots that had clones when the run began. */
struct cache_index {
    struct function_id *items;
    size_t count;
};
struct cache_index cache_index(void);

/* A longer chain is cut, so that a later run has room for clones of its own. */
enum { MAX_STORED = MAX_CHAIN / 2 };

/* What this run can use of a root's entry. */
struct cache_entry {
    struct cache_summary {
        struct function_id id;
        uint64_t command[2];
        struct refusal why; /* there is no clone */
        char notes[NOTE_TEXT_SIZE];
        struct knowledge known;
        unsigned clone_count;
        uint64_t head_hash;
    } *summary;
    bool same_command;
    struct cache_offer {
        struct clone clone; /* its bytes last as long as the entry; of its addresses, only whether `fallback`
                               is 0 counts */
        struct bindings *bindings;
    } offers[MAX_STORED];
    unsigned offer_count;
};

/* Offers the clones that are new to `root` (which may be NULL), and whose binaries are the same. Close it in
 * any case. */
bool cache_entry_open(struct cache_entry *entry, struct function_id id, const struct root *root);
void cache_entry_close(struct cache_entry *entry);

/* Writes the root's entry: its live clones, or else why it has none. That rests on the saved bindings in
 * `grounds`. */
void cache_save(const struct root *root, struct bytes grounds);
void cache_forget(const struct root *root);

/* False while another process works on the root. Otherwise it keeps them from it, until cache_release(). */
bool cache_claim(const struct root *root);
void cache_release(const struct root *root);
