/* Keeps what is known of each root between runs, and shares it among processes that run at once
   (docs/cache.md). Without a cache, each of these does nothing. Supervisor only. */
#pragma once
#include "lifter/closure/closure.h"
#include "specializer/cache/store.h"
#include "specializer/model/root.h"
#include "specializer/model/unit.h"

/* Once the configuration and the marks are loaded. Without a `path`, a rank shares its job's store. */
void cache_open(const char *path);
bool cache_is_open(void);
bool cache_lasts(void); /* beyond this job, so that later runs gain from it */

/* Changes when other processes may have stored something. Never 0. */
uint64_t cache_version(void);

/* The roots that had clones at that version. */
struct cache_index {
    struct function_id *items;
    size_t count;
};
struct cache_index cache_index(void);

/* A longer chain is cut, so that a later run has room for clones of its own. */
enum { MAX_STORED = MAX_CHAIN / 2 };

/* What `autojit cache list` shows of an entry, whichever build of autojit wrote it. */
#define CACHE_LABEL_MAGIC "label 1"
struct cache_label {
    char magic[sizeof CACHE_LABEL_MAGIC];
    uint32_t loop, clone_count;
    char function[120], file[256];
};

static inline bool cache_label_is_sound(const struct cache_label *label)
{
    return memcmp(label->magic, CACHE_LABEL_MAGIC, sizeof label->magic) == 0 &&
           memchr(label->function, 0, sizeof label->function) && memchr(label->file, 0, sizeof label->file);
}

/* What this run can use of a root's entry. */
struct cache_entry {
    struct cache_summary {
        struct cache_label label;
        struct function_id id;
        uint64_t command[2];
        uint64_t saved_at_ns; /* by the calendar */
        struct refusal why;   /* its writer has no clone */
        char notes[NOTE_TEXT_SIZE];
        struct knowledge known;
        unsigned clone_count;
        uint64_t head_hash;
    } *summary;
    bool is_from_peer; /* a process that runs at the same time wrote it */
    bool same_command; /* an earlier run of this command line did */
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
 * `grounds`. The clones that other processes have put there stay. */
void cache_save(const struct root *root, struct bytes grounds);
void cache_forget(const struct root *root);

/* The unit has one entry, for the whole program. A root without a function claims it. */
struct cached_unit {
    void *blob;
    struct bytes object;
    struct bindings *bindings;
    uint64_t deferred_to_ns; /* where there is none: the age before which this command need not try */
};
bool cache_open_unit(struct cached_unit *cached, struct unit *unit); /* fills in the summary and the parts */
void cache_close_unit(struct cached_unit *cached);
void cache_save_unit(const struct unit *unit, struct bytes object, struct bytes bindings);
void cache_update_unit(const struct unit *unit); /* the stored one gets its gain */
void cache_defer_unit(uint64_t age_ns);
void cache_forget_unit(void);

/* A claim tells other processes that this one works on a root, until cache_release() or its own end. A
   `topic` is the hash of a plan, or 0 for the root as a whole. False if another process has that claim. */
bool cache_claim(const struct root *root, uint64_t topic);
void cache_release(const struct root *root);

/* Renews the root's claims if `progress` differs from the last one. */
void cache_renew(const struct root *root, uint64_t progress);

/* 0 unless another process has the claim; otherwise it grows as that is renewed. */
unsigned cache_pulse(const struct root *root, uint64_t topic);

/* A GPU kernel has an entry for each of its cases, in numbered slots. These two are for its worker. The
   caller frees what it gets, which is NULL for an empty slot. A case goes into the first empty one, or else
   into any. */
void *cache_get_kernel(struct store_key identity, unsigned slot, size_t *size);
void cache_put_kernel(const struct function *function, struct store_key identity, struct bytes contents);
