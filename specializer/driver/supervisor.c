#include "specializer/driver/supervisor.h"

#include "common/base/config.h"
#include "common/base/options.h"
#include "specializer/cache/cache.h"
#include "specializer/driver/agenda.h"
#include "specializer/driver/budget.h"
#include "specializer/driver/counters.h"
#include "specializer/driver/heat.h"
#include "specializer/driver/placement.h"
#include "specializer/driver/report.h"
#include "specializer/driver/worker.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SAMPLE_BATCH = 64,
    QUICK_SAMPLE_NS = MS, /* the kernel rounds it up to its tick */
    SLOW_SAMPLE_NS = 20 * MS,
    POLL_NS = 4 * MS,
    EAGER_POLL_NS = 500 * US,
    EAGER_SPELL_NS = 10 * MS,
    HEAT_PERIOD_NS = 40 * MS,
    SLOW_POLL_NS = 50 * MS,
    QUIET_SPELL_NS = 250 * MS,
    BUSY_SPELL_NS = 30 * MS, /* the same with no idle core, where each look takes time from the application */
};

struct supervisor {
    struct roots *roots;
    const char *report;
    struct job job; /* its root is NULL while no worker runs */
    pid_t worker;
    int news_fd;
    uint64_t sampled_cpu_ns, active_at_ns, heat_due_ns, unloads;
    bool is_tuning, backed_off, app_starts, app_waits, report_is_stale;
};

static void take_samples(struct supervisor *supervisor)
{
    static struct sample samples[SAMPLE_BATCH];
    int count = app_samples(samples, SAMPLE_BATCH);
    if (count <= 0)
        return;
    uint64_t cpu_ns = app_cpu_ns();
    double each = (double)(cpu_ns - MIN(cpu_ns, supervisor->sampled_cpu_ns)) / count;
    supervisor->sampled_cpu_ns = cpu_ns;
    budget_observe(cpu_ns);
    placement_update(samples, count, supervisor->job.root ? MAX(supervisor->worker, 0) : 0);
    for (int i = 0; i < count; i++)
        heat_add(supervisor->roots, &samples[i], each);
}

static void cap(int resource, rlim_t limit)
{
    struct rlimit old;
    if (getrlimit(resource, &old) == 0)
        setrlimit(resource, &(struct rlimit){MIN(limit, old.rlim_max), MIN(limit, old.rlim_max)});
}

static void start_worker(struct supervisor *supervisor, struct root *root)
{
    int news[2];
    if (pipe2(news, O_CLOEXEC) < 0)
        return;
    supervisor->job = (struct job){supervisor->roots,
                                   root,
                                   heat_of_root(root),
                                   budget_left_ns(supervisor->roots),
                                   heat_has_new_caller(supervisor->roots, root->function),
                                   !budget_has_idle_core(),
                                   supervisor->report,
                                   news[1]};
    root->working = true;
    supervisor->is_tuning = root->task == TASK_TUNE;
    supervisor->roots->has_queue = false;
    pid_t parent = getpid();
    if ((supervisor->worker = fork()) == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
            _exit(1);
        cap(RLIMIT_CORE, 0);
        cap(RLIMIT_CPU, options.max_compile_seconds);
        cap(RLIMIT_DATA, (rlim_t)options.max_memory_mb << 20);
        app_take_lane(1);
        work(&supervisor->job);
        _exit(0);
    }
    close(news[1]);
    supervisor->news_fd = news[0];
}

