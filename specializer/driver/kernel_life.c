#include "specializer/driver/kernel_life.h"

#include "common/base/config.h"
#include "common/base/options.h"
#include "common/protocol/kernels.h"
#include "patcher/app.h"
#include "specializer/cache/cache.h"
#include "specializer/driver/life.h"
#include "specializer/driver/pool.h"
#include "specializer/model/tunables.h"

struct kernel_life {
    struct root root;
    struct function function;
    struct kernel_tally tally;
    uint64_t address; /* of that */
    struct worker *worker;
    uint64_t settled_misses; /* those before its last attempt ended */
    unsigned attempts;
    uint64_t seen_at_ns, launched_at_ns; /* when we first heard of it, and of its last launch */
};

static LIST(struct kernel_life *) kernels;

static void promise(struct kernel_life *kernel, bool is_promising)
{
    if (kernel->tally.is_promising != is_promising)
        app_write(kernel->address + offsetof(struct kernel_tally, is_promising), &(uint64_t){is_promising},
                  sizeof(uint64_t));
}

static void give_reason(struct kernel_life *kernel, const struct refusal *why)
{
    struct root *root = &kernel->root;
    root->why = *why;
    root->state = root_head(root)                              ? ROOT_SPECIALIZED
                  : root->clones.count                         ? ROOT_REVERTED
                  : why->reason && why->reason <= REASON_NEVER ? ROOT_DECLINED
                                                               : ROOT_GENERIC;
    if (why->reason) {
        char *text = root_reason_text(root);
        root_log(root->function, "%s", text);
        free(text);
    }
    world.has_news = true;
}

static void add_kernel(uint64_t address, const struct kernel_tally *tally)
{
    static struct kernel_head head;
    struct kernel_life *kernel = allocate(1, sizeof *kernel);
    kernel->address = address;
    kernel->seen_at_ns = now_ns();
    LIST_ADD(kernels, kernel);
    const struct function *stub = app_read(tally->record, &head, sizeof head) ? NULL : function_at(head.stub);
    if (!stub)
        return;
    kernel->function = *stub;
    kernel->function.name = format("%.*s", (int)sizeof head.name, head.name);
    kernel->attempts = head.case_count; /* by an earlier compiler */
    struct root *root = &kernel->root;
    *root = (struct root){.function = &kernel->function,
                          .listed = config_hot(kernel->function.name) || options.eager,
                          .step = STEP_REST};
    LIST_ADD(world.kernels.list, root);
    if (config_never(kernel->function.name) || (options.only_listed && !root->listed))
        give_reason(kernel, &(struct refusal){REASON_NEVER, ""});
    else if (!head.has_ir)
        give_reason(kernel, &(struct refusal){REASON_NO_IR, "for the GPU"});
    else if (!head.fits)
        give_reason(kernel, &(struct refusal){REASON_UNSUPPORTED, "clusters, or over 1 KB of arguments"});
}

static void take_outcome(struct kernel_life *kernel, const struct outcome *outcome)
{
    struct root *root = &kernel->root;
    if (outcome->event == EVENT_DONE) {
        struct clone *clone = allocate(1, sizeof *clone);
        *clone = outcome->clone;
        clone->counts_hits = true;
        clone->live_at_ns = program_age_ns();
        clone->withdrawn_at_ns = outcome->why.reason ? clone->live_at_ns : 0;
        LIST_ADD(root->clones, clone);
        root_log(root->function, "%s: %.1f us before, %.1f us after",
                 clone->cached         ? "live from the cache"
                 : outcome->why.reason ? "trial lost"
                                       : "live",
                 clone->before.ns / US, clone->after.ns / US);
    }
    kernel->attempts += outcome->why.reason != REASON_NOTHING_STABLE;
    give_reason(kernel,
                outcome->event == EVENT_CHANGED ? &(struct refusal){REASON_GUARDS_FAIL, ""} : &outcome->why);
}

static void stop_job(struct kernel_life *kernel)
{
    pool_stop(kernel->worker);
    kernel->worker = NULL;
    kernel->settled_misses = kernel->tally.misses;
}

/* The launches that no case has taken since the last attempt; the original's time counts for each. */
static bool is_due(const struct kernel_life *kernel)
{
    const struct root *root = &kernel->root;
    uint64_t misses = kernel->tally.misses - kernel->settled_misses;
    double missed_ns = (double)misses * kernel->tally.original_ns;
    if (!root->function || kernel->tally.is_retired ||
        (root->why.reason && root->why.reason <= REASON_NEVER) ||
        kernel->attempts >= MIN(MAX_KERNEL_CASES, options.max_cases))
        return false;
    if (root->why.reason == REASON_NOTHING_STABLE)
        return misses >= LUKEWARM_KERNEL_LAUNCHES && missed_ns >= LUKEWARM_KERNEL_NS;
    if (root->listed)
        return misses >= 2;
    return misses >=
               (cache_is_open() && !kernel->attempts ? LEAST_KERNEL_LAUNCHES / 4 : LEAST_KERNEL_LAUNCHES) &&
           missed_ns >=
               MAX(HOT_KERNEL_NS, options.hot_percent / 100.0 * (double)MIN(program_age_ns(), SECOND));
}

