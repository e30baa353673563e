#include "specializer/heat.h"

#include "common/options.h"
#include "patcher/unwind.h"
#include "specializer/value_map.h"

enum { HALF_LIFE_SAMPLES = 128, MAX_FRAMES = 24, SHORT_CALL_NS = 1500 };

static struct value_map recent, own_ns; /* by function; the former in samples */
static double recent_total, saved_ns;

static struct root *root_of_clone(struct roots *roots, uint64_t address, const struct clone **found)
{
    for (struct root *root = roots->list; root < roots->list + roots->count; root++)
        for (*found = root->clones; *found < root->clones + root->clone_count; ++*found)
            if (range_holds((*found)->code, address))
                return root;
    return NULL;
}

struct owner {
    const struct function *function;
    struct root *root;
    const struct clone *clone;
};

static struct owner owner_of(struct roots *roots, uint64_t address)
{
    struct owner owner = {0};
    if (!range_holds((struct range){app_facts()->arena_code, app_facts()->arena_end}, address)) {
        owner.function = function_at(address);
        owner.root = roots_find(roots, owner.function);
    } else if ((owner.root = root_of_clone(roots, address, &owner.clone))) {
        owner.function = owner.root->function;
    }
    return owner;
}

static bool passes_heat(struct owner owner)
{
    struct refusal why;
    if (!owner.function || !image_is_fat(owner.function->image, &why))
        return true;
    const struct root *root = owner.root;
    return root && !root->function->loop &&
           (root->why.reason == REASON_NO_SITE || (root->call_ns > 0 && root->call_ns < SHORT_CALL_NS));
}

static void warm(const struct function *function)
{
    map_set(&recent, function, map_get(&recent, function) + 1);
}

static void warm_callers(struct roots *roots, const struct sample *sample, struct owner owner)
{
    uint64_t frames[MAX_FRAMES];
    const struct function *warmed[MAX_FRAMES] = {owner.function};
    int count = unwind_sample(sample, frames, MAX_FRAMES);
    for (int i = 1; i < count && passes_heat(owner); i++) {
        struct refusal why;
        owner = owner_of(roots, frames[i]);
        bool fresh = owner.function && image_is_fat(owner.function->image, &why);
        for (int earlier = 0; earlier < i; earlier++)
            fresh &= warmed[earlier] != owner.function;
        warmed[i] = owner.function;
        if (fresh)
            warm(owner.function);
    }
}

void heat_add(struct roots *roots, const struct sample *sample, double ns)
{
    roots->cpu_ns += ns;
    if (++recent_total >= 2 * HALF_LIFE_SAMPLES) {
        recent_total /= 2;
        for (size_t i = 0; i < recent.capacity; i++)
            recent.entries[i].number /= 2;
    }
    struct owner owner = owner_of(roots, sample->registers[DWARF_RIP]);
    if (!owner.function)
        return;
    warm(owner.function);
    if (owner.root)
        owner.root->cpu_ns += ns;
    if (!owner.clone)
        map_set(&own_ns, owner.function, map_get(&own_ns, owner.function) + ns);
    else if (owner.clone->after.ns > 0 && owner.clone->before.ns > owner.clone->after.ns)
        saved_ns += ns * (owner.clone->before.ns / owner.clone->after.ns - 1);
    if (passes_heat(owner))
        warm_callers(roots, sample, owner);
}

double heat_of(const struct function *function)
{
    double samples = map_get(&recent, function), share = samples / recent_total;
    return samples >= (share >= 0.5 ? 2 : share >= 0.1 ? 3 : 5) ? share : 0;
}

void heat_reset(const struct function *function)
{
    map_set(&recent, function, 0);
}

const struct function *heat_hottest(bool (*accept)(const struct function *))
{
    const struct function *best = NULL;
    double most = options.hot_percent / 100.0;
    for (size_t i = 0; i < recent.capacity; i++) {
        const struct function *function = recent.entries[i].key;
        if (function && heat_of(function) >= most && accept(function)) {
            best = function;
            most = heat_of(function);
        }
    }
    return best;
}

double heat_own_ns(const struct function *function)
{
    return map_get(&own_ns, function);
}

double heat_saved_ns(void)
{
    return saved_ns;
}
