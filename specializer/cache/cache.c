#include "specializer/cache/cache.h"

#include "common/base/options.h"
#include "specializer/cache/cache_key.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An entry is a summary, and then, oldest first, each live clone with its object and its bindings. If there
   are none, the bindings follow on which its reason rests. The index is stored under `setting`, so a start
   never lists the directory. */
enum { INDEX_PATIENCE_NS = 200 * MS, ALIGNMENT = 16 };

static struct store *store;
static struct store_key setting, command;
static struct cache_index stored;

static struct store_key key_of(struct function_id id)
{
    return store_hash(setting, &id, sizeof id);
}

static struct cache_index read_index(void)
{
    size_t size = 0;
    struct function_id *ids = store_get(store, setting, &size);
    return (struct cache_index){ids, ids ? size / sizeof *ids : 0};
}

static bool index_holds(struct cache_index index, struct function_id id)
{
    FOR_LIST (known, index)
        if (memcmp(known, &id, sizeof id) == 0)
            return true;
    return false;
}

/* A root that is missing from the index only gets its clones later, once it is hot. */
static void add_to_index(struct function_id id)
{
    if (index_holds(stored, id))
        return;
    (void)store_claim(store, setting, INDEX_PATIENCE_NS);
    struct cache_index index = read_index();
    if (!index_holds(index, id)) {
        index.items = reallocate(index.items, index.count + 1, sizeof id);
        index.items[index.count++] = id;
        (void)store_put(store, setting, index.items, index.count * sizeof id);
    }
    store_release(store, setting);
    free(index.items);
}

void cache_open(const char *path)
{
    /* Only a compile has IR to dump. */
    if (!path || options.dump || !(store = store_open(path)))
        return;
    setting = key_of_setting();
    command = key_of_command();
    stored = read_index();
}

bool cache_is_open(void)
{
    return store;
}

struct cache_index cache_index(void)
{
    return stored;
}

/* A long chain loses its second clone, since a loop's first is the only one that can end it. */
static unsigned list_chain(const struct root *root, const struct clone **chain)
{
    unsigned count = 0;
    FOR_LIST (clone, root->clones) {
        if ((*clone)->withdrawn_at_ns || !(*clone)->bindings.size)
            continue;
        if (count == MAX_STORED)
            memmove((void *)(chain + 1), (const void *)(chain + 2), (--count - 1) * sizeof *chain);
        chain[count++] = *clone;
    }
    return count;
}

/* The other reasons cost no compile to find again, or are accidents of this run. */
static bool is_worth_remembering(enum reason reason)
{
    return reason == REASON_NOTHING_STABLE || reason == REASON_NOT_FASTER || reason == REASON_GUARDS_FAIL ||
           reason == REASON_DIFFERS || reason == REASON_COMPILER_FAILED;
}

static void append(FILE *stream, const void *bytes, size_t size)
{
    static const char padding[ALIGNMENT];
    (void)fwrite(size ? bytes : padding, 1, size, stream);
    (void)fwrite(padding, 1, align_up(size, ALIGNMENT) - size, stream);
}

void cache_save(const struct root *root, struct bytes grounds)
{
    const struct clone *chain[MAX_STORED];
    unsigned count = store ? list_chain(root, chain) : 0;
    if (!count && (!store || root->known.is_tuning || !is_worth_remembering(root->why.reason)))
        return;
    struct cache_summary summary = {
        function_identify(root->function), {command.high, command.low}, root->why, "", root->known, count,
        count ? chain[count - 1]->hash : 0};
    memcpy(summary.notes, root->notes, sizeof summary.notes);
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    append(stream, &summary, sizeof summary);
    for (unsigned i = 0; i < count; i++) {
        append(stream, chain[i], sizeof *chain[i]);
        append(stream, chain[i]->object.data, chain[i]->object.size);
        append(stream, chain[i]->bindings.data, chain[i]->bindings.size);
    }
    if (count)
        add_to_index(summary.id);
    else
        (void)fwrite(grounds.data ? grounds.data : (const uint8_t *)"", 1, grounds.size, stream);
    (void)fclose(stream);
    int result = store_put(store, key_of(summary.id), bytes, size);
    if (result < 0)
        root_log(root->function, "not cached: %s", strerror(-result));
    free(bytes);
}

void cache_forget(const struct root *root)
{
    if (store)
        store_remove(store, key_of(function_identify(root->function)));
}

void cache_entry_close(struct cache_entry *entry)
{
    for (unsigned i = 0; i < entry->offer_count; i++)
        bindings_free(entry->offers[i].bindings);
    free(entry->summary);
}

static bool has_had(const struct root *root, const struct clone *clone)
{
    for (size_t i = 0; root && i < root->clones.count; i++)
        if (root->clones.items[i]->hash == clone->hash)
            return true;
    return false;
}

/* NULL if the entry ends too soon. */
static const uint8_t *take(struct bytes *rest, size_t size)
{
    if (size > rest->size || align_up(size, ALIGNMENT) > rest->size)
        return NULL;
    const uint8_t *taken = rest->data;
    *rest = (struct bytes){taken + align_up(size, ALIGNMENT), rest->size - align_up(size, ALIGNMENT)};
    return taken;
}

bool cache_entry_open(struct cache_entry *entry, struct function_id id, const struct root *root)
{
    struct bytes rest = {0};
    entry->offer_count = 0;
    const struct cache_summary *summary = entry->summary =
        store ? store_get(store, key_of(id), &rest.size) : NULL;
    rest.data = (const uint8_t *)summary;
    if (!summary || !take(&rest, sizeof *summary) || memcmp(&summary->id, &id, sizeof id) != 0)
        return false;
    /* What tells of failure holds only for the same command, as other arguments may well bring other values.
     */
    entry->same_command = summary->command[0] == command.high && summary->command[1] == command.low;
    if (!entry->same_command && (!summary->clone_count || summary->known.probes > options.max_probes))
        return false;
    if (!summary->clone_count && rest.size) {
        struct bindings *grounds = bindings_load(rest.data, rest.size);
        bool hold = grounds;
        bindings_free(grounds);
        return hold;
    }
    for (unsigned i = 0; i < summary->clone_count && i < MAX_STORED; i++) {
        struct cache_offer *offer = &entry->offers[entry->offer_count];
        struct clone *clone = &offer->clone;
        const uint8_t *stored_clone = take(&rest, sizeof *clone);
        if (!stored_clone)
            return false;
        memcpy(clone, stored_clone, sizeof *clone);
        if (!(clone->object.data = take(&rest, clone->object.size)) ||
            !(clone->bindings.data = take(&rest, clone->bindings.size)))
            return false;
        offer->bindings =
            has_had(root, clone) ? NULL : bindings_load(clone->bindings.data, clone->bindings.size);
        entry->offer_count += offer->bindings != NULL;
    }
    if (entry->offer_count)
        add_to_index(id);
    return true;
}

bool cache_claim(const struct root *root)
{
    return !store || store_claim(store, key_of(function_identify(root->function)), 0) != -ETIMEDOUT;
}

void cache_release(const struct root *root)
{
    if (store)
        store_release(store, key_of(function_identify(root->function)));
}
