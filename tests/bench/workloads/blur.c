/* Weighted blur of interleaved 8-bit pixels. argv: radius channels frames */
#include "workload.h"

enum { WIDTH = 640, HEIGHT = 64 };

KERNEL void blur_row(uint8_t *DISJOINT out, const uint8_t *in, int width, int radius, int channels,
                     unsigned total)
{
    const int r = KNOWN(radius, ARG1), ch = KNOWN(channels, ARG2);
    const unsigned divisor = KNOWN(total, (ARG1 + 1) * (ARG1 + 1));
    for (int x = r; x < width - r; x++)
        for (int c = 0; c < ch; c++) {
            unsigned sum = 0;
            for (int k = -r; k <= r; k++)
                sum += (r + 1 - abs(k)) * in[(x + k) * ch + c];
            out[x * ch + c] = sum / divisor;
        }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int radius = arg(argv, 1), channels = arg(argv, 2);
    size_t row = (size_t)WIDTH * channels;
    uint8_t *in = malloc(row * HEIGHT), *out = calloc(row, HEIGHT);
    uint64_t seed = 1;
    for (size_t i = 0; i < row * HEIGHT; i++)
        in[i] = next_random(&seed);
    for (long frame = arg(argv, 3); frame > 0; frame--) {
        for (size_t y = 0; y < HEIGHT; y++)
            blur_row(out + y * row, in + y * row, WIDTH, radius, channels, (radius + 1) * (radius + 1));
        in[next_random(&seed) % (row * HEIGHT)] ^= out[row / 2];
    }
    print_checksum(out, row * HEIGHT);
}
