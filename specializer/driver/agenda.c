#include "specializer/driver/agenda.h"

#include "common/base/options.h"
#include "common/ir/value_map.h"
#include "lifter/binary/marks.h"
#include "patcher/app.h"
#include "specializer/driver/account.h"
#include "specializer/driver/heat.h"
#include "specializer/driver/lifecycle.h"
#include "specializer/driver/pool.h"
#include "specializer/driver/recall.h"
#include "specializer/driver/unit_life.h"
#include "specializer/model/tunables.h"
#include "specializer/unit/live.h"

#include <sys/param.h>

/* A root that has only just been armed will want the core back at once. */
enum { FRESH_WATCH_NS = 1500 * US, FRESH_CAPTURE_NS = 15 * MS };

/* A few calls would say too little about it, and would keep the unit waiting. */
static bool is_large_interpreter(const struct function *function)
{
    return options.unit != UNIT_OFF && function->code.end - function->code.start > LARGE_INTERPRETER &&
           function_dispatch(function);
}

struct root *agenda_add(const struct function *function, bool listed)
{
    if (world.roots.list.count == MAX_ROOTS)
        return NULL;
    struct root *root = allocate(1, sizeof *root);
    *root = (struct root){.function = function,
                          .listed = listed,
                          .step = function->loop ? STEP_PREPARE : STEP_VET,
                          .life = allocate(1, sizeof *root->life),
                          .why.reason = REASON_PENDING,
                          .cpu_ns = heat_own_ns(function)};
    root->life->born_at_ns = heat_all_ns();
    /* In a program that uses the header, the configuration's hot functions count as marked. */
    root->footing.ledger.is_wanted =
        !function->loop && function_hot_rule(function) && marks_add(NULL)->list.count;
    LIST_ADD(world.roots.list, root);
    world.has_news = true;
    struct refusal why = {0};
    bool is_fat = image_is_fat(function->image, &why), is_excluded = function_is_excluded(function);
    if (is_fat && (is_excluded || (options.only_listed && !listed)))
        refuse(&why, REASON_NEVER, "%s", is_excluded ? "" : "only-listed");
    else if (is_fat && !listed && is_large_interpreter(function))
        why.reason = REASON_INTERPRETER;
    else if (is_fat && function->loop)
        site_open_loop(&root->footing.site, function->slot, &why);
    if (why.reason)
        lifecycle_fire(root, EVENT_REFUSED, &why);
    return root;
}

bool agenda_lists(const struct function *function)
{
    return function_hot_rule(function) || options.eager;
}

static bool is_new(const struct function *function)
{
    return !roots_find(&world.roots, function);
}

static void add_if_listed(const struct function *function, void *unused)
{
    (void)unused;
    if (agenda_lists(function) && is_new(function))
        agenda_add(function, true);
}

static bool lists_by_name(void)
{
    size_t rules;
    config_hot_rules(&rules);
    return rules || options.eager;
}

void agenda_add_listed(void)
{
    const struct marks *marks = marks_load();
    for (size_t i = 0; i < marks->list.count; i++)
        if (marks->list.items[i]->kind == AUTOJIT_MARK_SPECIALIZE && marks->list.items[i]->first.function)
            add_if_listed(marks->list.items[i]->first.function, NULL);
    if (lists_by_name())
        functions_visit(add_if_listed, NULL);
}

bool agenda_has_marked_work(bool clones)
{
    FOR_ROOTS (root, &world.roots)
        if (root->footing.ledger.is_wanted &&
            (root->step == STEP_VET ||
             (clones && root->step < STEP_REST && root->life->purpose == PURPOSE_SPECIALIZE)))
            return true;
    return false;
}

/* Tuning and audits give way to a first attempt, and so does a job that drags on: soon, if that attempt is
   for a root with much heat of its own. Without `attempt`, it is asked for anything else. */
static bool holds_core(const struct root *root, const struct root *attempt)
{
    const struct life *life = root->life;
    uint64_t since_ns = now_ns() - life->since_ns;
    if (root->step == STEP_WATCH)
        return life->watch.since_ns && since_ns < (attempt ? FRESH_WATCH_NS : SETTLING_NS + FRESH_WATCH_NS);
    if (!life->worker || !life->worker->is_busy)
        return false;
    if (root->step == STEP_CAPTURE)
        return since_ns < FRESH_CAPTURE_NS;
    uint64_t busy_ns = now_ns() - life->worker->since_ns;
    double price_ns = root->step == STEP_COMPILE ? (double)life->prospect.size * COMPILING_NS : 0;
    double turn_ns = attempt && heat_own_share(attempt->function) >= MAX(SOME_HEAT, heat_of_root(root) / 4)
                         ? (double)SLOW_JOB_NS / 2
                         : (double)SLOW_JOB_NS + 8 * heat_of_root(root) * price_ns;
    bool gives_way = life->purpose != PURPOSE_SPECIALIZE || (double)busy_ns >= turn_ns;
    return !(gives_way && attempt) && busy_ns < STUCK_JOB_NS;
}

