/* An escape-time fractal: independent pixels, each with its own number of iterations. argv: width limit
 * frames */
#include "../workloads/workload.h"

KERNEL void render(int *out, int width, int height, int limit, float scale)
{
    for (int row = 0; row < height; row++) {
#ifdef TUNED
        typedef float floats __attribute__((vector_size(64)));
        typedef int ints __attribute__((vector_size(64)));
        const ints lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
        for (int column = 0; column < width; column += 16) {
            floats cx = __builtin_convertvector(lanes + column - width / 2, floats) * scale - 0.6f, x = {0},
                   y = {0};
            float cy = (row - height / 2) * scale;
            ints count = {0}, active = count - 1;
            for (int i = 0; i < limit && __builtin_reduce_or(active &= x * x + y * y <= 4); i++) {
                floats next = x * x - y * y + cx;
                y = 2 * x * y + cy, x = next, count -= active;
            }
            memcpy(&out[row * width + column], &count, sizeof count);
        }
#else
        for (int column = 0; column < width; column++) {
            float cx = (column - width / 2) * scale - 0.6f, cy = (row - height / 2) * scale, x = 0, y = 0;
            int count = 0;
            for (; count < limit && x * x + y * y <= 4; count++) {
                float next = x * x - y * y + cx;
                y = 2 * x * y + cy, x = next;
            }
            out[row * width + column] = count;
        }
#endif
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int width = arg(argv, 1), *image = calloc(width * width, sizeof *image);
    for (long frame = arg(argv, 3); frame > 0; frame--)
        render(image, width, width, arg(argv, 2), (2.5f + frame % 8 / 16.0f) / width);
    print_checksum(image, width * width * sizeof *image);
}
