#include "specializer/driver/unit_life.h"

#include "common/base/options.h"
#include "common/ir/value_map.h"
#include "specializer/cache/cache.h"
#include "specializer/driver/agenda.h"
#include "specializer/driver/heat.h"
#include "specializer/driver/install.h"
#include "specializer/driver/lifecycle.h"
#include "specializer/driver/pool.h"
#include "specializer/driver/watch.h"
#include "specializer/model/tunables.h"
#include "specializer/unit/live.h"

#include <math.h>
#include <sys/mman.h>

enum { LEAST_SPARE_PROCESSES = 200, LOOK_NS = 20 * MS, FEW_FUNCTIONS = 6 };

static struct unit *unit;
static struct root stand_in; /* owns the worker and the claim */
static struct worker *worker;
static bool is_live, is_barred;
static bool is_untried;     /* the run that stored it ended during its trial */
static uint64_t crowded_ns; /* how long an interpreter has wanted more detours than it may have */
static uint64_t due_at_ns, looked_at_ns; /* by the program's age */
static uint64_t misses;
static struct value_map considered; /* the functions that had been sampled when it was begun */

static void tell(const char *what, const struct refusal *why)
{
    char *text = refusal_text(why);
    unit_log("%s: %s", what, text);
    free(text);
}

static bool clear_unit(void)
{
    struct operations known = unit ? unit->summary.operations : (struct operations){0};
    if (unit)
        munmap(unit, sizeof *unit);
    unit = mmap(NULL, sizeof *unit, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if ((unit = unit == MAP_FAILED ? NULL : unit))
        unit->summary = (struct unit_summary){.made_at_ns = heat_all_ns(), .operations = known};
    return unit;
}

/* The report gives a gain for the time in the unit, not for the whole program. */
static double own_gain(void)
{
    double gain = unit->summary.gain, saved = gain > 1 ? 1 - 1 / gain : 0;
    return gain > 1 ? 1 / (1 - saved / MAX(unit->summary.coverage, 2 * saved)) : 0;
}

static struct root *root_for(const struct function *function)
{
    struct root *root = roots_find(&world.roots, function);
    return root ? root : agenda_add(function, false);
}

static void install_part(size_t index, bool is_cached)
{
    const struct unit_part *part = &unit->parts[index];
    const struct function *function = function_find(part->id);
    if (!part->has_code) {
        heat_reset(function);
        return;
    }
    struct root *root = root_for(function);
    if (!root || !unit_may_hold(&world.roots, function))
        return;
    lifecycle_fire(root, EVENT_JOINED, NULL);
    struct clone clone = {.variant = "unit",
                          .entry = unit->places[index].entry,
                          .code = unit->places[index].code,
                          .compile_ns = is_cached ? 0 : unit->summary.compile_ns,
                          .before.ns = own_gain(),
                          .after.ns = own_gain() > 0,
                          .rehearsals = part->rehearsals,
                          .is_in_unit = true,
                          .cached = is_cached};
    memcpy(clone.inlined, part->inlined, sizeof clone.inlined);
    install_add(root, &clone);
    root->hidden = !part->is_entry && root->cpu_ns <= 0;
    unit_let_stay(unit, index, LOOP_RETURN_NS);
    if (part->is_entry ? unit_open_site(function, &root->footing.site) : root->footing.site.key)
        site_settle(&root->footing.site, part->is_entry ? clone.entry : 0);
    struct root *host = function->loop ? root_for(function_at(function->code.start)) : NULL;
    if (host && !host->clones.count)
        host->hidden = true, host->heir = root;
}

static void install(bool is_cached)
{
    for (size_t i = 0; i < unit->summary.count; i++)
        install_part(i, is_cached);
    is_live = true;
    misses = crowded_ns = 0;
    is_untried = options.trial && unit->summary.gain <= 0;
    due_at_ns = is_untried ? MIN((uint64_t)unit->summary.made_at_ns / 2, UNIT_AUDIT_NS)
                           : MAX((uint64_t)(UNIT_RETRY_RATIO * (double)program_age_ns()), UNIT_AUDIT_NS);
}

static void stop_job(uint64_t cpu_ns, uint64_t harm_ns)
{
    budget_charge_apart(&world.budget, (double)cpu_ns, worker->seat, (double)harm_ns);
    pool_stop(worker);
    worker = NULL;
    for (size_t i = 0; i < unit->opened_count; i++) {
        const struct function *function = function_find(unit->opened[i]);
        struct site site;
        if (function && unit_open_site(function, &site))
            site_settle(&site, site.settled);
    }
    for (size_t i = 0; i < unit->summary.count; i++)
        if (is_live)
            unit_let_stay(unit, i, LOOP_RETURN_NS);
        else if (unit->data)
            unit_drive_out(unit, i);
    cache_release(&stand_in);
    looked_at_ns = program_age_ns();
    /* A look that has found the calls too long has cost little. */
    double ratio = unit->summary.coverage > 0 ? UNIT_RETRY_RATIO : RETRY_RATIO;
    due_at_ns = (uint64_t)(ratio * (double)program_age_ns());
}

bool unit_life_is_busy(void)
{
    return worker;
}

void unit_life_give_way(void)
{
    if (!worker)
        return;
    unit_log("gives way");
    uint64_t cpu_ns = process_cpu_ns(worker->pid);
    stop_job(cpu_ns, 0);
    due_at_ns = is_live ? due_at_ns : program_age_ns() + 2 * cpu_ns;
}

static void withdraw(enum reason reason)
{
    unit_life_give_way();
    FOR_ROOTS (root, &world.roots)
        if (root->step == STEP_IN_UNIT) {
            install_withdraw_all(root);
            lifecycle_fire(root, EVENT_REFUSED, &(struct refusal){reason, "the unit"});
        }
    for (size_t i = 0; is_live && i < unit->summary.count; i++)
        unit_drive_out(unit, i);
    is_live = false;
}

void unit_life_notice_unload(void)
{
    bool is_transient = worker;
    for (size_t i = 0; is_live && i < unit->summary.count; i++) {
        const struct function *function = function_find(unit->parts[i].id);
        is_transient |= !function || !image_is_permanent(function->image);
    }
    if (is_transient)
        withdraw(REASON_UNLOADED);
}

static void note_failure(const struct refusal *why)
{
    char *text = refusal_text(why), *note = format("the unit was given up: %s", text);
    struct root *hottest = NULL;
    FOR_ROOTS (root, &world.roots)
        if (!root->hidden && heat_is_fat(root->function) && unit_may_hold(&world.roots, root->function) &&
            (!hottest || root->cpu_ns > hottest->cpu_ns))
            hottest = root;
    if (hottest)
        add_line(hottest->notes, sizeof hottest->notes, note);
    world.has_news = true;
    tell("given up", why);
    free(note);
    free(text);
}

static void take_outcome(const struct outcome *outcome, uint64_t cpu_ns)
{
    struct refusal why = outcome->why;
    bool is_done = outcome->event == EVENT_DONE, was_live = is_live, was_proven = is_live && !is_untried;
    is_untried = false;
    if (is_done && !was_live) {
        install(false);
        cache_save_unit(unit, outcome->clone.object, outcome->clone.bindings);
    }
    stop_job(cpu_ns, outcome->held_ns);
    FOR_ROOTS (root, &world.roots)
        if (is_done && was_live && root->step == STEP_IN_UNIT && root_head(root)->entry)
            root_head(root)->audits++, world.has_news = true;
    if (is_done)
        return;
    if (!was_proven && (why.reason == REASON_NOT_FASTER || why.reason == REASON_DIFFERS))
        cache_defer_unit(due_at_ns);
    else if (was_live)
        cache_forget_unit();
    withdraw(why.reason);
    note_failure(&why);
    is_barred = why.reason <= REASON_NEVER;
    /* A new profile may suit the phase in which the old one has lost. */
    due_at_ns = was_proven ? 0 : due_at_ns;
}

static void start_job(enum purpose purpose)
{
    FOR_ROOTS (root, &world.roots)
        watch_stop(root);
    if ((purpose == PURPOSE_SPECIALIZE && !clear_unit()) || !(worker = pool_start(&stand_in, &world.roots)))
        return;

    path_list paths = heat_paths(&world.roots, false);
    FOR_LIST (path, paths)
        if (path->depth)
            map_set(&considered, path->frames[0], true);
    free(paths.items);
    unit_log("%s", purpose == PURPOSE_AUDIT ? "audited" : "begun");
    worker->seat = lifecycle_seat();
    pool_order(worker, &(struct order){.step = STEP_UNIT, .purpose = purpose, .unit = unit});
}

/* Of the latest samples, those in code that a new unit could take and that has no clone. */
static struct unit_bid read_bid(void)
{
    struct unit_bid bid = {.is_first = options.unit == UNIT_FIRST, .is_stored = cache_lasts()};
    struct value_map seen = {0};
    double small_pairs = 0; /* of samples that are in the same small function */
    path_list paths = heat_paths(&world.roots, false);
    FOR_LIST (path, paths) {
        const struct function *function = path->frames[0];
        const struct root *root = roots_find(&world.roots, function);
        if (!function || (is_live && map_get(&considered, function) != 0) ||
            (root && root->step == STEP_IN_UNIT) || !unit_may_hold(&world.roots, function))
            continue;
        bid.share += 1.0 / (double)paths.count;
        size_t bytes = function->code.end - function->code.start;
        double earlier = map_get(&seen, function);
        bid.code_bytes += earlier == 0 ? bytes : 0;
        small_pairs += bytes < LARGE_INTERPRETER && !function_dispatch(function) ? 2 * earlier + 1 : 0;
        map_set(&seen, function, earlier + 1);
    }
    bid.samples = paths.count;
    bid.is_narrow = small_pairs * FEW_FUNCTIONS > pow(bid.share * (double)paths.count, 2);
    free(paths.items);
    map_clear(&seen);
    return bid;
}

static bool has_attempt_under_way(void)
{
    FOR_ROOTS (root, &world.roots) {
        bool has_begun = root->step > STEP_CAPTURE || (root->life->worker && root->life->worker->is_busy);
        uint64_t patience_ns = root->step == STEP_TRY                                 ? SLOW_JOB_NS / 4
                               : world.unit_is_next && heat_of_root(root) < MUCH_HEAT ? SLOW_JOB_NS
                                                                                      : UINT64_MAX;
        if (life_is_active(root) && has_begun && now_ns() - root->life->since_ns < patience_ns)
            return true;
    }
    return world.app_waits;
}

/* In a flat profile they would gain little, and keep their functions out of the unit. */
static void end_lingering_attempts(void)
{
    FOR_ROOTS (root, &world.roots) {
        bool lingers =
            root->step > STEP_PREPARE && root->step < STEP_REST && root->life->purpose == PURPOSE_SPECIALIZE;
        if (lingers && !root->listed && root->life->prospect.promise * heat_of_root(root) < GOOD_ODDS / 4)
            lifecycle_fire(
                root, EVENT_REFUSED,
                &(struct refusal){root->step == STEP_TRY ? REASON_NOT_FASTER : REASON_NOT_CALLED, ""});
    }
}

/* A refusal has put an interpreter's site to rest. */
static void rearm(uint64_t elapsed_ns)
{
    /* One from the cache may be meant for a phase that is yet to come. */
    bool is_early = heat_all_ns() < unit->summary.made_at_ns;
    crowded_ns = unit_grant_detours(unit, elapsed_ns) || is_early ? 0 : crowded_ns + elapsed_ns;
    if (crowded_ns >= OUTGROWN_NS + program_age_ns() / 8) {
        unit_log("its interpreter has moved on to other operations");
        cache_forget_unit();
        withdraw(REASON_COOLED);
        due_at_ns = 0;
        return;
    }
    uint64_t earlier = misses;
    misses = unit_read_counts(unit).misses;
    FOR_ROOTS (root, &world.roots)
        if (misses != earlier && root->step == STEP_IN_UNIT && root->function->is_dispatch)
            site_settle(&root->footing.site, root->footing.site.settled);
}

void unit_life_recall(void)
{
    struct cached_unit cached;
    struct refusal why;
    if (is_live || worker || is_barred || !cache_is_open() || !clear_unit())
        return;
    if (!cache_open_unit(&cached, unit)) {
        due_at_ns = MAX(due_at_ns, cached.deferred_to_ns);
        return;
    }
    if (unit_link(unit, cached.object, cached.bindings, &why))
        install(true);
    else
        tell("not taken from the cache", &why);
    cache_close_unit(&cached);
}

static void review_job(void)
{
    uint64_t cpu_ns;
    const struct outcome *outcome = pool_collect(worker, &cpu_ns);
    if (!outcome && now_ns() - worker->since_ns > 3 * (uint64_t)options.max_compile_seconds * SECOND)
        take_outcome(
            &(struct outcome){.event = EVENT_REFUSED, .why = {REASON_OUT_OF_TIME, "it did not answer"}},
            process_cpu_ns(worker->pid));
    else if (outcome)
        take_outcome(outcome, cpu_ns);
}

static bool has_hot_interpreter(void)
{
    FOR_ROOTS (root, &world.roots)
        if (root->why.reason == REASON_INTERPRETER && heat_own_share(root->function) >= MUCH_HEAT)
            return true;
    return false;
}

/* Small, sure gains come first, unless the roots have shown that there are none. */
static void consider_building(void)
{
    bool is_flat = world.budget.poor_attempts >= POOR_ATTEMPTS || has_hot_interpreter();
    world.unit_is_next = is_flat;
    if (has_attempt_under_way() || (world.has_queue && !is_flat))
        return;
    world.unit_is_next = false;
    if (is_flat)
        end_lingering_attempts();
    /* If it is live, the program has moved on to other code. */
    if (is_live)
        withdraw(REASON_COOLED);
    else
        unit_life_recall();
    if (!is_live && program_age_ns() >= due_at_ns && cache_claim(&stand_in, 0))
        start_job(PURPOSE_SPECIALIZE);
}

/* It is live already, and may be slower than the program. So its trial goes before the other attempts. */
static void try_stored(void)
{
    if (!budget_idle_cores(&world.budget)) {
        withdraw(REASON_NO_CORE);
        is_barred = true;
    } else if (!(world.unit_is_next = has_attempt_under_way())) {
        start_job(PURPOSE_AUDIT);
    }
}

void unit_life_review(void)
{
    if (worker) {
        review_job();
        return;
    }
    uint64_t age_ns = program_age_ns();
    if (options.unit == UNIT_OFF || options.eager || options.only_listed || is_barred ||
        age_ns < looked_at_ns + MAX(LOOK_NS, world.unit_is_next ? 0 : MIN(age_ns / 32, SECOND)))
        return;
    if (is_live)
        rearm(age_ns - looked_at_ns);
    looked_at_ns = age_ns;
    world.unit_is_next = false;
    /* Reading the bid costs a busy program something. */
    bool may_build = options.unit == UNIT_FIRST || budget_may_allow_unit(&world.budget);
    if (age_ns < due_at_ns || !(may_build || is_live) || app_spare_processes() < LEAST_SPARE_PROCESSES)
        return;
    struct unit_bid bid = read_bid();
    if (is_live && is_untried)
        try_stored();
    else if (budget_allows_unit(&world.budget, bid))
        consider_building();
    else if (!is_live)
        world.unit_is_next = bid.samples < UNIT_SAMPLES && has_hot_interpreter();
    else if (!has_attempt_under_way() &&
             (budget_idle_cores(&world.budget) || budget_left_ns(&world.budget) > UNIT_AUDIT_PRICE_NS))
        start_job(PURPOSE_AUDIT);
}
