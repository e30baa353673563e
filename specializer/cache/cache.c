#include "specializer/cache/cache.h"

#include "common/base/demangle.h"
#include "common/base/options.h"
#include "common/base/short_name.h"
#include "common/protocol/kernels.h"
#include "specializer/cache/cache_key.h"
#include "specializer/cache/ranks.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* An entry is a summary, and then, oldest first, each live clone with its object and its bindings. If there
   are none, the bindings follow on which its reason rests. The index is stored under `setting`, so a start
   never lists the directory. */
enum { WRITER_PATIENCE_NS = 200 * MS, PULSE_NS = 40 * MS, ALIGNMENT = 16 };

static struct store *store;
static struct store_key setting, command;
static struct cache_index stored;
static uint64_t started_at_ns; /* by the calendar; 0 in a job's store, where every entry is from a peer */

struct claim {
    const struct root *root;
    uint64_t topic, progress, renewed_ns;
    unsigned pulse;
};
static LIST(struct claim) claims;

static uint64_t calendar_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * SECOND + now.tv_nsec;
}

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
    (void)store_claim(store, setting, WRITER_PATIENCE_NS);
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
    if (options.dump)
        return;
    store = path ? store_open(path) : NULL;
    if (!store && !(options.share && ranks_own() >= 0))
        return;
    setting = key_of_setting();
    command = key_of_command();
    if (store)
        started_at_ns = calendar_ns() - program_age_ns();
    else
        store = ranks_join(setting);
    (void)cache_version();
}

uint64_t cache_version(void)
{
    static uint64_t indexed;
    ranks_review();
    uint64_t version = store ? store_version(store) : 1;
    if (store && version != indexed) {
        free(stored.items);
        stored = read_index();
    }
    return indexed = version;
}

bool cache_is_open(void)
{
    return store;
}

bool cache_lasts(void)
{
    return started_at_ns;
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
           reason == REASON_DIFFERS || reason == REASON_COMPILER_FAILED || reason == REASON_OUT_OF_TIME ||
           reason == REASON_OUT_OF_MEMORY;
}

static void append(FILE *stream, const void *bytes, size_t size)
{
    static const char padding[ALIGNMENT];
    (void)fwrite(size ? bytes : padding, 1, size, stream);
    (void)fwrite(padding, 1, align_up(size, ALIGNMENT) - size, stream);
}

/* Behind the root's own clones come those that peers have made for other values. One without
 * guards would hide the rest. */
static unsigned add_others(const struct cache_entry *old, const struct clone **chain, unsigned count)
{
    unsigned own = count;
    for (const struct cache_offer *offer = old->offers; offer < old->offers + old->offer_count; offer++) {
        bool is_new = count < MAX_STORED && *offer->clone.guards;
        for (unsigned i = 0; i < own; i++)
            is_new &=
                chain[i]->lineage != offer->clone.lineage && chain[i]->plan_hash != offer->clone.plan_hash;
        if (is_new)
            chain[count++] = &offer->clone;
    }
    return count;
}

static struct cache_label label_of(const struct function *function, unsigned clone_count)
{
    struct cache_label label = {CACHE_LABEL_MAGIC, function->loop, clone_count, "", ""};
    char *name = demangle(function->name), *shorter = short_name(name, sizeof label.function - 1);
    (void)snprintf(label.function, sizeof label.function, "%s", shorter);
    (void)snprintf(label.file, sizeof label.file, "%s", image_path(function->image));
    free(shorter);
    free(name);
    return label;
}