/* A clone that was on trial when its worker died has not earned its place. */
static void reap_worker(struct supervisor *supervisor)
{
    struct root *root = supervisor->job.root;
    int status = SIGKILL;
    struct rusage usage = {0};
    if (supervisor->worker > 0)
        wait4(supervisor->worker, &status, 0, &usage);
    uint64_t seconds = usage.ru_utime.tv_sec + usage.ru_stime.tv_sec;
    budget_spend(seconds * SECOND + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * US,
                 !supervisor->job.thrifty);
    if (status) {
        for (struct clone *head; (head = root_head(root)) && head->entry != root->site.settled;)
            clone_withdraw(head);
        struct refusal why;
        refuse(&why, REASON_COMPILER_FAILED, "%s",
               WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it gave up");
        root->task = TASK_NONE;
        root_conclude(root, &why);
        if (status != SIGKILL || seconds + 1 >= options.max_compile_seconds)
            cache_save(root, TASK_NONE, NULL);
    }
    close(supervisor->news_fd);
    root->working = false;
    supervisor->job.root = NULL;
    supervisor->news_fd = -1;
    supervisor->report_is_stale = true;
}

static void read_news(struct supervisor *supervisor)
{
    char news[64];
    struct pollfd ready = {supervisor->news_fd, POLLIN, 0};
    if (supervisor->news_fd < 0 || poll(&ready, 1, 0) != 1)
        return;
    supervisor->report_is_stale = true;
    if (read(supervisor->news_fd, news, sizeof news) == 0)
        reap_worker(supervisor);
}

static void notice_unloads(struct supervisor *supervisor)
{
    uint64_t unloads = app_unload_count();
    if (unloads == supervisor->unloads)
        return;
    supervisor->unloads = unloads;
    struct root *busy = supervisor->job.root;
    if (busy && !image_is_permanent(busy->function->image) && supervisor->worker > 0) {
        kill(supervisor->worker, SIGKILL);
        reap_worker(supervisor);
    }
    agenda_forget_transient();
}

static void assign_work(struct supervisor *supervisor)
{
    /* The program starts once its marked functions have ledgers. While it waits, only those have calls. */
    struct root *root = agenda_next_marked(supervisor->app_waits ? TASK_SPECIALIZE : TASK_VET);
    if (!root) {
        if (supervisor->app_starts)
            app_ready();
        if (supervisor->app_waits)
            app_resume();
        supervisor->app_starts = supervisor->app_waits = false;
        root = agenda_next(false);
        if (root && !budget_allows(supervisor->roots, root))
            root = agenda_next(true);
    }
    if (root)
        start_worker(supervisor, root);
}

static void notice_queue(struct supervisor *supervisor)
{
    const struct root *next = agenda_next(false);
    supervisor->roots->has_queue = next && next->task != TASK_TUNE && budget_allows(supervisor->roots, next);
}

/* Sampling slows down while nothing happens; a new phase still turns up in it. */
static void pace_sampling(struct supervisor *supervisor)
{
    if (supervisor->job.root && budget_has_idle_core())
        supervisor->active_at_ns = now_ns();
    bool quiet =
        now_ns() - supervisor->active_at_ns > (budget_has_idle_core() ? QUIET_SPELL_NS : BUSY_SPELL_NS);
    if (quiet != supervisor->backed_off)
        app_set_sample_period(quiet ? SLOW_SAMPLE_NS : QUICK_SAMPLE_NS);
    supervisor->backed_off = quiet;
}

static void run(struct supervisor *supervisor)
{
    for (;;) {
        notice_unloads(supervisor);
        take_samples(supervisor);
        read_news(supervisor);
        bool may_yield = supervisor->job.root && supervisor->is_tuning;
        if ((!supervisor->job.root || may_yield) &&
            (supervisor->report_is_stale || now_ns() >= supervisor->heat_due_ns)) {
            heat_update(supervisor->roots);
            supervisor->heat_due_ns = now_ns() + MIN(program_age_ns() / 32, HEAT_PERIOD_NS);
        }
        unsigned known = supervisor->roots->count;
        supervisor->report_is_stale |= cache_review(supervisor->roots);
        supervisor->report_is_stale |= agenda_review(supervisor->job.root);
        if (!supervisor->job.root)
            assign_work(supervisor);
        else if (may_yield)
            notice_queue(supervisor);
        pace_sampling(supervisor);
        if (supervisor->report && (supervisor->report_is_stale || known != supervisor->roots->count))
            report_write(supervisor->report, supervisor->roots);
        supervisor->report_is_stale = false;

        uint64_t pause = agenda_is_eager(EAGER_SPELL_NS) ? EAGER_POLL_NS
                         : supervisor->backed_off        ? SLOW_POLL_NS
                         : budget_has_idle_core()        ? POLL_NS
                                                         : 3 * POLL_NS;
        enum app_event event = app_wait(supervisor->news_fd, pause);
        supervisor->app_waits |= event == APP_WAITING;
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

/* A name may yet match in a library that is opened later; the report then has the last word. */
static void warn_of_unmatched_names(void)
{
    static const char *const openers[] = {"dlopen", "dlmopen"};
    size_t rules;
    config_hot_rules(&rules);
    if (rules && !app_facts()->forked && !program_imports(openers, COUNT_OF(openers)))
        config_warn_unmatched();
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
        log_enable();
    struct supervisor supervisor = {
        .report = variable("AUTOJIT_REPORT"), .news_fd = -1, .active_at_ns = now_ns()};
    /* A forked child would overwrite its parent's report. */
    if (supervisor.report && app_facts()->forked && !report_names_pid(supervisor.report))
        supervisor.report = NULL;
    supervisor.roots = mmap(NULL, sizeof *supervisor.roots, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (supervisor.roots == MAP_FAILED)
        return 1;
    bool configured = config_load(variable("AUTOJIT_CONFIG"), variable("AUTOJIT_OPTIONS"));
    if (configured) {
        agenda_open(supervisor.roots);
        agenda_add_listed();
        warn_of_unmatched_names();
        cache_open(variable("AUTOJIT_CACHE"), supervisor.roots);
    }
    if (supervisor.report) {
        counters_open(app_facts()->pid);
        report_write(supervisor.report, supervisor.roots);
    }
    if (!logging)
        release_stderr();
    supervisor.app_starts = configured && agenda_next_marked(TASK_VET);
    if (!supervisor.app_starts)
        app_ready();
    if (!configured)
        return 1;

    supervisor.unloads = app_unload_count();
    run(&supervisor);
    if (supervisor.job.root && supervisor.worker > 0)
        kill(supervisor.worker, SIGKILL);
    if (supervisor.report) {
        take_samples(&supervisor);
        agenda_read_tallies();
        report_finish(supervisor.report, supervisor.roots);
    }
    app_resume();
    return 0;
}
