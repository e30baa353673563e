#include "specializer/driver/recall.h"

#include "common/base/options.h"
#include "patcher/profilers.h"
#include "specializer/cache/cache.h"
#include "specializer/codegen/clone.h"
#include "specializer/driver/agenda.h"
#include "specializer/driver/install.h"
#include "specializer/driver/lifecycle.h"
#include "specializer/driver/pool.h"
#include "specializer/model/tunables.h"
#include "specializer/replay/ledger.h"

#include <sys/param.h>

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
    profilers_announce(&linked);
    linked_free(&linked);
    install_settle(root, install_add(root, clone), replaced);
    return true;
}

/* A run may probe afresh, unless this command has been seen to use up all its probes. */
static void learn(struct root *root, const struct cache_entry *entry)
{
    const struct knowledge *stored = &entry->summary->known;
    struct knowledge *known = &root->known;
    if (!entry->is_from_peer || !known->plan_hash) {
        known->call_ns = stored->call_ns;
        known->hints = stored->hints;
    }
    known->cautious |= stored->cautious;
    if (!*root->notes)
        memcpy(root->notes, entry->summary->notes, sizeof root->notes);
    if (entry->same_command && stored->probes >= options.max_probes)
        known->probes = MAX(known->probes, stored->probes);
    /* Other arguments bring other values without any drift. */
    if (entry->same_command && !known->history.count)
        known->history = stored->history;
}

/* A peer's clone may be for other values. A root that has nothing takes it on trust, since it will see its
   guards fail. After that it goes by its own plan, so that ranks do not fill each other's chains. */
static bool wants(const struct root *root, const struct cache_entry *entry, const struct clone *clone)
{
    if (live_relative(root, clone))
        return true;
    if (root->step == STEP_COMPILE || (root->step == STEP_REST && !root->footing.ledger.entry))
        return clone->plan_hash == root->known.plan_hash && (root->step == STEP_COMPILE || !root_head(root));
    return !entry->is_from_peer ||
           (!root->clones.count && !root->known.probes && !root->footing.ledger.entry && *clone->guards);
}

/* A root that has had clones, has a ledger or is having a second look knows of values that the entry may not.
   A peer's failure says something only of its plan. */
static bool shares_failure(const struct root *root, const struct cache_entry *entry)
{
    const struct cache_summary *summary = entry->summary;
    if (!summary->why.reason || root->clones.count || root->footing.ledger.entry || root->life->failed_at_ns)
        return false;
    if (entry->is_from_peer)
        return root->step == STEP_COMPILE && summary->known.plan_hash == root->known.plan_hash;
    return !summary->clone_count && !summary->known.is_tuning && !root->known.probes;
}

/* Tuning is about the head, or about a plan whose first clone has lost. A ledger has no calls for the cases
   that came from the cache, so tuning would lose them. */
static void follow_tuning(struct root *root, const struct cache_summary *summary)
{
    struct knowledge *known = &root->known;
    const struct clone *head = root_head(root);
    if (head ? head->hash != summary->head_hash
             : summary->head_hash || summary->known.plan_hash != known->plan_hash)
        return;
    known->is_tuning = summary->known.is_tuning && !(root->footing.ledger.entry && head && head->cached);
    known->variant = summary->known.variant;
    known->traits = summary->known.traits;
    known->next_variant = MAX(known->next_variant, summary->known.next_variant);
}

static bool take_entry(struct root *root, struct cache_entry *entry)
{
    struct knowledge *known = &root->known;
    bool installed = false, was_tuning = known->is_tuning, is_wanted[MAX_STORED] = {0};
    for (unsigned i = 0; i < entry->offer_count; i++)
        is_wanted[i] = wants(root, entry, &entry->offers[i].clone);
    for (unsigned i = 0; i < entry->offer_count; i++)
        installed |= is_wanted[i] && install(root, &entry->offers[i]);
    bool has_failed = !installed && shares_failure(root, entry);
    if (installed || has_failed) {
        learn(root, entry);
        known->next_variant = 0;
        known->is_tuning = false;
    }
    if (installed || has_failed || was_tuning)
        follow_tuning(root, entry->summary);
    if (installed) {
        ledger_catch_up(&root->footing.ledger);
        lifecycle_evict(root);
        lifecycle_fire(root, EVENT_SERVED, NULL);
    } else if (has_failed) {
        known->probes = entry->is_from_peer ? known->probes : options.max_probes;
        root_log(root->function, "the cache knows that it gave nothing");
        world.budget.poor_attempts++;
        lifecycle_fire(root, EVENT_REFUSED, &entry->summary->why);
    }
    return installed || has_failed || (was_tuning && !known->is_tuning);
}

