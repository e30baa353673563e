/* A time-series query maps each timestamp to its slot in a periodic histogram. argv: step slots queries */
#include "../workloads/workload.h"

enum { POINTS = 4096 };

KERNEL void assign_slots(uint32_t *DISJOINT slot, const uint32_t *time, size_t count, uint32_t origin,
                         uint32_t step, uint32_t slots)
{
    step = KNOWN(step, ARG1), slots = KNOWN(slots, ARG2);
    for (size_t i = 0; i < count; i++)
        slot[i] = (time[i] - origin) / step % slots;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    uint32_t step = arg(argv, 1), slots = arg(argv, 2);
    static uint32_t time[POINTS], slot[POINTS];
    uint64_t seed = 1, sum = 0;
    for (size_t i = 1; i < POINTS; i++)
        time[i] = time[i - 1] + next_random(&seed) % 100000;
    for (long query = arg(argv, 3); query > 0; query--) {
        size_t first = next_random(&seed) % (POINTS / 2);
        assign_slots(slot, time + first, POINTS - first, time[first], step, slots);
        sum = sum * 31 + slot[query % (POINTS / 2)];
    }
    print_checksum(&sum, sizeof sum);
}
