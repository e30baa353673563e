/* A video encoder's motion search: the offset with the least sum of absolute differences. argv: block stride
 * frames */
#include "../workloads/workload.h"

enum { HEIGHT = 96, RANGE = 4 };

KERNEL unsigned best_offset(const uint8_t *current, const uint8_t *previous, int x, int y, int block,
                            int stride)
{
    block = KNOWN(block, ARG1), stride = KNOWN(stride, ARG2);
    unsigned best = -1;
    for (int dy = -RANGE; dy <= RANGE; dy++)
        for (int dx = -RANGE; dx <= RANGE; dx++) {
            const uint8_t *a = current + y * stride + x, *b = previous + (y + dy) * stride + x + dx;
            unsigned cost = 0;
            for (int row = 0; row < block; row++)
                for (int column = 0; column < block; column++)
                    cost += abs(a[row * stride + column] - b[row * stride + column]);
            unsigned candidate = cost << 8 | (dy + RANGE) << 4 | (dx + RANGE);
            best = candidate < best ? candidate : best;
        }
    return best;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int block = arg(argv, 1), stride = arg(argv, 2);
    size_t size = (size_t)HEIGHT * stride;
    uint8_t *video = malloc(2 * size);
    uint64_t seed = 1, sum = 0;
    for (size_t i = 0; i < 2 * size; i++)
        video[i] = i % stride + next_random(&seed) % 32;
    for (long frame = arg(argv, 3); frame > 0; frame--) {
        for (int y = RANGE; y + block + RANGE <= HEIGHT; y += block)
            for (int x = RANGE; x + block + RANGE <= stride; x += block)
                sum = sum * 31 + best_offset(video + frame % 2 * size, video + (frame + 1) % 2 * size, x, y,
                                             block, stride);
        video[next_random(&seed) % size] = sum;
    }
    print_checksum(&sum, sizeof sum);
}