static bool has_free_core(const struct root *attempt)
{
    unsigned cores = MAX(budget_idle_cores(&world.budget), 1), held = 0, computing = 0;
    FOR_ROOTS (root, &world.roots) {
        held += holds_core(root, attempt);
        computing += holds_core(root, NULL);
    }
    return held < cores && computing <= 2 * cores;
}

/* Jobs that share a core all end late. So tuning steps back, and so does a long job for a phase that has
 * ended. */
static void put_first(const struct root *attempt)
{
    FOR_ROOTS (root, &world.roots) {
        const struct life *life = root->life;
        bool computes = life->worker && life->worker->is_busy && root->step != STEP_CAPTURE;
        if (computes && !root->listed && !holds_core(root, attempt) &&
            (life->purpose != PURPOSE_SPECIALIZE || !heat_is_current(root->function)))
            pool_demote(life->worker);
    }
}

/* Takes the worker that has waited longest, if there are as many as there may be. */
static bool make_room(void)
{
    size_t most = MIN(MIN(budget_idle_cores(&world.budget) + SPARE_WORKERS, MAX_WORKERS),
                      app_spare_processes() / (1 + WARY_MOMENTS));
    struct root *oldest = NULL;
    FOR_ROOTS (root, &world.roots) {
        const struct worker *worker = root->life->worker;
        if (worker && !life_is_active(root) && (!worker->is_busy || root->step == STEP_CAPTURE) &&
            (!oldest || worker->since_ns < oldest->life->worker->since_ns))
            oldest = root;
    }
    if (pool_size() >= MAX(most, 1) && oldest)
        lifecycle_evict(oldest);
    return pool_size() < MAX(most, 1);
}

static double urgency_of(const struct root *root, const struct bid *bid)
{
    /* The program starts once its marked functions have ledgers. While it waits, only those have calls. */
    if (!root->footing.ledger.is_wanted && agenda_has_marked_work(world.app_waits))
        return 0;
    /* Only the first look at a new phase goes before the unit, and new values where old ones have gained. */
    bool has_gained = clone_speedup(root_head(root)) >= CLEAR_GAIN && bid->purpose == PURPOSE_SPECIALIZE;
    bool is_pressing = (!root->known.probes || has_gained) && bid->heat >= MUCH_HEAT &&
                       heat_own_share(root->function) >= MUCH_HEAT;
    bool waits = options.unit == UNIT_FIRST ||
                 ((unit_life_is_busy() || world.unit_is_next) && !is_pressing && !bid->is_under_way);
    if (waits && !bid->listed)
        return 0;
    /* Its caller shares its heat, and may leave it nothing to do. */
    if (bid->step == STEP_PREPARE && bid->purpose == PURPOSE_SPECIALIZE && !bid->listed && !bid->is_loop &&
        bid->call_ns <= TINY_CALL_NS && heat_has_busy_caller(&world.roots, root->function))
        return 0;
    return choice_urgency(bid, (double)program_age_ns(), options.hot_percent / 100.0);
}

/* The most urgent job that the budget allows, and that no other process is doing. */
static struct root *choose(struct bid *chosen, const struct value_map *taken)
{
    struct root *best = NULL;
    double most = 0, most_heat = 0;
    struct bid bid;
    FOR_ROOTS (root, &world.roots)
        if (lifecycle_bid(root, &bid) && bid.purpose == PURPOSE_SPECIALIZE && urgency_of(root, &bid) > 0)
            most_heat = MAX(most_heat, bid.heat);
    FOR_ROOTS (root, &world.roots) {
        double urgency = map_get(taken, root) == 0 && lifecycle_bid(root, &bid) ? urgency_of(root, &bid) : 0;
        if (urgency <= 0)
            continue;
        bid.is_hottest = bid.heat >= most_heat;
        bool is_allowed = budget_allows(&world.budget, &bid);
        if (root->why.reason == REASON_PENDING && !is_allowed)
            root->why.reason = REASON_NO_BUDGET;
        /* Of two that are equal, the later is the caller. */
        if (is_allowed && urgency >= most) {
            best = root;
            most = urgency;
            *chosen = bid;
        }
    }
    return best;
}

