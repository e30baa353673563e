#include "specializer/driver/agenda.h"

#include "common/base/options.h"
#include "lifter/binary/marks.h"
#include "specializer/driver/heat.h"
#include "specializer/replay/ledger.h"

#include <sys/param.h>

enum {
    MAX_LOOPS = 16,
    SETTLING_NS = 5 * MS,
    RARE_CALL_NS = 30 * MS,
    FAILING_NS = 12 * MS,
    REVIEW_NS = 8 * MS
};

/* Roughly what an attempt takes, and what each byte of the original's code adds. */
enum { ATTEMPT_NS = 50 * MS, BYTE_NS = 10 * US };
enum { PATIENCE_RATIO = 4 }; /* of an attempt's time to the time that the root has had */

static const double RETRY_HEAT = 0.25;
enum { RETRY_RATIO = 6 }; /* of the program's age now to that at the failure */

/* What the supervisor alone keeps about a root. */
struct standing {
    uint64_t watched_since; /* 0 unless its sites count arrivals */
    const struct function *loops[MAX_LOOPS];
    struct site loop_sites[MAX_LOOPS];
    size_t loop_count;
    uint64_t failed_at_ns;
    bool loop_was_pending, has_loop_root;
    double own_ns; /* when the watch began */
    /* At the start of the window in which guard failures are weighed. */
    struct tally failures;
    unsigned clone_count;
    double clone_ns, all_ns;
};

static struct roots *roots;
static struct standing *standings;

static struct standing *standing_of(const struct root *root)
{
    return &standings[root - roots->list];
}

void agenda_open(struct roots *table)
{
    roots = table;
    standings = allocate(MAX_ROOTS, sizeof *standings);
}

static struct root *add_root(const struct function *function, bool listed)
{
    struct root *root = roots_add(roots, function);
    if (!root)
        return NULL;
    root->listed = listed;
    /* In a program that uses the header, the configuration's hot functions count as marked. */
    root->ledger.is_wanted = !function->loop && function_hot_rule(function) && marks_add(NULL)->list.count;
    root->cpu_ns = heat_own_ns(function);
    struct refusal why = {0};
    if (function_is_excluded(function) || (options.only_listed && !listed))
        refuse(&why, REASON_NEVER, "%s", options.only_listed ? "only-listed" : "");
    else if (image_is_fat(function->image, &why))
        root->task = function->loop ? TASK_SPECIALIZE : TASK_VET;
    root_conclude(root, &why);
    return root;
}

struct root *agenda_add(const struct function *function)
{
    return add_root(function, function_hot_rule(function) || options.eager);
}