void cache_save(const struct root *root, struct bytes grounds)
{
    const struct clone *chain[MAX_STORED];
    unsigned count = store ? list_chain(root, chain) : 0;
    if (!count && (!store || !is_worth_remembering(root->why.reason)))
        return;
    struct cache_summary summary = {.id = function_identify(root->function),
                                    .command = {command.high, command.low},
                                    .why = count ? (struct refusal){0} : root->why,
                                    .known = root->known,
                                    .head_hash = count ? chain[count - 1]->hash : 0};
    memcpy(summary.notes, root->notes, sizeof summary.notes);
    (void)store_claim(store, key_of(summary.id), WRITER_PATIENCE_NS);
    struct cache_entry old;
    if (cache_entry_open(&old, summary.id, root) && old.is_from_peer)
        count = add_others(&old, chain, count);
    summary.clone_count = count;
    summary.label = label_of(root->function, count);
    summary.saved_at_ns = calendar_ns();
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
    store_release(store, key_of(summary.id));
    if (result < 0)
        root_log(root->function, "not cached: %s", strerror(-result));
    cache_entry_close(&old);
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
    entry->is_from_peer =
        summary->saved_at_ns > started_at_ns && (!started_at_ns || summary->saved_at_ns <= calendar_ns());
    /* What tells of failure holds only for the same command, as other arguments may well bring other values.
       So may another rank. */
    entry->same_command =
        !entry->is_from_peer && summary->command[0] == command.high && summary->command[1] == command.low;
    if (!entry->same_command && !entry->is_from_peer &&
        (!summary->clone_count || summary->known.probes > options.max_probes))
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

struct unit_head {
    _Alignas(ALIGNMENT) struct cache_label label;
    struct unit_summary summary;
    size_t object_size, bindings_size; /* 0 for one that has failed */
    struct store_key command;
    uint64_t deferred_to_ns;
};

static struct store_key unit_key(void)
{
    return key_of((struct function_id){0});
}

void cache_save_unit(const struct unit *unit, struct bytes object, struct bytes bindings)
{
    if (!store || !object.size || !bindings.size)
        return;
    struct unit_head head = {
        {CACHE_LABEL_MAGIC, 0, 1, "the unit", ""}, unit->summary, object.size, bindings.size, command, 0};
    (void)snprintf(head.label.file, sizeof head.label.file, "%s",
                   image_path(function_find(unit->parts->id)->image));
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    append(stream, &head, sizeof head);
    append(stream, unit->parts, unit->summary.count * sizeof *unit->parts);
    append(stream, object.data, object.size);
    append(stream, bindings.data, bindings.size);
    (void)fclose(stream);
    (void)store_put(store, unit_key(), bytes, size);
    free(bytes);
}

bool cache_open_unit(struct cached_unit *cached, struct unit *unit)
{
    struct bytes rest = {0};
    *cached = (struct cached_unit){.blob = store ? store_get(store, unit_key(), &rest.size) : NULL};
    rest.data = cached->blob;
    const struct unit_head *head = cached->blob ? (const void *)take(&rest, sizeof *head) : NULL;
    const uint8_t *parts = head && head->summary.count <= MAX_PARTS
                               ? take(&rest, head->summary.count * sizeof *unit->parts)
                               : NULL;
    const uint8_t *object = parts ? take(&rest, head->object_size) : NULL,
                  *bindings = object ? take(&rest, head->bindings_size) : NULL;
    if (head && memcmp(&head->command, &command, sizeof command) == 0)
        cached->deferred_to_ns = head->deferred_to_ns;
    if (!bindings || !(cached->bindings = bindings_load(bindings, head->bindings_size))) {
        free(cached->blob);
        return false;
    }
    cached->object = (struct bytes){object, head->object_size};
    unit->summary = head->summary;
    memcpy(unit->parts, parts, head->summary.count * sizeof *unit->parts);
    return true;
}

void cache_close_unit(struct cached_unit *cached)
{
    bindings_free(cached->bindings);
    free(cached->blob);
}

void cache_update_unit(const struct unit *unit)
{
    size_t size = 0;
    struct unit_head *head = store ? store_get(store, unit_key(), &size) : NULL;
    if (head && size > sizeof *head && head->summary.made_at_ns == unit->summary.made_at_ns) {
        head->summary.gain = unit->summary.gain;
        (void)store_put(store, unit_key(), head, size);
    }
    free(head);
}

void cache_defer_unit(uint64_t age_ns)
{
    struct unit_head head = {
        .label = {CACHE_LABEL_MAGIC, 0, 0, "the unit", ""}, .command = command, .deferred_to_ns = age_ns};
    if (store)
        (void)store_put(store, unit_key(), &head, sizeof head);
}

void cache_forget_unit(void)
{
    if (store)
        store_remove(store, unit_key());
}

static struct store_key kernel_key(struct store_key identity, unsigned slot)
{
    return store_hash(store_hash(setting, &identity, sizeof identity), &slot, sizeof slot);
}

void *cache_get_kernel(struct store_key identity, unsigned slot, size_t *size)
{
    char *blob = store ? store_get(store, kernel_key(identity, slot), size) : NULL;
    *size = blob && *size > sizeof(struct cache_label) ? *size - sizeof(struct cache_label) : 0;
    return blob ? memmove(blob, blob + sizeof(struct cache_label), *size) : NULL;
}

void cache_put_kernel(const struct function *function, struct store_key identity, struct bytes contents)
{
    if (!store)
        return;
    unsigned slot = 0;
    size_t size = 0;
    for (void *taken; slot < MAX_KERNEL_CASES && (taken = cache_get_kernel(identity, slot, &size)); slot++)
        free(taken);
    struct cache_label *label = allocate(sizeof *label + contents.size, 1);
    *label = label_of(function, 1);
    memcpy(label + 1, contents.data, contents.size);
    (void)store_put(
        store, kernel_key(identity, slot < MAX_KERNEL_CASES ? slot : calendar_ns() / US % MAX_KERNEL_CASES),
        label, sizeof *label + contents.size);
    free(label);
}

static struct store_key claim_key(const struct root *root, uint64_t topic)
{
    return store_hash(root->function ? key_of(function_identify(root->function)) : unit_key(), &topic,
                      sizeof topic);
}

bool cache_claim(const struct root *root, uint64_t topic)
{
    FOR_LIST (claim, claims)
        if (claim->root == root && claim->topic == topic)
            return true;
    int result = store ? store_claim(store, claim_key(root, topic), 0) : -ENOENT;
    if (!result)
        LIST_ADD(claims, (struct claim){.root = root, .topic = topic});
    return result != -ETIMEDOUT;
}

void cache_release(const struct root *root)
{
    for (size_t i = claims.count; i-- > 0;)
        if (claims.items[i].root == root) {
            store_release(store, claim_key(root, claims.items[i].topic));
            claims.items[i] = claims.items[--claims.count];
        }
}

void cache_renew(const struct root *root, uint64_t progress)
{
    FOR_LIST (claim, claims)
        if (claim->root == root && claim->progress != progress && now_ns() - claim->renewed_ns >= PULSE_NS) {
            *claim = (struct claim){root, claim->topic, progress, now_ns(), claim->pulse + 1};
            store_renew(store, claim_key(root, claim->topic), claim->pulse);
        }
}

unsigned cache_pulse(const struct root *root, uint64_t topic)
{
    return store ? store_pulse(store, claim_key(root, topic)) : 0;
}
