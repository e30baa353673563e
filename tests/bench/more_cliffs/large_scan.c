/* Each call bins a scan of 256 MB, far more than a snapshot would copy whole. argv: factor passes */
#include "../workloads/workload.h"

enum { WIDTH = 16384, HEIGHT = 16384 };

KERNEL void bin(unsigned char *out, const unsigned char *scan, size_t width, size_t height, unsigned factor_)
{
    const unsigned factor = KNOWN(factor_, ARG1);
    for (size_t y = 0; y < height / factor; y++)
        for (size_t x = 0; x < width / factor; x++) {
            unsigned sum = 0;
            for (unsigned dy = 0; dy < factor; dy++)
                for (unsigned dx = 0; dx < factor; dx++)
                    sum += scan[(y * factor + dy) * width + x * factor + dx];
            out[y * (width / factor) + x] = sum / (factor * factor);
        }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size_t factor = arg(argv, 1), binned = (WIDTH / factor) * (HEIGHT / factor);
    unsigned char *scan = malloc(WIDTH * HEIGHT), *out = malloc(binned),
                  *noise = (void *)random_doubles(WIDTH, 1);
    for (size_t y = 0; y < HEIGHT; y++)
        memcpy(scan + y * WIDTH, noise + y * 5, WIDTH);
    for (long pass = arg(argv, 2); pass > 0; pass--) {
        bin(out, scan, WIDTH, HEIGHT, factor);
        memcpy(scan, out + binned - WIDTH, WIDTH);
    }
    print_checksum(out, 4 * WIDTH);
}
