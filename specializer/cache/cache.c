#include "specializer/cache/cache.h"

#include "common/base/options.h"
#include "specializer/cache/cache_key.h"
#include "specializer/codegen/profilers.h"
#include "specializer/driver/agenda.h"
#include "specializer/replay/ledger.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

/* A chain leaves a later run half of a root's table for clones of its own. */
enum { MAX_CHAIN = MAX_CLONES / 2, SHELF_SIZE = 64 << 20, ALIGNMENT = 16 };
enum { LEAST_POLL_NS = 20 * MS, INDEX_PATIENCE_NS = 200 * MS };

/* A clone, as it is stored. Its object follows, and then its bindings. */
struct record {
    _Alignas(ALIGNMENT) struct clone clone; /* no address in it means anything */
    uint64_t hash;
    uint64_t lineage; /* the hash of the clone from which tuning led to this one */
    uint64_t loop_budget, object_size, bindings_size;
    bool has_fallback;
};

/* An entry's first part. The records of the live clones follow, oldest first. If there are none, the bindings
   on which `why` rests do. */
struct summary {
    _Alignas(ALIGNMENT) struct function_id id;
    struct store_key command;
    struct refusal why;
    char notes[NOTE_TEXT_SIZE];
    double call_ns;
    struct history history;
    struct variant variant;
    unsigned next_variant, traits, probes, record_count;
    bool cautious, tuning;
};

/* What this run can use of an entry. */
struct entry {
    struct summary *summary;
    bool same_command;
    struct offer {
        const struct record *record;
        struct bindings *bindings;
    } offers[MAX_CHAIN];
    unsigned offer_count;
};

/* Holds the records of this run's clones, in memory that outlives the worker that made them. */
struct shelf {
    size_t used;
    _Alignas(ALIGNMENT) char bytes[];
};

/* The roots that have had clones. It is stored under `setting`, so a start never lists the directory. */
struct index {
    struct function_id *items;
    size_t count;
};

static struct store *store;
static struct shelf *shelf;
static struct store_key setting, command;
static struct index stored; /* as it was when the run began */

static struct store_key key_of(struct function_id id)
{
    return store_hash(setting, &id, sizeof id);
}

static struct index read_index(void)
{
    size_t size = 0;
    struct function_id *ids = store_get(store, setting, &size);
    return (struct index){ids, ids ? size / sizeof *ids : 0};
}

static bool index_holds(struct index index, struct function_id id)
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
    struct index index = read_index();
    if (!index_holds(index, id)) {
        index.items = reallocate(index.items, index.count + 1, sizeof id);
        index.items[index.count++] = id;
        (void)store_put(store, setting, index.items, index.count * sizeof id);
    }
    store_release(store, setting);
    free(index.items);
}

static size_t record_size(const struct record *record)
{
    return align_up(sizeof *record + record->object_size + record->bindings_size, ALIGNMENT);
}

/* NULL if the shelf is full. The supervisor and its worker may both be here; a record is published by its
   clone. */
static const struct record *shelve(const struct record *record, const void *object, const void *bindings)
{
    size_t at = __atomic_fetch_add(&shelf->used, record_size(record), __ATOMIC_RELAXED);
    if (at + record_size(record) > SHELF_SIZE - sizeof *shelf)
        return NULL;
    char *end = mempcpy(shelf->bytes + at, record, sizeof *record);
    memcpy(mempcpy(end, object, record->object_size), bindings, record->bindings_size);
    return (const struct record *)(shelf->bytes + at);
}

static const char *saved_bindings(const struct record *record)
{
    return (const char *)(record + 1) + record->object_size;
}

void cache_keep(struct clone *clone, const struct clone *replaced, const struct built *built,
                const struct closure *closure)
{
    size_t size = 0;
    void *bindings = store ? bindings_save(closure_bindings(closure), &size) : NULL;
    struct record record = {.clone = *clone,
                            .hash = built->hash,
                            .lineage = replaced && replaced->record ? replaced->record->lineage : built->hash,
                            .object_size = LLVMGetBufferSize(built->object),
                            .bindings_size = size,
                            .has_fallback = clone->fallback};
    uint64_t budget = clone->tallies + offsetof(struct tallies, loop_budget);
    if (bindings && app_read(budget, &record.loop_budget, sizeof record.loop_budget) >= 0)
        clone->record = shelve(&record, LLVMGetBufferStart(built->object), bindings);
    free(bindings);
}

