/* All-pairs forces: each body sums over all the others, in order. argv: bodies steps */
#include "../workloads/workload.h"
#include <math.h>

struct bodies {
    int count;
    float *x, *y, *z, *mass, *ax, *ay, *az;
};

#ifdef TUNED
enum { LANES = 8 };
#else
enum { LANES = 1 };
#endif

KERNEL void accelerate(const struct bodies *b, float softening)
{
    const int count = KNOWN(b->count, ARG1);
    for (int i = 0; i < count; i += LANES) {
        float ax[LANES] = {0}, ay[LANES] = {0}, az[LANES] = {0};
        for (int j = 0; j < count; j++)
            for (int l = 0; l < LANES; l++) {
                float dx = b->x[j] - b->x[i + l], dy = b->y[j] - b->y[i + l], dz = b->z[j] - b->z[i + l];
                float square = dx * dx + dy * dy + dz * dz + softening;
#ifdef TUNED
                float pull = b->mass[j] / (square * __builtin_elementwise_sqrt(square));
#else
                float pull = b->mass[j] / (square * sqrtf(square));
#endif
                ax[l] += dx * pull, ay[l] += dy * pull, az[l] += dz * pull;
            }
        for (int l = 0; l < LANES; l++)
            b->ax[i + l] = ax[l], b->ay[i + l] = ay[l], b->az[i + l] = az[l];
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int n = arg(argv, 1);
    float *all = calloc(7 * n, sizeof *all);
    struct bodies b = {n, all, all + n, all + 2 * n, all + 3 * n, all + 4 * n, all + 5 * n, all + 6 * n};
    uint64_t seed = 1;
    for (int i = 0; i < 4 * n; i++)
        all[i] = (float)(next_random(&seed) % 1000) / 100;
    for (long step = arg(argv, 2); step > 0; step--) {
        accelerate(&b, 0.01f);
        for (int i = 0; i < 3 * n; i++)
            all[i] += all[4 * n + i] / 65536;
    }
    print_checksum(all, 7 * n * sizeof *all);
}
