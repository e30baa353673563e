/* Random walkers in a periodic box, in one call of a function that main makes once. argv: dimensions side
 * reach steps */
#include "../workloads/workload.h"

enum { WALKERS = 1024 };

KERNEL void diffuse(uint32_t *DISJOINT position, uint32_t *DISJOINT noise, int dimensions, uint32_t side,
                    uint32_t reach, long steps)
{
    dimensions = KNOWN(dimensions, ARG1), side = KNOWN(side, ARG2), reach = KNOWN(reach, ARG3);
    while (steps-- > 0)
        for (int walker = 0; walker < WALKERS; walker++) {
            uint32_t draw = (noise[walker] = noise[walker] * 1664525 + 1013904223) >> 8;
            for (int axis = 0; axis < dimensions; axis++, draw /= 2 * reach + 1) {
                uint32_t *at = &position[axis * WALKERS + walker];
                *at = (*at + side + draw % (2 * reach + 1) - reach) % side;
            }
        }
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    size_t dimensions = arg(argv, 1);
    uint32_t *position = calloc(dimensions * WALKERS, sizeof *position),
             *noise = malloc(WALKERS * sizeof *noise);
    uint64_t seed = 1;
    for (int walker = 0; walker < WALKERS; walker++)
        noise[walker] = next_random(&seed);
    diffuse(position, noise, dimensions, arg(argv, 2), arg(argv, 3), arg(argv, 4));
    print_checksum(position, dimensions * WALKERS * sizeof *position);
}
