/* A square filter that repeats the image's edges. argv: radius width frames */
#include "../workloads/workload.h"

enum { HEIGHT = 64 };

static int clamp(int index, int count)
{
    return index < 0 ? 0 : index >= count ? count - 1 : index;
}

KERNEL void convolve(float *DISJOINT out, const float *in, const float *taps, int radius, int width)
{
    radius = KNOWN(radius, ARG1), width = KNOWN(width, ARG2);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < width; x++) {
            float sum = 0;
            const float *tap = taps;
            for (int dy = -radius; dy <= radius; dy++)
                for (int dx = -radius; dx <= radius; dx++)
                    sum += *tap++ * in[clamp(y + dy, HEIGHT) * width + clamp(x + dx, width)];
            out[y * width + x] = sum;
        }
}

static float *random_pixels(size_t count, uint64_t seed)
{
    float *values = malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(next_random(&seed) % 256) / 2048;
    return values;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    size_t radius = arg(argv, 1), width = arg(argv, 2), size = width * HEIGHT;
    float *in = random_pixels(size, 1), *out = random_floats(size, 2);
    float *taps = random_pixels((2 * radius + 1) * (2 * radius + 1), 3);
    for (long frame = arg(argv, 3); frame > 0; frame--) {
        convolve(out, in, taps, radius, width);
        in[frame % size] = out[frame * 7 % size];
    }
    print_checksum(out, size * sizeof *out);
}