static bool is_open_to_cache(const struct root *root)
{
    const struct life *life = root->life;
    bool has_plan_only = root->known.plan_hash && !root_head(root);
    /* A marked function's clone leads to its ledger, which has to be there first. */
    bool waits =
        root->step == STEP_VET || root->step == STEP_PREPARE || root->step == STEP_WATCH ||
        (root->step == STEP_COMPILE && life->purpose == PURPOSE_SPECIALIZE) ||
        (root->step == STEP_REST && (root->known.is_tuning || root->footing.ledger.entry || has_plan_only));
    return waits && !(life->worker && life->worker->is_busy) &&
           root->footing.ledger.is_wanted == (root->footing.ledger.entry != 0);
}

/* Brings one root up to date with its entry. True if that leaves it nothing to do for now. */
static bool recall_root(struct root *root)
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

/* Changes with each step, with the calls of a trial, and as a worker computes at more than a crawl. */
static uint64_t progress_of(const struct life *life)
{
    return life->since_ns + life->candidate.called_at_ns +
           process_cpu_ns(life->worker->pid) / (STALLED_CLAIM_NS / 20);
}

void recall_review(void)
{
    static size_t reviewed;
    static uint64_t restored_version;
    if (!cache_is_open())
        return;
    uint64_t version = cache_version();
    if (version != restored_version)
        recall_all();
    restored_version = version;
    for (; reviewed < world.roots.list.count; reviewed++) {
        const struct root *root = world.roots.list.items[reviewed];
        if (!root->clones.count && image_is_fat(root->function->image, &(struct refusal){0}))
            restore_beside(root->function);
    }
    FOR_ROOTS (root, &world.roots) {
        struct life *life = root->life;
        if (life->worker)
            cache_renew(root, progress_of(life));
        if (root->step != STEP_WATCH && is_open_to_cache(root) &&
            (life->recalled_version != version || (root->footing.ledger.entry && !life->has_recalled))) {
            life->recalled_version = version;
            life->has_recalled = root->footing.ledger.entry;
            recall_root(root);
        }
    }
}

/* A root waits once for a topic, and only while that claim lasts and its work goes on. If those that waited
   claimed it next, ranks with values of their own would take turns, and the last would wait for all. */
static bool goes_on_waiting(struct root *root, uint64_t topic, double cpu_ns)
{
    struct wait *wait = &root->life->wait;
    unsigned pulse = wait->is_over ? 0 : cache_pulse(root, topic);
    if (pulse > wait->pulse)
        *wait = (struct wait){topic, pulse, .pulse_at_ns = now_ns(), .pulse_cpu_ns = cpu_ns};
    /* While the root does not run here, it may not run there either, and nothing is lost. */
    bool has_stalled =
        now_ns() - wait->pulse_at_ns > STALLED_CLAIM_NS &&
        (cpu_ns - wait->pulse_cpu_ns > (double)STALLED_CLAIM_NS / 4 || world.app_waits || root->listed);
    if (pulse && has_stalled)
        root_log(root->function, "the process that claimed it has stalled");
    wait->is_over = pulse < wait->pulse || has_stalled;
    if (wait->is_over)
        return false;
    wait->looked_at_ns = now_ns();
    /* Its worker keeps the profile. */
    if (root->step == STEP_COMPILE && root->life->worker)
        root->life->worker->since_ns = now_ns();
    return true;
}

/* The first look at a root is claimed as a whole, which spares the others their profiles. Each compile is
   claimed by its plan, so that only processes with the same values wait for it. */
bool recall_spares(struct root *root, const struct bid *bid)
{
    bool begins = !bid->is_under_way && bid->step != STEP_VET;
    if (!cache_is_open() || bid->purpose == PURPOSE_AUDIT || (!begins && bid->step != STEP_COMPILE))
        return false;
    const struct clone *head = root_head(root);
    if (bid->purpose == PURPOSE_TUNE)
        return begins &&
               (!cache_claim(root, head ? head->lineage : root->known.plan_hash) || recall_root(root));
    if (begins && (root->clones.count || root->known.probes || root->footing.ledger.entry))
        return recall_root(root);
    struct wait *wait = &root->life->wait;
    uint64_t topic = begins ? 0 : root->known.plan_hash;
    bool has_waited = wait->pulse && wait->topic == topic;
    if (!has_waited && !cache_claim(root, topic)) {
        root_log(root->function, "another process has claimed it");
        *wait = (struct wait){topic, 1, .pulse_at_ns = now_ns(), .pulse_cpu_ns = bid->cpu_ns};
        return recall_root(root) || goes_on_waiting(root, topic, bid->cpu_ns) || recall_root(root);
    }
    return (has_waited && goes_on_waiting(root, topic, bid->cpu_ns)) || recall_root(root);
}
