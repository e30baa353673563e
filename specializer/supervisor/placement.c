#include "specializer/supervisor/placement.h"

#include <sched.h>

enum { RECENT_NS = 10 * MS };

void placement_update(const struct sample *samples, int count, pid_t worker)
{
    static uint64_t used_at_ns[CPU_SETSIZE];
    static cpu_set_t chosen;
    uint64_t now = now_ns();
    for (int i = 0; i < count; i++)
        used_at_ns[samples[i].cpu % CPU_SETSIZE] = now;
    cpu_set_t allowed, idle;
    if (sched_getaffinity(app_facts()->pid, sizeof allowed, &allowed) < 0)
        return;
    idle = allowed;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (now - used_at_ns[cpu] < RECENT_NS)
            CPU_CLR(cpu, &idle);
    const cpu_set_t *best = CPU_COUNT(&idle) ? &idle : &allowed;
    if (CPU_EQUAL(best, &chosen))
        return;
    chosen = *best;
    const pid_t ours[] = {0, app_facts()->keeper_pid, worker};
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        sched_setaffinity(ours[i], sizeof chosen, &chosen);
}
