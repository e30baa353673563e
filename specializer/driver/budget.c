#include "specializer/driver/budget.h"

#include "patcher/app.h"
#include "specializer/driver/heat.h"
#include "specializer/driver/placement.h"

#include <sched.h>
#include <sys/param.h>

enum { LOAD_WINDOW_NS = 10 * MS, FREE_HARM_NS = 7 * MS, FREE_CPU_NS = SECOND, PATCHING_NS = 200 * US };
enum { TUNING_NS = 500 * MS, TUNING_RATIO = 20, FIRST_LOOK_NS = 20 * MS };
/* Shares of the program's age. */
static const double HARM_SHARE = 0.006, LONE_CORE_HARM_SHARE = 0.02, CPU_SHARE = 0.5, SAVINGS_SHARE = 0.15;

/* Work on another core competes for caches and power; on another thread of the same core, for more. */
static const double NEIGHBOUR_HARM = 0.005, SIBLING_HARM = 0.15;

static double load, spent_ns, stolen_ns;
static int cores = 1;

void budget_observe(uint64_t app_cpu_ns)
{
    static uint64_t last_cpu_ns, last_own_ns, last_age_ns;
    uint64_t age = program_age_ns();
    if (last_age_ns && age - last_age_ns < LOAD_WINDOW_NS)
        return;
    cpu_set_t allowed;
    if (sched_getaffinity(app_facts()->pid, sizeof allowed, &allowed) == 0)
        cores = CPU_COUNT(&allowed);
    /* Our own work hides some of the application's, so the estimate falls slowly. */
    double now = (double)(app_cpu_ns - last_cpu_ns) / (double)(age - last_age_ns);
    load = MAX(now, 0.95 * load + 0.05 * now);
    /* With no idle core, the keeper and the supervisor take their time from the application too. */
    uint64_t own_ns = process_cpu_ns(0) + process_cpu_ns(app_facts()->keeper_pid);
    if (!budget_has_idle_core() && own_ns > last_own_ns)
        stolen_ns += (double)(own_ns - last_own_ns) / cores;
    last_own_ns = own_ns;
    last_cpu_ns = app_cpu_ns;
    last_age_ns = age;
}

bool budget_has_idle_core(void)
{
    return cores > 1 && load < cores - 0.6;
}

void budget_spend(uint64_t cpu_ns, bool had_idle_core)
{
    spent_ns += (double)cpu_ns;
    double harm = !had_idle_core            ? 1.0 / cores
                  : placement_shares_core() ? SIBLING_HARM / MAX(load, 1)
                                            : NEIGHBOUR_HARM;
    stolen_ns += PATCHING_NS + (double)cpu_ns * harm;
}

double budget_left_ns(const struct roots *roots)
{
    double age = (double)program_age_ns(), saved_ns = heat_saved_ns() / MAX(load, 1);
    double share = cores > 1 ? HARM_SHARE : LONE_CORE_HARM_SHARE;
    double allowed = FREE_HARM_NS + age * share + SAVINGS_SHARE * saved_ns;
    double left = allowed - roots->harm_ns - stolen_ns;
    if (!budget_has_idle_core())
        return left * cores;
    return left < 0 ? left : FREE_CPU_NS + CPU_SHARE * age - spent_ns;
}

bool budget_allows(const struct roots *roots, const struct root *root)
{
    if (budget_has_idle_core())
        return budget_left_ns(roots) >= 0;
    /* Tuning is a long bet, so it waits until much has been saved, and until it is small beside the run. */
    if (root->task == TASK_TUNE)
        return budget_left_ns(roots) >= TUNING_NS && program_age_ns() >= TUNING_RATIO * (uint64_t)TUNING_NS;
    /* Finding the right root among a few callers must not use up what its first attempt needs. */
    bool is_first_look = !root->probes && root->price_ns == 0 && heat_of_root(root) >= MUCH_HEAT;
    return budget_left_ns(roots) >= (is_first_look ? -FIRST_LOOK_NS : root->price_ns);
}
