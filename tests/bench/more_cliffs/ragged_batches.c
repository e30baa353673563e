/* On one core, a set-up phase with nothing to gain comes first, and makes only empty calls of the kernel.
   Then the kernel gets batches of 1 to 8,192 points, so two calls are seldom alike. argv: dimensions batches
 */
#include "../workloads/workload.h"

enum { LARGEST = 8192 };

KERNEL void transform(float *out, const float *points, const float *matrix, long count, int dimensions_)
{
    const int dimensions = KNOWN(dimensions_, ARG1);
    for (long p = 0; p < count; p++)
        for (int i = 0; i < dimensions; i++) {
            float sum = 0;
            for (int j = 0; j < dimensions; j++)
                sum += matrix[i * dimensions + j] * points[p * dimensions + j];
            out[p * dimensions + i] = sum;
        }
}

KERNEL uint64_t parse(uint64_t hash)
{
    for (int i = 0; i < 8; i++)
        hash = (hash ^ hash >> 31) * 0x9e3779b97f4a7c15u + i;
    return hash;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int dimensions = arg(argv, 1), size = LARGEST * dimensions;
    float *points = random_floats(size, 1), *matrix = random_floats(dimensions * dimensions, 2);
    float *out = calloc(size, sizeof *out);
    uint64_t seed = 1;
    for (long line = 50 * arg(argv, 2); line > 0; line--)
        transform(out, points, matrix, (seed = parse(seed)) == 0, dimensions);
    for (long batch = arg(argv, 2); batch > 0; batch--) {
        long scale = LARGEST >> next_random(&seed) % 13, count = 1 + next_random(&seed) % scale;
        transform(out, points, matrix, count, dimensions);
        points[batch % size] = out[count - 1] / 2 + 0.25f;
    }
    print_checksum(out, size * sizeof *out);
}
