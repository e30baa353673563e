#include "specializer/driver/supervisor.h"

#include "common/base/config.h"
#include "common/base/options.h"
#include "patcher/profilers.h"
#include "specializer/cache/cache.h"
#include "specializer/cache/ranks.h"
#include "specializer/driver/account.h"
#include "specializer/driver/agenda.h"
#include "specializer/driver/heat.h"
#include "specializer/driver/install.h"
#include "specializer/driver/kernel_life.h"
#include "specializer/driver/lifecycle.h"
#include "specializer/driver/placement.h"
#include "specializer/driver/pool.h"
#include "specializer/driver/recall.h"
#include "specializer/driver/unit_life.h"
#include "specializer/model/tunables.h"
#include "specializer/replay/ledger.h"
#include "specializer/report/report.h"
#include "specializer/verify/counters.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SAMPLE_BATCH = 64, EAGER_SPELL_NS = 10 * MS };

struct world world;

struct supervisor {
    uint64_t sampled_cpu_ns, active_at_ns, heat_due_ns, unloads;
    bool backed_off, app_starts;
};

static void observe_load(uint64_t cpu_ns)
{
    double quota = MIN(app_cpu_quota(), ranks_cores_each());
    cpu_set_t allowed;
    double cores =
        sched_getaffinity(app_facts()->pid, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    uint64_t own_ns = process_cpu_ns(0) + process_cpu_ns(app_facts()->keeper_pid);
    budget_observe(&world.budget, (struct load_reading){(double)program_age_ns(), (double)cpu_ns,
                                                        (double)own_ns, MIN(cores, quota), heat_saved_ns()});
}

static void take_samples(struct supervisor *supervisor)
{
    static struct sample samples[SAMPLE_BATCH];
    int count = app_samples(samples, SAMPLE_BATCH);
    if (count <= 0 && world.budget.last.cores > 0)
        return;
    uint64_t cpu_ns = app_cpu_ns();
    observe_load(cpu_ns);
    placement_update(samples, count);
    for (int i = 0; i < count; i++)
        heat_add(&world.roots, &samples[i],
                 (double)(cpu_ns - MIN(cpu_ns, supervisor->sampled_cpu_ns)) / count);
    if (count > 0)
        supervisor->sampled_cpu_ns = cpu_ns;
    if (world.report)
        account_add(&world.roots, samples, count, cpu_ns);
}

/* A job can trip over a dlclose before we hear of that. */
static bool may_have_lost_its_code(const struct root *root)
{
    enum reason reason = root->why.reason;
    return now_ns() - root->life->since_ns < 2 * SLOW_POLL_NS &&
           (reason == REASON_COMPILER_FAILED || reason == REASON_REPLACED || reason == REASON_DIFFERS ||
            reason == REASON_UNBOUND || reason == REASON_NO_PATCHING || reason == REASON_LINK_FAILED);
}

/* A dlclose may have taken code away, so every root that is not permanent is let go. */
static void notice_unloads(struct supervisor *supervisor)
{
    uint64_t unloads = app_unload_count();
    if (unloads == supervisor->unloads)
        return;
    supervisor->unloads = unloads;
    unit_life_notice_unload();
    FOR_ROOTS (root, &world.roots)
        if (root->step != STEP_GONE && !image_is_permanent(root->function->image)) {
            bool was_hopeful = root->clones.count || root->step != STEP_REST || may_have_lost_its_code(root);
            lifecycle_fire(root, EVENT_UNLOADED,
                           &(struct refusal){was_hopeful ? REASON_UNLOADED : REASON_NONE, ""});
            heat_reset(root->function);
        }
    images_forget_transient();
}

static void write_report(int (*write)(const char *, const struct findings *))
{
    write(world.report, &(struct findings){&world.roots, account_settle(&world.roots), &world.kernels});
}

static void let_app_go_on(struct supervisor *supervisor)
{
    if (supervisor->app_starts && !agenda_has_marked_work(false)) {
        app_ready();
        supervisor->app_starts = false;
    }
    if (world.app_waits && !agenda_has_marked_work(true)) {
        app_resume();
        world.app_waits = false;
    }
}

/* Sampling slows down while nothing happens; a new phase still turns up in it. Returns how long to wait. */
static uint64_t pace(struct supervisor *supervisor)
{
    bool has_idle_core = budget_idle_cores(&world.budget);
    uint64_t now = now_ns(), armed_ns = UINT64_MAX;
    FOR_ROOTS (root, &world.roots) {
        const struct life *life = root->life;
        if (life->worker && life->worker->is_busy && root->step != STEP_CAPTURE && has_idle_core)
            supervisor->active_at_ns = now;
        if (life->watch.since_ns)
            armed_ns = MIN(armed_ns, now - life->watch.since_ns);
        if (root->step == STEP_TRY)
            armed_ns = MIN(armed_ns, now - life->candidate.called_at_ns +
                                         (has_idle_core ? EAGER_SPELL_NS / 2 : 4 * TRIAL_POLL_NS));
        if (now - life->wait.looked_at_ns < POLL_NS)
            armed_ns = MIN(armed_ns, 4 * WAITING_POLL_NS);
        if (root->step == STEP_CAPTURE && world.app_waits)
            armed_ns = 0;
    }
    if (kernel_life_is_young())
        armed_ns = MIN(armed_ns, 4 * POLL_NS);
    bool is_quiet = now - supervisor->active_at_ns > (has_idle_core ? QUIET_SPELL_NS : BUSY_SPELL_NS);
    if (is_quiet != supervisor->backed_off)
        app_set_sample_period(is_quiet ? SLOW_SAMPLE_NS : QUICK_SAMPLE_NS);
    supervisor->backed_off = is_quiet;
    uint64_t quiet_ns =
        has_idle_core ? SLOW_POLL_NS : MIN(SLOW_POLL_NS + (now - supervisor->active_at_ns) / 4, BUSY_POLL_NS);
    uint64_t pause_ns = is_quiet ? quiet_ns : has_idle_core ? POLL_NS : 3 * POLL_NS;
    /* The longer an armed step has seen nothing, the less hurry there is. */
    return MIN(pause_ns, armed_ns < EAGER_SPELL_NS / 2 ? EAGER_POLL_NS
                         : armed_ns < EAGER_SPELL_NS   ? 2 * EAGER_POLL_NS
                                                       : armed_ns / 4);
}

static void run(struct supervisor *supervisor)
{
    for (;;) {
        notice_unloads(supervisor);
        take_samples(supervisor);
        bool has_moved = false;
        FOR_ROOTS (root, &world.roots) {
            enum step step = root->step;
            lifecycle_review(root);
            has_moved |= root->step != step;
        }
        if (has_moved || now_ns() >= supervisor->heat_due_ns) {
            heat_update(&world.roots);
            supervisor->heat_due_ns = now_ns() + MIN(program_age_ns() / 32, HEAT_PERIOD_NS);
        }
        recall_review();
        agenda_dispatch();
        unit_life_review();
        let_app_go_on(supervisor);
        kernel_life_review();
        if (world.report && world.has_news) {
            kernel_life_settle(false);
            write_report(report_write);
        }
        world.has_news = false;
        enum app_event event = app_wait(pool_fd(), pace(supervisor));
        world.app_waits |= event == APP_WAITING;
        if (event == APP_WAITING)
            agenda_add_listed(); /* for libraries that it has opened since */
        if (event == APP_EXITING || event == APP_GONE)
            return;
    }
}

/* The application's stderr may be a pipe, whose reader waits for every writer to let go. */
static void release_stderr(void)
{
    int null = open("/dev/null", O_WRONLY);
    if (null >= 0 && null != STDERR_FILENO) {
        dup2(null, STDERR_FILENO);
        close(null);
    }
}

/* A name may yet match in a library that is opened later, or a GPU kernel; the report then has the last word.
 */
static void warn_of_unmatched_names(void)
{
    size_t rules;
    config_hot_rules(&rules);
    if (rules && !app_facts()->forked &&
        !program_imports("dlopen|dlmopen|cudaLaunchKernel|cudaLaunchKernel_ptsz", ANY_IMPORTER))
        config_warn_unmatched();
}

/* A pattern may take in functions with other arguments, so one that has them all clears its rule. */
static void check_arguments(const struct hot_rule *rule)
{
    enum { MOST_LIFTED = 16 };
    char *mistake = NULL;
    unsigned lifted = 0;
    FOR_ROOTS (root, &world.roots) {
        if (config_hot(root->function->name) != rule)
            continue;
        struct closure *closure =
            ++lifted <= MOST_LIFTED ? closure_open(root->function, &(struct refusal){0}) : NULL;
        char *own = closure ? rule_mistake(rule, root->function, closure_root(closure)) : NULL;
        if (lifted > MOST_LIFTED || (closure && !own))
            return;
        mistake = mistake ? mistake : own;
    }
    if (mistake)
        config_complain(rule, mistake);
}

/* That takes IR, which can crash its reader, and has to be done while we hold the application's stderr. */
static void warn_of_unknown_arguments(void)
{
    size_t count;
    const struct hot_rule *rules = config_hot_rules(&count);
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= rules[i].matched && rules[i].arguments.count;
    pid_t child = any && !app_facts()->forked && !app_facts()->restarted ? fork() : -1;
    if (child == 0) {
        app_take_lane(1);
        for (size_t i = 0; i < count; i++)
            if (rules[i].arguments.count)
                check_arguments(&rules[i]);
        _exit(0);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

int supervise(void)
{
    if (app_connect() < 0)
        return 2;
    const char *log = variable("AUTOJIT_LOG");
    bool logging = log && strcmp(log, "0") != 0;
    if (logging)
        log_enable(ranks_own());
    struct supervisor supervisor = {.active_at_ns = now_ns()};
    world.report = variable("AUTOJIT_REPORT");
    /* A forked child would overwrite its parent's report. */
    if (world.report && app_facts()->forked && !report_names_pid(world.report))
        world.report = NULL;
    bool configured = config_load(variable("AUTOJIT_CONFIG"), variable("AUTOJIT_OPTIONS"));
    if (configured) {
        agenda_add_listed();
        warn_of_unmatched_names();
        warn_of_unknown_arguments();
        profilers_open();
        cache_open(variable("AUTOJIT_CACHE"));
        recall_all();
        unit_life_recall();
    }
    if (world.report) {
        counters_open(app_facts()->pid);
        account_open(report_open(world.report));
        write_report(report_write);
    }
    if (!logging)
        release_stderr();
    supervisor.app_starts = configured && agenda_has_marked_work(false);
    if (!supervisor.app_starts)
        app_ready();
    if (!configured)
        return 1;
    supervisor.unloads = app_unload_count();
    run(&supervisor);
    unit_life_give_way();
    kernel_life_settle(true);
    FOR_ROOTS (root, &world.roots)
        if (root->life->worker)
            pool_stop(root->life->worker);
    if (world.report) {
        take_samples(&supervisor);
        FOR_ROOTS (root, &world.roots)
            FOR_LIST (clone, root->clones)
                install_read_tally(*clone);
        agenda_close();
        write_report(report_finish);
    }
    app_resume();
    return 0;
}
