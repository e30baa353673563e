#include "specializer/driver/watch.h"

#include "common/base/options.h"
#include "specializer/driver/agenda.h"
#include "specializer/driver/heat.h"
#include "specializer/model/tunables.h"

#include <sys/param.h>

enum { GLANCE_NS = 20 * US };

static struct site *site_at(struct root *root, size_t index)
{
    return index ? &root->life->watch.loop_sites[index - 1] : &root->footing.site;
}

/* The entry is watched only in its step; a loop, until it has a root. */
static bool is_watchable(const struct root *root, size_t index)
{
    const struct function *loop = index ? root->life->watch.loops[index - 1] : NULL;
    return loop ? !loop->is_dispatch && !roots_find(&world.roots, loop) : root->step == STEP_WATCH;
}

static void start(struct root *root)
{
    struct watch *watch = &root->life->watch;
    if (!watch->loop_count && !root->function->loop) {
        watch->loop_count = MIN(function_loops(root->function, watch->loops, MAX_LOOPS), MAX_LOOPS);
        for (size_t i = 0; i < watch->loop_count; i++)
            site_open_loop(&watch->loop_sites[i], watch->loops[i]->slot, &(struct refusal){0});
    }
    /* The entry comes last, so that the glance at it is short: the count of tiny calls soon fills up. */
    for (size_t i = watch->loop_count + 1; i-- > 0;)
        if (is_watchable(root, i) && site_count(site_at(root, i)) >= 0) {
            watch->since_ns = now_ns();
            watch->own_ns = heat_own_ns(root->function);
        }
    if (watch->since_ns)
        sleep_ns(GLANCE_NS);
}

void watch_stop(struct root *root)
{
    struct watch *watch = &root->life->watch;
    for (size_t i = 0; watch->since_ns && i <= watch->loop_count; i++)
        if (is_watchable(root, i))
            site_settle(site_at(root, i), site_at(root, i)->settled);
    watch->since_ns = 0;
}

static struct root *choose(struct root *root)
{
    struct watch *watch = &root->life->watch;
    struct way_in ways[1 + MAX_LOOPS];
    for (size_t i = 0; i <= watch->loop_count; i++)
        ways[i] = (struct way_in){is_watchable(root, i) ? site_arrivals(site_at(root, i)) : 0,
                                  i && function_is_main(root->function) && watch->loops[i - 1]->depth == 1};
    uint64_t watched_ns = now_ns() - watch->since_ns;
    int index = choice_way_in(ways, 1 + watch->loop_count, watched_ns, options.eager);
    if (index < 0)
        return NULL;
    watch_stop(root);
    struct root *chosen = index ? agenda_add(watch->loops[index - 1], root->listed) : root;
    if (!chosen)
        return NULL;
    chosen->known.call_ns =
        (double)MIN(watched_ns, SECOND) * MAX(heat_of_root(chosen), 0.01) / (double)ways[index].arrivals;
    chosen->hidden = false;
    root->heir = index ? chosen : root->heir;
    root->hidden |= index && !root->clones.count && root->state == ROOT_GENERIC;
    return chosen;
}

static bool loops_may_help(enum reason reason)
{
    return reason == REASON_UNSUPPORTED || reason == REASON_NO_SITE || reason == REASON_UNBOUND ||
           reason == REASON_TOO_LARGE || reason == REASON_FAST_MATH;
}

/* Nothing has arrived for a while. */
static void explain_silence(struct root *root)
{
    /* One that only shared a callee's heat, or whose caller has inlined it, has nothing to report. */
    double own_ns = heat_own_ns(root->function) - root->life->watch.own_ns;
    bool is_busy = own_ns > (double)LONG_WAIT_NS && own_ns > heat_all_ns() * options.hot_percent / 100;
    root->hidden = is_busy ? root->heir != NULL : !root->listed;
    if (!is_busy && !root->listed)
        return;
    refuse(&root->why, is_busy ? REASON_LONG_CALL : REASON_NOT_CALLED, "%s", "");
    if (is_busy && !root->hidden)
        root_log(root->function, "generic: one long call");
    world.has_news = true;
}

struct root *watch_review(struct root *root)
{
    struct watch *watch = &root->life->watch;
    bool loop_is_pending = false;
    for (size_t i = 0; i < watch->loop_count; i++) {
        const struct root *loop = roots_find(&world.roots, watch->loops[i]);
        /* Its iterations may be far longer than the watch could tell. */
        loop_is_pending |=
            loop && (life_is_active(loop) ||
                     (loop->step == STEP_CAPTURE && now_ns() - loop->life->since_ns < SLOW_JOB_NS / 2));
    }
    /* Heat from before a loop had its clone says nothing about the other loops. */
    if (watch->loop_was_pending && !loop_is_pending)
        heat_reset(root->function);
    watch->loop_was_pending = loop_is_pending;
    bool is_hot = root->listed || heat_of_root(root) * 200 >= options.hot_percent;
    if (!loop_is_pending && !watch->since_ns && is_hot &&
        (root->step == STEP_WATCH || loops_may_help(root->why.reason)))
        start(root);
    struct root *chosen = watch->since_ns ? choose(root) : NULL;
    if (watch->since_ns && now_ns() - watch->since_ns >= LONG_WAIT_NS && root->why.reason == REASON_PENDING)
        explain_silence(root);
    return chosen;
}
