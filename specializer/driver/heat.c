#include "specializer/driver/heat.h"

#include "common/base/options.h"
#include "common/ir/value_map.h"
#include "lifter/binary/marks.h"
#include "patcher/unwind.h"
#include "specializer/driver/life.h"
#include "specializer/model/tunables.h"

#include <sys/param.h>

enum { WINDOW = 256, MAX_FRAMES = MAX_PATH_FRAMES };

/* A sample is unwound only once its callers matter. */
static struct trace {
    struct sample sample;
    uint64_t age_ns;
    const struct function *frames[MAX_FRAMES]; /* innermost first; NULL where unknown */
    int depth;
    bool unwound;
} traces[WINDOW];
static size_t trace_count;

static struct value_map recent, own_ns, reset_at_ns; /* by function; the first in samples */
static double saved_ns, all_ns;

static struct root *root_of_clone(const struct roots *roots, uint64_t address, const struct clone **found)
{
    FOR_ROOTS (root, roots)
        for (size_t i = root->clones.count; i-- > 0;)
            if (range_holds(root->clones.items[i]->code, address)) {
                *found = root->clones.items[i];
                return root;
            }
    return NULL;
}

struct owner heat_owner(const struct roots *roots, uint64_t address)
{
    struct owner owner = {0};
    if (!range_holds((struct range){app_facts()->arena_code, app_facts()->arena_end}, address)) {
        const struct function *function = function_at(address);
        owner.function = function && !function_is_glue(function) ? function : NULL;
        owner.root = roots_find(roots, owner.function);
    } else if ((owner.root = root_of_clone(roots, address, &owner.clone))) {
        owner.function = owner.root->function;
    }
    return owner;
}

/* Asking looks at the file, which is too slow for each frame of each sample. A root is checked afresh. */
bool heat_is_fat(const struct function *function)
{
    static struct value_map answers;
    struct refusal why;
    if (function && map_get(&answers, function->image) == 0)
        map_set(&answers, function->image, image_is_fat(function->image, &why) ? 1 : -1);
    return function && map_get(&answers, function->image) > 0;
}

void heat_add(const struct roots *roots, const struct sample *sample, double ns)
{
    struct owner owner = heat_owner(roots, sample->registers[DWARF_RIP]);
    traces[trace_count++ % WINDOW] = (struct trace){*sample, program_age_ns(), {owner.function}, 1, false};
    all_ns += ns;
    if (owner.root)
        owner.root->cpu_ns += ns;
    if (!owner.clone && owner.function)
        map_set(&own_ns, owner.function, map_get(&own_ns, owner.function) + ns);
    else if (clone_speedup(owner.clone) > 1)
        saved_ns += ns * (clone_speedup(owner.clone) - 1);
}

/* How much of a function's heat its callers get, from 0 to 1. */
static double heat_passed(const struct roots *roots, const struct function *function)
{
    if (function_is_fusible(function))
        return 1;
    if (!heat_is_fat(function)) {
        /* Of code without IR, only the C library's can be replaced in a clone. */
        const struct function *in_libc = function_at(app_facts()->runtime[RUNTIME_strlen]);
        return !function || (in_libc && function->image == in_libc->image);
    }
    const struct root *root = roots_find(roots, function);
    if (!root || function->loop || root->step == STEP_IN_UNIT)
        return 0;
    if (root->known.ends_chain || root->why.reason == REASON_NO_SITE || root_wants_caller(root))
        return 1;
    const struct clone *head = root_head(root);
    /* Once its own clone has had the gain of constants, only the cost of calling is left for its callers. */
    double call_ns = head && head->after.ns > 0 ? head->after.ns : root->known.call_ns;
    return choice_heat_passed(call_ns * (clone_speedup(head) >= SPENT_GAIN ? SPENT_GAIN : 1),
                              life_is_active(root));
}

static void unwind_trace(const struct roots *roots, struct trace *trace)
{
    uint64_t addresses[MAX_FRAMES];
    int count = trace->unwound ? 0 : unwind_sample(&trace->sample, addresses, MAX_FRAMES);
    for (int i = 1; i < count; i++)
        trace->frames[trace->depth++] = heat_owner(roots, addresses[i]).function;
    trace->unwound = true;
}

/* A clone that came after the sample has probably inlined what the sample found beneath it. */
static int first_frame_that_counts(const struct roots *roots, const struct trace *trace)
{
    int first = 0;
    FOR_ROOTS (root, roots) {
        const struct clone *head = root_head(root);
        for (int i = first + 1; head && head->live_at_ns > trace->age_ns && i < trace->depth; i++)
            if (trace->frames[i] && trace->frames[i]->code.start == root->function->code.start)
                first = i;
    }
    return first;
}

static void share_heat(const struct roots *roots, struct trace *trace)
{
    if (heat_passed(roots, trace->frames[0]) > 0)
        unwind_trace(roots, trace);
    int first = first_frame_that_counts(roots, trace);
    double share = 1;
    for (int i = first; i < trace->depth && share > 0; i++) {
        const struct function *function = trace->frames[i];
        bool counts = (i ? heat_is_fat(function) : function != NULL) &&
                      map_get(&reset_at_ns, function) < (double)trace->age_ns;
        for (int inner = first; inner < i; inner++)
            counts &= trace->frames[inner] != function;
        if (counts)
            map_set(&recent, function, map_get(&recent, function) + share);
        share = MIN(share, heat_passed(roots, function));
    }
}

