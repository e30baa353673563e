/* The nearest of many prototypes, by a distance function that takes about a microsecond. Its sum is ordered,
   so it gains only where several calls run side by side. argv: dimensions prototypes queries */
#include "../workloads/workload.h"

KERNEL double distance(const float *a, const float *b, int dimensions)
{
    double sum = 0;
    for (int i = 0; i < KNOWN(dimensions, ARG1); i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

KERNEL int nearest(const float *query, const float *prototypes, int count, int dimensions)
{
    int best = 0;
    double least = 1e300;
    for (int k = 0; k < count; k++) {
        double apart = distance(query, prototypes + (size_t)k * dimensions, dimensions);
        if (apart < least)
            least = apart, best = k;
    }
    return best;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int dimensions = arg(argv, 1), count = arg(argv, 2);
    float *prototypes = calloc((size_t)(count + 1) * dimensions, sizeof *prototypes),
          *query = prototypes + (size_t)count * dimensions;
    uint64_t seed = 1, hash = 0;
    for (int i = 0; i < count * dimensions; i++)
        prototypes[i] = next_random(&seed) % 1000 / 7.0F;
    for (long round = arg(argv, 3); round > 0; round--) {
        for (int i = 0; i < dimensions; i++)
            query[i] = next_random(&seed) % 1000 / 7.0F;
        hash = hash * 31 + nearest(query, prototypes, count, dimensions);
    }
    print_checksum(&hash, sizeof hash);
    free(prototypes);
}
