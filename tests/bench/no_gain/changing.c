/* A loop bound and a divisor that never settle: they change every `period` calls. argv: period calls */
#include "../workloads/workload.h"

KERNEL uint64_t scramble(uint64_t x, unsigned rounds, unsigned modulus)
{
    for (unsigned i = 0; i < rounds; i++)
        x = x * 0x9e3779b97f4a7c15 + (unsigned)(x >> 32) % modulus;
    return x;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    uint64_t x = 1, seed = 1;
    for (long period = arg(argv, 1), calls = arg(argv, 2); calls > 0; calls -= period) {
        unsigned rounds = 1 + next_random(&seed) % 12, modulus = 1 + next_random(&seed) % 100000;
        for (long i = 0; i < period; i++)
            x = scramble(x, rounds, modulus);
    }
    print_checksum(&x, sizeof x);
}