static void add_if_listed(const struct function *function, void *unused)
{
    (void)unused;
    if ((function_hot_rule(function) || options.eager) && !roots_find(roots, function))
        add_root(function, true);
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

static struct site *watched_site(struct root *root, size_t index)
{
    return index ? &standing_of(root)->loop_sites[index - 1] : &root->site;
}

/* The entry is watched only while it is vetted and untried; a loop, until it has a root. */
static bool is_watchable(struct root *root, size_t index)
{
    return index ? !roots_find(roots, standing_of(root)->loops[index - 1]) : root->task == TASK_WATCH;
}

static void start_watching(struct root *root)
{
    struct standing *standing = standing_of(root);
    struct refusal why;
    if (!standing->loop_count) {
        standing->loop_count = MIN(function_loops(root->function, standing->loops, MAX_LOOPS), MAX_LOOPS);
        for (size_t i = 0; i < standing->loop_count; i++)
            site_open_loop(&standing->loop_sites[i], standing->loops[i]->slot, &why);
    }
    for (size_t i = 0; i <= standing->loop_count; i++)
        if (is_watchable(root, i) && site_count(watched_site(root, i)) >= 0) {
            standing->watched_since = now_ns();
            standing->own_ns = heat_own_ns(root->function);
        }
}

static void stop_watching(struct root *root)
{
    struct standing *standing = standing_of(root);
    for (size_t i = 0; standing->watched_since && i <= standing->loop_count; i++)
        if (is_watchable(root, i))
            site_settle(watched_site(root, i), 0);
    standing->watched_since = 0;
}

/* The outermost place that control passes often enough: the entry, or else a loop. */
static bool choose_site(struct root *root)
{
    struct standing *standing = standing_of(root);
    uint64_t age = now_ns() - standing->watched_since;
    for (size_t i = 0; i <= standing->loop_count; i++) {
        /* A way in further out may yet be taken, unless that is the entry of main. */
        if (i && age < SETTLING_NS &&
            !(function_is_main(root->function) && standing->loops[i - 1]->depth == 1))
            continue;
        uint64_t arrivals = is_watchable(root, i) ? site_arrivals(watched_site(root, i)) : 0;
        if (arrivals < (age < (i ? RARE_CALL_NS : SETTLING_NS) && !options.eager ? 2 : 1))
            continue;
        double share = heat_of(root->function);
        stop_watching(root);
        struct root *chosen = i ? add_root(standing->loops[i - 1], root->listed) : root;
        if (!chosen)
            return false;
        chosen->site = *watched_site(root, i);
        chosen->call_ns = (double)MIN(age, SECOND) * share / (double)arrivals;
        chosen->task = TASK_SPECIALIZE;
        chosen->hidden = false;
        standing->has_loop_root |= i > 0;
        root->hidden |= i && !root->clone_count && root->state == ROOT_GENERIC;
        return true;
    }
    return false;
}

static bool review_watch(struct root *root)
{
    struct standing *standing = standing_of(root);
    bool hot = root->listed || heat_of(root->function) * 100 >= options.hot_percent;
    bool loops_may_help = root->task == TASK_WATCH || root->why.reason == REASON_NOT_CALLED ||
                          root->why.reason == REASON_UNSUPPORTED || root->why.reason == REASON_NO_SITE ||
                          root->why.reason == REASON_UNBOUND || root->why.reason == REASON_TOO_LARGE;
    bool loop_pending = false;
    for (size_t i = 0; i < standing->loop_count; i++) {
        const struct root *loop = roots_find(roots, standing->loops[i]);
        loop_pending |= loop && (loop->task == TASK_SPECIALIZE || loop->working);
    }
    /* Heat from before a loop had its clone says nothing about the other loops. */
    if (standing->loop_was_pending && !loop_pending)
        heat_reset(root->function);
    hot &= !standing->loop_was_pending;
    standing->loop_was_pending = loop_pending;
    if (!loop_pending && !standing->watched_since && hot && loops_may_help)
        start_watching(root);
    if (!standing->watched_since || choose_site(root))
        return false;
    if (now_ns() - standing->watched_since < RARE_CALL_NS || root->why.reason != REASON_PENDING)
        return false;
    /* One that only shared a callee's heat, or whose caller has inlined it, has nothing to report. */
    double own_ns = heat_own_ns(root->function) - standing->own_ns;
    bool busy = own_ns > RARE_CALL_NS && own_ns > roots->cpu_ns * options.hot_percent / 100;
    root->hidden = busy ? standing->has_loop_root : !root->listed;
    if (!busy && !root->listed)
        return false;
    refuse(&root->why, busy ? REASON_LONG_CALL : REASON_NOT_CALLED, "%s", "");
    if (busy && !root->hidden)
        root_log(root, "generic: one long call");
    return true;
}

/* Calls that no live clone finished. */
static struct tally read_tallies(struct root *root)
{
    struct tally failures = {0};
    bool oldest = true;
    for (struct clone *clone = root->clones; clone < root->clones + root->clone_count; clone++) {
        struct tallies tallies;
        if ((clone->withdrawn_at_ns && clone->hits + clone->misses) ||
            app_read(clone->tallies, &tallies, sizeof tallies) < 0)
            continue;
        struct tally tally = tallies_sum(&tallies);
        clone->hits = tally.hits - MIN(tally.hits, tally.exits);
        clone->misses = tally.misses + tally.exits;
        if (!clone->withdrawn_at_ns)
            add_failures(&failures, tally, &oldest);
    }
    return failures;
}

static bool review_guards(struct root *root)
{
    struct standing *standing = standing_of(root);
    struct tally failures = read_tallies(root);
    double clone_ns = root->cpu_ns - heat_own_ns(root->function);
    double exiting_ns = ((double)failures.exits - (double)standing->failures.exits) * root->call_ns;
    double failing_ns =
        ((double)failures.misses - (double)standing->failures.misses) * root->call_ns + exiting_ns;
    bool restarts = standing->clone_count != root->clone_count || root->task == TASK_SPECIALIZE;
    standing->clone_count = root->clone_count;
    if (!restarts && failing_ns < FAILING_NS)
        return false;
    double serving_ns = clone_ns - standing->clone_ns, all_ns = roots->cpu_ns - standing->all_ns;
    standing->failures = failures;
    standing->clone_ns = clone_ns;
    standing->all_ns = roots->cpu_ns;
    /* The window may have opened long before the values changed; the next one tells. */
    if (restarts || failing_ns < serving_ns / 2 || failing_ns * 100 < all_ns * options.hot_percent)
        return false;
    if (root->probes < options.max_probes && root->clone_count < MAX_CLONES) {
        root_log(root, "the values have changed");
        root->task = TASK_SPECIALIZE;
        return false;
    }
    bool in_vain = serving_ns - exiting_ns <= failing_ns / 16;
    for (unsigned i = 0; in_vain && i < root->clone_count; i++)
        clone_withdraw(&root->clones[i]);
    if (in_vain) {
        root->task = root->probes == options.max_probes && root->clone_count < MAX_CLONES ? TASK_SPECIALIZE
                                                                                          : TASK_NONE;
        root_conclude(root, &(struct refusal){REASON_GUARDS_FAIL, ""});
    }
    return in_vain;
}

/* What was true of a root's values long ago may have been true of the program's start only. */
static void review_failure(struct root *root)
{
    struct standing *standing = standing_of(root);
    enum reason reason = root->why.reason;
    bool may_pass =
        reason == REASON_NOTHING_STABLE || reason == REASON_GUARDS_FAIL || reason == REASON_NOT_CALLED;
    if (root->task != TASK_NONE || !may_pass || !root->probes || root->probes >= options.max_probes) {
        standing->failed_at_ns = 0;
    } else if (!standing->failed_at_ns) {
        standing->failed_at_ns = program_age_ns();
    } else if (program_age_ns() > RETRY_RATIO * standing->failed_at_ns && heat_of_root(root) >= RETRY_HEAT) {
        standing->failed_at_ns = 0;
        root->task = TASK_SPECIALIZE;
    }
}

bool agenda_review(const struct root *busy)
{
    static uint64_t reviewed_at;
    bool due = now_ns() - reviewed_at >= REVIEW_NS || !busy, changed = false;
    reviewed_at = due ? now_ns() : reviewed_at;
    for (struct root *root = roots->list; root < roots->list + roots->count; root++) {
        if (root == busy || root->unloaded)
            continue;
        if (!root->function->loop && !root_head(root))
            changed |= review_watch(root);
        ledger_review(root);
        if (due && root_head(root))
            changed |= review_guards(root);
        else if (due)
            review_failure(root);
    }
    return changed;
}

void agenda_read_tallies(void)
{
    for (struct root *root = roots->list; root < roots->list + roots->count; root++)
        read_tallies(root);
}

static bool is_new(const struct function *function)
{
    return !roots_find(roots, function);
}

static double urgency(const struct root *root)
{
    double heat = heat_of_root(root);
    if (root->unloaded || root->working || root->task == TASK_NONE || root->task == TASK_WATCH)
        return 0;
    /* A short run with a warm cache compiles nothing. */
    if (root->task == TASK_TUNE && root_head(root) && root_head(root)->cached && program_age_ns() < SECOND)
        return 0;
    if (root->task == TASK_TUNE)
        return heat >= 0.1 ? heat / 100 : 0;
    if (root->listed)
        return 3 + heat + (root->task == TASK_SPECIALIZE);
    if (root->function->loop)
        return 2;
    /* A long attempt would keep out the roots that a young program has yet to show. */
    double attempt_ns =
        ATTEMPT_NS + BYTE_NS * (double)(root->function->code.end - root->function->code.start);
    bool is_early = attempt_ns > PATIENCE_RATIO * (ATTEMPT_NS + heat * (double)program_age_ns());
    if (heat * 100 < options.hot_percent || (is_early && !function_is_main(root->function)))
        return 0;
    /* The most heat for the time goes first. Tiny calls count half, whatever their size: their callers have
       at least their heat, and may leave them nothing to do. */
    double weight = root->call_ns > 0 && root->call_ns <= TINY_CALL_NS ? 0.5 : ATTEMPT_NS / attempt_ns;
    return 0.1 + heat * weight + (double)(root - roots->list) / (100 * MAX_ROOTS);
}

struct root *agenda_next(bool only_listed)
{
    if (lists_by_name())
        functions_visit_new(add_if_listed, NULL);
    for (const struct function *function; roots->count < MAX_ROOTS && (function = heat_hottest(is_new));)
        agenda_add(function);
    struct root *best = NULL;
    for (struct root *root = roots->list; root < roots->list + roots->count; root++)
        if ((!only_listed || (root->listed && root->task != TASK_TUNE)) &&
            urgency(root) > (best ? urgency(best) : 0))
            best = root;
    /* A site that has only just begun to count will soon have something better than tuning. */
    return best && best->task == TASK_TUNE && agenda_is_eager(SETTLING_NS + 2 * MS) ? NULL : best;
}

struct root *agenda_next_marked(enum task task)
{
    for (struct root *root = roots->list; root < roots->list + roots->count; root++)
        if (root->ledger.is_wanted && !root->unloaded && (root->task == TASK_VET || root->task == task))
            return root;
    return NULL;
}

bool agenda_is_eager(uint64_t within_ns)
{
    for (unsigned i = 0; i < roots->count; i++)
        if (standings[i].watched_since && now_ns() - standings[i].watched_since < within_ns)
            return true;
    return false;
}

void agenda_forget_transient(void)
{
    for (struct root *root = roots->list; root < roots->list + roots->count; root++) {
        if (root->unloaded || image_is_permanent(root->function->image))
            continue;
        stop_watching(root);
        root->ledger.entry = 0;
        for (unsigned i = 0; i < root->clone_count; i++)
            clone_withdraw(&root->clones[i]);
        root_conclude(root, &(struct refusal){root->clone_count ? REASON_UNLOADED : REASON_NONE, ""});
        root->unloaded = true;
        heat_reset(root->function);
    }
    images_forget_transient();
}
