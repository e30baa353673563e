/* The best path score of a hidden Markov model over a long stream, in one call; the model is a struct.
   argv: states symbols passes */
#include "../workloads/workload.h"

enum { STREAM = 4096, MAX_STATES = 64 };

struct chain {
    int states, symbols;
    int32_t *transition, *emission;
};

KERNEL uint64_t decode(const struct chain *chain, const uint8_t *stream, long passes)
{
    const int states = KNOWN(chain->states, ARG1), symbols = KNOWN(chain->symbols, ARG2);
    int32_t score[MAX_STATES] = {0}, best[MAX_STATES];
    uint64_t total = 0;
    while (passes-- > 0)
        for (int time = 0; time < STREAM; time++) {
            const int32_t *emission = chain->emission + stream[time] % symbols * states;
            for (int to = 0; to < states; to++)
                best[to] = INT32_MAX;
            for (int from = 0; from < states; from++)
                for (int to = 0; to < states; to++) {
                    int32_t cost = score[from] + chain->transition[from * states + to];
                    best[to] = cost < best[to] ? cost : best[to];
                }
            for (int to = 0; to < states; to++)
                score[to] = best[to] + emission[to] - best[0];
            total += best[0];
        }
    return total;
}

static int32_t *random_costs(size_t count, uint64_t seed)
{
    int32_t *costs = malloc(count * sizeof *costs);
    for (size_t i = 0; i < count; i++)
        costs[i] = next_random(&seed) % 1000;
    return costs;
}

int main(int argc, char **argv)
{
    if (argc != 4 || arg(argv, 1) > MAX_STATES)
        return 2;
    int states = arg(argv, 1), symbols = arg(argv, 2);
    struct chain chain = {states, symbols, random_costs(states * states, 1),
                          random_costs(symbols * states, 2)};
    static uint8_t stream[STREAM];
    uint64_t seed = 3;
    for (int time = 0; time < STREAM; time++)
        stream[time] = next_random(&seed);
    uint64_t total = decode(&chain, stream, arg(argv, 3));
    print_checksum(&total, sizeof total);
}