/* A long chain loses its second clone, since a loop's first is the only one that can end it. */
static unsigned list_chain(const struct root *root, const struct record **chain)
{
    unsigned count = 0;
    for (const struct clone *clone = root->clones; clone < root->clones + root->clone_count; clone++) {
        if (clone->withdrawn_at_ns || !clone->record)
            continue;
        if (count == MAX_CHAIN)
            memmove((void *)(chain + 1), (const void *)(chain + 2), (--count - 1) * sizeof *chain);
        chain[count++] = clone->record;
    }
    return count;
}

/* The other reasons cost no compile to find again, or are accidents of this run. */
static bool is_worth_remembering(enum reason reason)
{
    return reason == REASON_NOTHING_STABLE || reason == REASON_NOT_FASTER || reason == REASON_GUARDS_FAIL ||
           reason == REASON_DIFFERS || reason == REASON_COMPILER_FAILED;
}

void cache_save(const struct root *root, enum task next, const struct closure *closure)
{
    const struct record *chain[MAX_CHAIN];
    unsigned count = store ? list_chain(root, chain) : 0;
    if (!count && (!store || next != TASK_NONE || !is_worth_remembering(root->why.reason)))
        return;
    struct summary summary = {.id = function_identify(root->function),
                              .command = command,
                              .why = root->why,
                              .call_ns = root->call_ns,
                              .history = root->history,
                              .variant = root->variant,
                              .next_variant = root->next_variant,
                              .traits = root->traits,
                              .probes = root->probes,
                              .record_count = count,
                              .cautious = root->cautious,
                              .tuning = next == TASK_TUNE};
    memcpy(summary.notes, root->notes, sizeof summary.notes);
    size_t size = 0;
    void *grounds = !count && closure ? bindings_save(closure_bindings(closure), &size) : NULL;
    size_t total = sizeof summary + size;
    for (unsigned i = 0; i < count; i++)
        total += record_size(chain[i]);
    char *bytes = allocate(total, 1), *end = mempcpy(bytes, &summary, sizeof summary);
    for (unsigned i = 0; i < count; i++)
        end = mempcpy(end, chain[i], record_size(chain[i]));
    if (grounds)
        memcpy(end, grounds, size);
    if (count)
        add_to_index(summary.id);
    int result = store_put(store, key_of(summary.id), bytes, total);
    if (result < 0)
        root_log(root, "not cached: %s", strerror(-result));
    free(bytes);
    free(grounds);
}

static void entry_close(struct entry *entry)
{
    for (unsigned i = 0; i < entry->offer_count; i++)
        bindings_free(entry->offers[i].bindings);
    free(entry->summary);
}

static bool has_had(const struct root *root, const struct record *record)
{
    for (unsigned i = 0; root && i < root->clone_count; i++)
        if (root->clones[i].record && root->clones[i].record->hash == record->hash)
            return true;
    return false;
}

/* Offers the clones that are new to `root` (which may be NULL), and whose binaries are the same. What tells
   of failure holds only for the same command, as other arguments may well bring other values. */
static bool entry_open(struct entry *entry, struct function_id id, const struct root *root)
{
    size_t size = 0, at = sizeof(struct summary);
    char *bytes = store_get(store, key_of(id), &size);
    *entry = (struct entry){.summary = (struct summary *)bytes};
    const struct summary *summary = entry->summary;
    if (!bytes || size < at || memcmp(&summary->id, &id, sizeof id) != 0)
        return false;
    entry->same_command = memcmp(&summary->command, &command, sizeof command) == 0;
    if (!entry->same_command && (!summary->record_count || summary->probes > options.max_probes))
        return false;
    if (!summary->record_count && size > at) {
        struct bindings *grounds = bindings_load(bytes + at, size - at);
        bool hold = grounds;
        bindings_free(grounds);
        return hold;
    }
    for (unsigned i = 0; i < MIN(summary->record_count, MAX_CHAIN); i++) {
        const struct record *record = (const struct record *)(bytes + at);
        if (size - at < sizeof *record || size - at < record_size(record))
            return false;
        at += record_size(record);
        struct bindings *bindings =
            has_had(root, record) ? NULL : bindings_load(saved_bindings(record), record->bindings_size);
        if (bindings)
            entry->offers[entry->offer_count++] = (struct offer){record, bindings};
    }
    return true;
}