void agenda_dispatch(void)
{
    if (lists_by_name())
        functions_visit_new(add_if_listed, NULL);
    for (const struct function *function;
         world.roots.list.count < MAX_ROOTS && (function = heat_hottest(is_new));)
        agenda_add(function, agenda_lists(function));
    struct value_map taken = {0};
    struct bid bid;
    world.has_queue = false;
    for (struct root *root; (root = choose(&bid, &taken));) {
        map_set(&taken, root, 1);
        if (!has_free_core(bid.purpose == PURPOSE_SPECIALIZE || bid.is_under_way ? root : NULL)) {
            world.has_queue = bid.purpose == PURPOSE_SPECIALIZE;
            break;
        }
        if (!bid.is_under_way)
            unit_life_give_way();
        if (recall_spares(root, &bid))
            continue;
        if (bid.purpose == PURPOSE_SPECIALIZE && budget_idle_cores(&world.budget) && !has_free_core(NULL))
            put_first(root);
        if (root->life->worker || make_room())
            lifecycle_start_job(root, &bid);
    }
    map_clear(&taken);
}

static bool is_inlined(const struct root *root)
{
    FOR_ROOTS (other, &world.roots)
        if (root_head(other) && has_line(root_head(other)->inlined, root->function->name))
            return true;
    return false;
}

static bool has_outlived_a_gain(const struct root *root)
{
    FOR_LIST (clone, root->clones)
        if ((*clone)->misses && clone_speedup(*clone) > LEAST_GAIN)
            return true;
    return false;
}

/* What held back a root that is still waiting for its first attempt, or for the end of that. */
static void explain_wait(struct root *root, bool is_crowded)
{
    struct refusal *why = &root->why;
    struct bid bid;
    double least_heat = options.hot_percent / 100.0;
    bool has_idle_core = budget_idle_cores(&world.budget), is_free = root->listed || root->function->loop;
    if (!is_free && why->reason == REASON_PENDING && account_has_cooled(root))
        why->reason = REASON_COOLED;
    else if (why->reason == REASON_NO_BUDGET)
        refuse(why, REASON_NO_BUDGET, "%s", has_idle_core ? "" : "no core was idle");
    else if (!has_idle_core || is_crowded)
        why->reason = REASON_NO_CORE;
    else if (lifecycle_bid(root, &bid) && bid.heat >= least_heat &&
             choice_urgency(&bid, (double)program_age_ns(), least_heat) <= 0)
        refuse(why, REASON_NO_BUDGET, "it is large for so short a run");
}

/* Only now is it known how much a root mattered, and whether another's clone took its work over. */
static void settle_reason(struct root *root, const struct times *times)
{
    enum reason reason = root->why.reason;
    bool waits = reason == REASON_PENDING || reason == REASON_NO_BUDGET;
    bool is_untried = waits || reason == REASON_NOT_CALLED || reason == REASON_TOO_SHORT ||
                      reason == REASON_NOTHING_STABLE || reason == REASON_NO_SITE;
    if (is_untried && is_inlined(root) && heat_of_root(root) * 100 < options.hot_percent)
        root->why = (struct refusal){REASON_INLINED, ""};
    else if (is_untried && !root->listed && root->account.cpu_ns * 100 < times->cpu_ns * options.hot_percent)
        root->why = (struct refusal){REASON_LUKEWARM, ""};
    else if (reason == REASON_NOT_FASTER && has_outlived_a_gain(root))
        root->why = (struct refusal){REASON_GUARDS_FAIL, ""};
    else if (waits)
        explain_wait(root, times->crowding > BUSY_MACHINE);
    if (root->why.reason != reason && root->state == ROOT_DECLINED)
        root->state = ROOT_GENERIC;
}

void agenda_close(void)
{
    double all_ns = account_settle(&world.roots).cpu_ns;
    const struct value_map *times = account_by_function();
    for (size_t i = 0; i < times->capacity; i++) {
        const struct function *function = times->entries[i].key;
        if (function && is_new(function) && times->entries[i].number * MAX_ROOTS > all_ns)
            agenda_add(function, false);
    }
    struct times whole = account_settle(&world.roots);
    heat_update(&world.roots);
    FOR_ROOTS (root, &world.roots) {
        root->hidden &= root->account.cpu_ns * MAX_ROOTS <= all_ns;
        settle_reason(root, &whole);
    }
}
