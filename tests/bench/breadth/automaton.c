/* A cyclic cellular automaton on a padded grid, all in one call of main. argv: radius states side generations
 */
#include "../workloads/workload.h"

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    const int radius = KNOWN(arg(argv, 1), ARG1), states = KNOWN(arg(argv, 2), ARG2);
    const int side = KNOWN(arg(argv, 3), ARG3), pitch = side + 2 * radius;
    uint8_t *now = malloc(pitch * pitch), *next = malloc(pitch * pitch);
    uint64_t seed = 1;
    for (int i = 0; i < pitch * pitch; i++)
        now[i] = next[i] = next_random(&seed) % states;
    for (long generation = arg(argv, 4); generation > 0; generation--) {
        for (int y = radius; y < side + radius; y++)
            for (int x = radius; x < side + radius; x++) {
                int successor = (now[y * pitch + x] + 1) % states, votes = 0;
                for (int dy = -radius; dy <= radius; dy++)
                    for (int dx = -radius; dx <= radius; dx++)
                        votes += now[(y + dy) * pitch + x + dx] == successor;
                next[y * pitch + x] = votes >= radius ? successor : now[y * pitch + x];
            }
        uint8_t *old = now;
        now = next, next = old;
    }
    print_checksum(now, pitch * pitch);
}
