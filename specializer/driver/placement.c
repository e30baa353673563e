#include "specializer/driver/placement.h"

#include "common/base/files.h"
#include "specializer/driver/life.h"
#include "specializer/driver/pool.h"

#include <sched.h>
#include <stdlib.h>

enum { RECENT_NS = 10 * MS };

static bool shares_core;

/* The first of the hardware threads that share its core. */
static unsigned core_of(unsigned cpu)
{
    static unsigned known[CPU_SETSIZE]; /* from 1 */
    if (!known[cpu]) {
        char *path = format("/sys/devices/system/cpu/cpu%u/topology/thread_siblings_list", cpu), *list = NULL;
        size_t size;
        known[cpu] =
            1 + (file_load(path, PAGE, &list, &size) < 0 ? cpu : strtoul(list, NULL, 10) % CPU_SETSIZE);
        free(list);
        free(path);
    }
    return known[cpu] - 1;
}

void placement_update(const struct sample *samples, int count)
{
    static uint64_t cpu_used_ns[CPU_SETSIZE], core_used_ns[CPU_SETSIZE];
    static cpu_set_t chosen;
    uint64_t now = now_ns();
    for (int i = 0; i < count; i++) {
        unsigned cpu = samples[i].cpu % CPU_SETSIZE;
        cpu_used_ns[cpu] = core_used_ns[core_of(cpu)] = now;
    }
    cpu_set_t allowed, idle_cpus = {0}, idle_cores = {0};
    if (sched_getaffinity(app_facts()->pid, sizeof allowed, &allowed) < 0)
        return;
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed) || now - cpu_used_ns[cpu] < RECENT_NS)
            continue;
        CPU_SET(cpu, &idle_cpus);
        if (now - core_used_ns[core_of(cpu)] >= RECENT_NS)
            CPU_SET(cpu, &idle_cores);
    }
    shares_core = CPU_COUNT(&idle_cpus) && !CPU_COUNT(&idle_cores);
    const cpu_set_t *best = CPU_COUNT(&idle_cores) ? &idle_cores : shares_core ? &idle_cpus : &allowed;
    if (CPU_EQUAL(best, &chosen))
        return;
    chosen = *best;
    sched_setaffinity(0, sizeof chosen, &chosen);
    sched_setaffinity(app_facts()->keeper_pid, sizeof chosen, &chosen);
    pool_confine(&chosen);
}

bool placement_shares_core(void)
{
    return shares_core;
}
