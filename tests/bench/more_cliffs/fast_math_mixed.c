/* Built with -ffast-math. Nearly all the time goes to integer cell indexes; the same function ends with a
   short float sum, which the flag may reorder. Its terms are exact, so that every build prints the same.
   argv: side width steps */
#include "../workloads/workload.h"

enum { PARTICLES = 4096, PROBES = 64 };

struct mesh {
    unsigned side, width;
};

KERNEL float locate(unsigned *restrict cells, const unsigned *x, const unsigned *y, const float *charge,
                    const struct mesh *mesh)
{
    const unsigned side = KNOWN(mesh->side, ARG1), width = KNOWN(mesh->width, ARG2);
    for (int p = 0; p < PARTICLES; p++)
        cells[p] = y[p] / width % side * side + x[p] / width % side;
    float moment = 0;
    for (int p = 0; p < PROBES; p++)
        moment += charge[p] * cells[p];
    return moment;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    static unsigned x[PARTICLES], y[PARTICLES], cells[PARTICLES];
    static float charge[PROBES];
    struct mesh mesh = {arg(argv, 1), arg(argv, 2)};
    uint64_t seed = 1;
    for (int p = 0; p < PARTICLES; p++)
        x[p] = next_random(&seed), y[p] = next_random(&seed), charge[p % PROBES] = p % 3;
    for (long step = arg(argv, 3); step > 0; step--)
        x[step % PARTICLES] += (unsigned)locate(cells, x, y, charge, &mesh);
    print_checksum(cells, sizeof cells);
}