static struct clone *live_relative(struct root *root, const struct record *record)
{
    for (struct clone *clone = root->clones; clone < root->clones + root->clone_count; clone++)
        if (!clone->withdrawn_at_ns && clone->record && clone->record->lineage == record->lineage)
            return clone;
    return NULL;
}

static bool open_site(struct root *root, struct refusal *why)
{
    const struct function *function = root->function;
    return root->site.key ||
           (function->loop ? site_open_loop(&root->site, function->slot, why)
                           : site_open_entry(&root->site, function->code, image_fd(function->image), why));
}

/* Puts the clone in front of the chain, or in the place of the head that it was tuned from. */
static bool install(struct root *root, struct offer offer)
{
    const struct record *record = offer.record;
    struct clone *head = root_head(root), *replaced = live_relative(root, record), clone = record->clone;
    /* A clone that has another in front cannot be swapped, and one that a ledger fed has to stay in front. */
    bool has_place = replaced
                         ? replaced == head && root->clone_count < MAX_CLONES
                         : !(head && root->ledger.entry && !head->cached) && root->clone_count < MAX_CHAIN;
    struct refusal why;
    if (!has_place || !open_site(root, &why))
        return false;
    uint64_t generic = root->ledger.entry ? root->ledger.entry : root->site.original;
    clone.fallback = replaced ? replaced->fallback : head ? head->entry : generic;
    struct linked linked;
    if (record->has_fallback != (clone.fallback != 0))
        return false;
    if (!clone_link(root, record + 1, record->object_size, offer.bindings, &clone, &linked, &why)) {
        root_log(root, "a clone from the cache could not be linked (%s)", why.detail);
        return false;
    }
    app_write(clone.tallies + offsetof(struct tallies, loop_budget), &record->loop_budget,
              sizeof record->loop_budget);
    profilers_announce(&linked, record + 1, record->object_size);
    linked_free(&linked);
    if (site_settle(&root->site, clone.entry) < 0)
        return false;
    clone.record = shelve(record, record + 1, saved_bindings(record));
    clone.cached = true;
    clone.compile_ns = clone.hits = clone.misses = 0;
    root_add_clone(root, &clone);
    if (replaced)
        clone_withdraw(replaced);
    root->hash = record->hash;
    root_log(root, "live (%s, from the cache)", clone.variant);
    return true;
}

/* A run may probe afresh, unless this command has been seen to use up all its probes. */
static void recall(struct root *root, const struct entry *entry)
{
    const struct summary *summary = entry->summary;
    root->call_ns = summary->call_ns;
    root->cautious |= summary->cautious;
    if (!*root->notes)
        memcpy(root->notes, summary->notes, sizeof root->notes);
    if (entry->same_command && summary->probes >= options.max_probes)
        root->probes = MAX(root->probes, summary->probes);
    /* Other arguments bring other values without any drift. */
    if (entry->same_command && !root->history.count)
        root->history = summary->history;
}

/* Tuning is about the head, so its progress counts where that is the entry's last clone. */
static bool shares_head(const struct root *root, const struct summary *summary)
{
    const struct record *last = (const struct record *)(summary + 1);
    for (unsigned i = 1; i < summary->record_count; i++)
        last = (const struct record *)((const char *)last + record_size(last));
    return last->hash == root->hash;
}

static bool take_entry(struct root *root, const struct entry *entry)
{
    const struct summary *summary = entry->summary;
    if (!summary->record_count) {
        /* A root that has had clones, or has a ledger, knows of values that the entry may not. */
        if (root->clone_count || root->ledger.entry)
            return false;
        recall(root, entry);
        root->task = TASK_NONE;
        root_log(root, "the cache knows that it gave nothing");
        root_conclude(root, &summary->why);
        return true;
    }
    bool installed = false;
    for (unsigned i = 0; i < entry->offer_count; i++)
        installed |= install(root, entry->offers[i]);
    if (installed) {
        recall(root, entry);
        add_to_index(summary->id);
        ledger_catch_up(root);
        root->task = TASK_NONE;
        root->next_variant = 0;
    }
    if ((installed || root->task == TASK_TUNE) && root_head(root) && shares_head(root, summary)) {
        /* A ledger has no calls for the cases that came from the cache, so tuning would lose them. */
        bool tunable = !root->ledger.entry || !root_head(root)->cached;
        root->task = summary->tuning && tunable ? TASK_TUNE : TASK_NONE;
        root->variant = summary->variant;
        root->traits = summary->traits;
        root->next_variant = MAX(root->next_variant, summary->next_variant);
    }
    return installed || root->task == TASK_NONE;
}

