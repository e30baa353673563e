/* Its calls are long enough for a trial to time each. With a report it ends once that has a gain. */
#define hot_mix short_mix
#include "repeat.h"
#undef hot_mix

HOT u64 hot_mix(u64 x, unsigned rounds)
{
    REPEAT (20)
        x = churn(x, rounds);
    return x;
}

int main(void)
{
    static volatile u64 sink;
    clock_t end = 20 * CLOCKS_PER_SEC;
    while (clock() < end) {
        REPEAT (200)
            sink = hot_mix(sink, ROUNDS);
        if (end == 20 * CLOCKS_PER_SEC && read_report() && !report_lacks("\"gain\""))
            end = clock() + CLOCKS_PER_SEC / 4;
    }
}