static void review(struct kernel_life *kernel, size_t *jobs)
{
    uint64_t cpu_ns = 0;
    const struct outcome *outcome = kernel->worker ? pool_collect(kernel->worker, &cpu_ns) : NULL;
    if (outcome)
        take_outcome(kernel, outcome);
    if (outcome || (kernel->worker && kernel->tally.is_retired)) {
        budget_charge_apart(&world.budget, (double)cpu_ns, SEAT_IDLE_CORE, 0);
        stop_job(kernel);
    }
    bool is_lukewarm = kernel->root.why.reason == REASON_NOTHING_STABLE,
         is_waiting = !kernel->worker && is_due(kernel);
    if (is_waiting && *jobs < MAX_WORKERS / 4 && pool_size() < MAX_WORKERS * 2 / 3 &&
        (kernel->worker = pool_start(&kernel->root, &world.roots))) {
        ++*jobs;
        pool_order(kernel->worker,
                   &(struct order){STEP_KERNEL, is_lukewarm ? PURPOSE_TUNE : PURPOSE_SPECIALIZE,
                                   .listed = kernel->root.listed, .kernel_tally = kernel->address});
    }
    bool is_unknown = !kernel->root.why.reason && !kernel->attempts && !(kernel->tally.original_ns > 0);
    promise(kernel, is_unknown || ((kernel->worker || is_waiting) && !is_lukewarm));
}

static void read_board(void)
{
    static struct kernel_board board;
    uint64_t address = app_kernel_board();
    if (!address || app_read(address, &board, sizeof board.count) ||
        app_read(address, &board,
                 offsetof(struct kernel_board, tallies) +
                     MIN(board.count, MAX_KERNELS) * sizeof *board.tallies))
        return;
    /* The count may have grown between the two reads, and a tally is unread while its record is 0. */
    for (size_t i = 0; i < MAX_KERNELS && i < board.count && board.tallies[i].record; i++) {
        if (i == kernels.count)
            add_kernel(address + offsetof(struct kernel_board, tallies) + i * sizeof *board.tallies,
                       &board.tallies[i]);
        if (kernels.items[i]->tally.launches != board.tallies[i].launches)
            kernels.items[i]->launched_at_ns = now_ns();
        memcpy(&kernels.items[i]->tally, &board.tallies[i], sizeof *board.tallies);
    }
}

void kernel_life_review(void)
{
    read_board();
    size_t jobs = 0; /* one that waits for a kernel to be launched again needs no core */
    FOR_LIST (kernel, kernels)
        jobs += (*kernel)->worker && now_ns() - (*kernel)->launched_at_ns < SECOND;
    FOR_LIST (kernel, kernels)
        review(*kernel, &jobs);
}

bool kernel_life_is_young(void)
{
    FOR_LIST (kernel, kernels)
        if (!(*kernel)->attempts && !(*kernel)->root.why.reason &&
            now_ns() - (*kernel)->seen_at_ns < QUIET_SPELL_NS)
            return true;
    return false;
}

static void count(struct kernel_life *kernel)
{
    struct root *root = &kernel->root;
    double before_ns = 0, after_ns = 0;
    FOR_LIST (item, root->clones) {
        struct clone *clone = *item;
        app_read(clone->tallies, &clone->hits, sizeof clone->hits);
        clone->misses = kernel->tally.misses;
        if (!clone->withdrawn_at_ns || !root_head(root)) {
            before_ns += (double)MAX(clone->hits, 1) * clone->before.ns;
            after_ns += (double)MAX(clone->hits, 1) * clone->after.ns;
        }
    }
    root->account = (struct account){.gain = after_ns > 0 ? before_ns / after_ns : 0,
                                     .launches = kernel->tally.launches,
                                     .gpu_ns = kernel->tally.gpu_ns,
                                     .gpu_saved_ns = MAX(before_ns - after_ns, 0)};
}

void kernel_life_settle(bool is_last)
{
    read_board();
    FOR_LIST (item, kernels) {
        struct kernel_life *kernel = *item;
        uint64_t cpu_ns = 0;
        const struct outcome *outcome =
            is_last && kernel->worker ? pool_collect(kernel->worker, &cpu_ns) : NULL;
        if (outcome)
            take_outcome(kernel, outcome);
        if (is_last && kernel->root.function && !kernel->root.why.reason && !kernel->root.clones.count)
            kernel->root.why.reason = kernel->tally.gpu_ns >= HOT_KERNEL_NS || kernel->root.listed
                                          ? REASON_PENDING
                                          : REASON_LUKEWARM;
        if (is_last && kernel->worker)
            stop_job(kernel);
        count(kernel);
    }
}
