/* Widens packed pixels to bytes, through helpers in another file; the output may alias the converter.
   argv: bytes channels bits rows */
#include "format.h"

enum { WIDTH = 1920, HEIGHT = 8 };

struct converter {
    struct format from;
    long pixels_done;
};

KERNEL void convert_row(struct converter *converter, const uint8_t *in, uint8_t *DISJOINT out, int width)
{
    for (int x = 0; x < width; x++) {
        uint32_t pixel = load_pixel(&converter->from, in + x * KNOWN(converter->from.bytes, ARG1));
        for (int channel = 0; channel < KNOWN(converter->from.channels, ARG2); channel++)
            *out++ = widen_channel(&converter->from, pixel, channel);
    }
    converter->pixels_done += width;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    struct converter converter = {{arg(argv, 1), arg(argv, 2), arg(argv, 3)}, 0};
    static uint8_t image[HEIGHT][WIDTH * 4], line[WIDTH * 4];
    uint64_t seed = 1, sum = 0;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH * 4; x++)
            image[y][x] = next_random(&seed);
    for (long row = arg(argv, 4); row > 0; row--) {
        convert_row(&converter, image[row % HEIGHT], line, WIDTH - row % 100);
        sum = sum * 31 + line[row % WIDTH] + converter.pixels_done;
    }
    print_checksum(&sum, sizeof sum);
}