void heat_update(const struct roots *roots)
{
    map_clear(&recent);
    for (size_t i = 0; i < MIN(trace_count, WINDOW); i++)
        share_heat(roots, &traces[i]);
}

double heat_of(const struct function *function)
{
    return trace_count ? choice_heat(map_get(&recent, function), (double)MIN(trace_count, WINDOW),
                                     budget_idle_cores(&world.budget))
                       : 0;
}

bool heat_has_busy_caller(const struct roots *roots, const struct function *function)
{
    for (struct trace *trace = traces; trace < traces + MIN(trace_count, WINDOW); trace++) {
        if (trace->frames[0] == function)
            unwind_trace(roots, trace);
        for (int i = 1; i < trace->depth; i++) {
            const struct function *caller = trace->frames[i];
            const struct root *root = roots_find(roots, caller);
            if (trace->frames[i - 1] == function && caller != function && heat_is_fat(caller) &&
                (root ? (life_is_active(root) || (root->heir && life_is_active(root->heir))) &&
                            (root->life->worker || root->heir || heat_of(caller) >= heat_of(function) / 2) &&
                            root->why.reason != REASON_NO_BUDGET
                      : heat_of(caller) >= options.hot_percent / 100.0))
                return true;
        }
    }
    return false;
}

double heat_own_share(const struct function *function)
{
    double count = 0;
    for (const struct trace *trace = traces; trace < traces + MIN(trace_count, WINDOW); trace++)
        count += trace->frames[0] && trace->frames[0]->code.start == function->code.start;
    return count / (double)MAX(MIN(trace_count, WINDOW), 1);
}

bool heat_is_current(const struct function *function)
{
    enum { LATEST = 40 };
    for (size_t back = 1; back <= MIN(trace_count, LATEST); back++) {
        const struct trace *trace = &traces[(trace_count - back) % WINDOW];
        for (int i = 0; i < trace->depth; i++)
            if (trace->frames[i] && trace->frames[i]->code.start == function->code.start)
                return true;
    }
    return false;
}

double heat_of_root(const struct root *root)
{
    return heat_of(root->function) +
           (root->function->loop ? heat_of(function_at(root->function->code.start)) : 0);
}

void heat_reset(const struct function *function)
{
    map_set(&recent, function, 0);
    map_set(&reset_at_ns, function, (double)program_age_ns());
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

/* The live clone of `inner`, if that gains, and the original of `root` runs it where `clone` has a copy of
 * the code. */
static const struct clone *absorbed_clone(const struct root *inner, const struct root *root,
                                          const struct clone *clone)
{
    if (!inner || inner == root || clone_speedup(root_head(inner)) <= 1)
        return NULL;
    bool is_own_loop = !root->function->loop && inner->function->code.start == root->function->code.start;
    return is_own_loop || has_line(clone->inlined, inner->function->name) ? root_head(inner) : NULL;
}

double heat_absorbed_gain(const struct roots *roots, const struct root *root, const struct clone *clone)
{
    bool absorbs = false;
    FOR_ROOTS (other, roots)
        absorbs |= absorbed_clone(other, root, clone) != NULL;
    const struct function *host = absorbs ? function_at(root->function->code.start) : NULL;
    double without = 0, with = 0;
    for (struct trace *trace = traces; host && trace < traces + MIN(trace_count, WINDOW); trace++) {
        unwind_trace(roots, trace);
        const struct clone *inner = NULL;
        int i = 0;
        for (; i < trace->depth && trace->frames[i] != host; i++) {
            const struct clone *absorbed = absorbed_clone(roots_find(roots, trace->frames[i]), root, clone);
            inner = absorbed ? absorbed : inner;
        }
        if (i == trace->depth || trace->age_ns >= clone->live_at_ns)
            continue;
        /* A sample from before the inner clone stands for less time now. */
        double gain = inner ? clone_speedup(inner) : 1;
        double weight = inner && trace->age_ns < inner->live_at_ns ? 1 / gain : 1;
        with += weight;
        without += weight * gain;
    }
    return with > 0 ? without / with : 1;
}

path_list heat_paths(const struct roots *roots, bool has_callers)
{
    path_list paths = {0};
    for (struct trace *trace = traces; trace < traces + MIN(trace_count, WINDOW); trace++) {
        if (has_callers || !heat_is_fat(trace->frames[0]))
            unwind_trace(roots, trace);
        struct path path = {0};
        for (int i = 0; i < trace->depth; i++)
            if (path.depth || heat_is_fat(trace->frames[i]))
                path.frames[path.depth++] = heat_is_fat(trace->frames[i]) ? trace->frames[i] : NULL;
        LIST_ADD(paths, path);
    }
    return paths;
}

double heat_own_ns(const struct function *function)
{
    return map_get(&own_ns, function);
}

double heat_saved_ns(void)
{
    return saved_ns;
}

double heat_all_ns(void)
{
    return all_ns;
}
