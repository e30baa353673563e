#include "specializer/driver/recall.h"

#include "common/base/options.h"
#include "specializer/cache/cache.h"
#include "specializer/codegen/clone.h"
#include "specializer/codegen/profilers.h"
#include "specializer/driver/agenda.h"
#include "specializer/driver/install.h"
#include "specializer/driver/lifecycle.h"
#include "specializer/driver/pool.h"
#include "specializer/replay/ledger.h"

#include <sys/param.h>

enum { LEAST_POLL_NS = 20 * MS };

static struct clone *live_relative(const struct root *root, const struct clone *clone)
{
    FOR_LIST (other, root->clones)
        if (!(*other)->withdrawn_at_ns && (*other)->lineage == clone->lineage)
            return *other;
    return NULL;
}

/* Puts the clone in front of the chain, or in the place of the head that it was tuned from. */
static bool install(struct root *root, struct cache_offer *offer)
{
    const struct function *function = root->function;
    struct footing *footing = &root->footing;
    struct clone *clone = &offer->clone, *head = root_head(root), *replaced = live_relative(root, clone);
    /* A clone that has another in front cannot be swapped, and one that a ledger fed has to stay in front. */
    bool has_place =
        replaced ? replaced == head
                 : !(head && footing->ledger.entry && !head->cached) && root_chain(root).count < MAX_STORED;
    struct refusal why;
    if (!has_place || !(footing->site.key ||
                        site_open_entry(&footing->site, function->code, image_fd(function->image), &why)))
        return false;
    uint64_t fallback = replaced ? replaced->fallback : head ? head->entry : footing_generic(footing);
    if (!fallback != !clone->fallback)
        return false;
    clone->fallback = fallback;
    clone->cached = true;
    clone->compile_ns = 0;
    struct linked linked;
    if (!clone_link(function, offer->bindings, clone, &linked, &why)) {
        root_log(function, "a clone from the cache could not be linked (%s)", why.detail);
        return false;
    }
    profilers_announce(&linked, clone->object.data, clone->object.size);
    linked_free(&linked);
    install_settle(root, install_add(root, clone), replaced);
    return true;
}

/* A run may probe afresh, unless this command has been seen to use up all its probes. */
static void learn(struct root *root, const struct cache_entry *entry)
{
    const struct knowledge *stored = &entry->summary->known;
    struct knowledge *known = &root->known;
    known->call_ns = stored->call_ns;
    known->hints = stored->hints;
    known->cautious |= stored->cautious;
    if (!*root->notes)
        memcpy(root->notes, entry->summary->notes, sizeof root->notes);
    if (entry->same_command && stored->probes >= options.max_probes)
        known->probes = MAX(known->probes, stored->probes);
    /* Other arguments bring other values without any drift. */
    if (entry->same_command && !known->history.count)
        known->history = stored->history;
}

static bool take_entry(struct root *root, struct cache_entry *entry)
{
    const struct cache_summary *summary = entry->summary;
    struct knowledge *known = &root->known;
    if (!summary->clone_count) {
        /* A root that has had clones, has a ledger or is having a second look knows of values that the entry
         * may not. */
        if (root->clones.count || root->footing.ledger.entry || known->probes || root->life->failed_at_ns)
            return false;
        learn(root, entry);
        known->probes = options.max_probes;
        root_log(root->function, "the cache knows that it gave nothing");
        lifecycle_fire(root, EVENT_REFUSED, &summary->why);
        return true;
    }
    bool installed = false, was_tuning = known->is_tuning;
    for (unsigned i = 0; i < entry->offer_count; i++)
        installed |= install(root, &entry->offers[i]);
    if (installed) {
        learn(root, entry);
        ledger_catch_up(&root->footing.ledger);
        known->next_variant = 0;
        known->is_tuning = false;
    }
    /* Tuning is about the head, so its progress counts where that is the entry's last clone. A ledger has no
       calls for the cases that came from the cache, so tuning would lose them. */
    const struct clone *head = root_head(root);
    if ((installed || was_tuning) && head && head->hash == summary->head_hash) {
        known->is_tuning = summary->known.is_tuning && !(root->footing.ledger.entry && head->cached);
        known->variant = summary->known.variant;
        known->traits = summary->known.traits;
        known->next_variant = MAX(known->next_variant, summary->known.next_variant);
    }
    if (installed) {
        lifecycle_evict(root);
        lifecycle_fire(root, EVENT_SERVED, NULL);
    }
    return installed || (was_tuning && !known->is_tuning);
}

static bool is_open_to_cache(const struct root *root)
{
    const struct life *life = root->life;
    /* A marked function's clone leads to its ledger, which has to be there first. */
    bool waits = root->step == STEP_VET || root->step == STEP_PREPARE || root->step == STEP_WATCH ||
                 (root->step == STEP_REST && (root->known.is_tuning || root->footing.ledger.entry));
    return waits && !(life->worker && life->worker->is_busy) &&
           root->footing.ledger.is_wanted == (root->footing.ledger.entry != 0);
}

bool recall_root(struct root *root)
{
    if (!cache_is_open() || !is_open_to_cache(root))
        return false;
    struct cache_entry entry;
    bool settled =
        cache_entry_open(&entry, function_identify(root->function), root) && take_entry(root, &entry);
    cache_entry_close(&entry);
    if (settled)
        cache_release(root);
    return settled;
}

/* The agenda finds its roots itself unless a clone awaits one. */
static void restore(struct function_id id)
{
    const struct function *function = function_find(id);
    struct root *root = function ? roots_find(&world.roots, function) : NULL;
    if (function && !root) {
        struct cache_entry entry;
        if (cache_entry_open(&entry, id, NULL) && entry.offer_count)
            root = agenda_add(function, agenda_lists(function));
        cache_entry_close(&entry);
    }
    if (root && !root->clones.count)
        recall_root(root);
}

void recall_all(void)
{
    struct cache_index index = cache_index();
    FOR_LIST (id, index)
        restore(*id);
}

/* The binary may have been opened since the start, or the loader may have bound a symbol that a clone rests
 * on. */
static void restore_beside(const struct function *function)
{
    struct cache_index index = cache_index();
    struct image_id image = function_identify(function).image;
    FOR_LIST (id, index)
        if (memcmp(&id->image, &image, sizeof image) == 0)
            restore(*id);
}

void recall_review(void)
{
    static size_t reviewed;
    static uint64_t due_ns;
    if (!cache_is_open())
        return;
    for (; reviewed < world.roots.list.count; reviewed++) {
        const struct root *root = world.roots.list.items[reviewed];
        if (!root->clones.count && image_is_fat(root->function->image, &(struct refusal){0}))
            restore_beside(root->function);
    }
    /* Ever more seldom, to spare a file system that many machines share. */
    bool is_due = now_ns() >= due_ns;
    if (is_due)
        due_ns = now_ns() + MAX(LEAST_POLL_NS, program_age_ns() / 8);
    FOR_ROOTS (root, &world.roots)
        if (root->step != STEP_WATCH &&
            (is_due || (root->footing.ledger.entry && !root->life->has_recalled))) {
            root->life->has_recalled = root->footing.ledger.entry;
            recall_root(root);
        }
}