bool cache_adopt(struct root *root)
{
    /* A marked function's clone leads to its ledger, which has to be there first. */
    if (!store || (root->ledger.is_wanted && !root->ledger.entry))
        return false;
    struct entry entry;
    bool settled = entry_open(&entry, function_identify(root->function), root) && take_entry(root, &entry);
    entry_close(&entry);
    return settled;
}

void cache_claim(const struct root *root)
{
    /* The other process may be on a busy machine, and waits for calls besides. */
    uint64_t patience_ns = 3 * (uint64_t)options.max_compile_seconds * SECOND;
    if (store && !(root->ledger.is_wanted && !root->ledger.entry))
        (void)store_claim(store, key_of(function_identify(root->function)), patience_ns);
}

/* The agenda finds its roots itself unless a clone awaits one. */
static bool restore(struct roots *roots, struct function_id id)
{
    const struct function *function = function_find(id);
    struct root *root = function ? roots_find(roots, function) : NULL;
    if (root)
        return root->task == TASK_VET && !root->working && cache_adopt(root);
    if (!function)
        return false;
    struct entry entry;
    if (entry_open(&entry, id, NULL) && entry.offer_count && (root = agenda_add(function))) {
        if (root->task != TASK_NONE && !root->ledger.is_wanted)
            take_entry(root, &entry);
        /* A loop's root has its site from the start. */
        struct refusal why;
        if (function->loop && !open_site(root, &why)) {
            root->task = TASK_NONE;
            root_conclude(root, &why);
        }
    }
    entry_close(&entry);
    return root;
}

void cache_open(const char *path, struct roots *roots)
{
    /* Only a compile has IR to dump. */
    if (!path || options.dump)
        return;
    shelf = mmap(NULL, SHELF_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (shelf == MAP_FAILED || !(store = store_open(path)))
        return;
    setting = key_of_setting();
    command = key_of_command();
    stored = read_index();
    FOR_LIST (id, stored)
        restore(roots, *id);
}

static bool is_installed(const struct roots *roots, struct function_id id)
{
    for (const struct root *root = roots->list; root < roots->list + roots->count; root++)
        if (root->clone_count && !root->unloaded && root->function->loop == id.loop &&
            root->function->code.start - image_base(root->function->image) == id.offset &&
            function_identify(root->function).image.hash == id.image.hash)
            return true;
    return false;
}

/* The binary may have been opened since the start, or the loader may have bound a symbol that a clone rests
   on. */
static bool restore_beside(struct roots *roots, const struct function *function)
{
    struct image_id image = function_identify(function).image;
    bool changed = false;
    FOR_LIST (id, stored)
        if (memcmp(&id->image, &image, sizeof image) == 0 && !is_installed(roots, *id))
            changed |= restore(roots, *id);
    return changed;
}

bool cache_review(struct roots *roots)
{
    static unsigned reviewed;
    static uint64_t due_ns;
    if (!store)
        return false;
    bool changed = false, due = now_ns() >= due_ns;
    for (; reviewed < roots->count; reviewed++) {
        const struct root *root = &roots->list[reviewed];
        const struct clone *head = root_head(root);
        if (!(head && head->cached) && image_is_fat(root->function->image, &(struct refusal){0}))
            changed |= restore_beside(roots, root->function);
    }
    /* Ever more seldom, to spare a file system that many machines share. */
    if (due)
        due_ns = now_ns() + MAX(LEAST_POLL_NS, program_age_ns() / 8);
    for (struct root *root = roots->list; due && root < roots->list + roots->count; root++)
        if (!root->working && !root->unloaded && root->task != TASK_NONE && root->task != TASK_WATCH)
            changed |= cache_adopt(root);
    return changed;
}
