/* Scale an 8-bit image down and up again with stb_image_resize.
   Usage: prog WIDTH HEIGHT CHANNELS SMALL_WIDTH SMALL_HEIGHT FRAMES */
#include "../driver.h"

#include <stb/stb_image_resize.h>

/* Gradients under a checkerboard, with a little sensor noise on half of the tiles. */
static void make_image(unsigned char *p, int width, int height, int channels)
{
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int tile = (x / 48 + y / 40) & 1;
            for (int c = 0; c < channels; c++)
                *p++ = (x * (c + 1) + y * (4 - c)) / 8 + (tile ? 60 + next() % 4 : 0);
        }
}

int main(int argc, char **argv)
{
    if (argc != 7)
        return 2;
    int w = atoi(argv[1]), h = atoi(argv[2]), channels = atoi(argv[3]);
    int sw = atoi(argv[4]), sh = atoi(argv[5]), frames = atoi(argv[6]);
    size_t size = (size_t)w * h * channels;
    unsigned char *image = malloc(size), *small = malloc((size_t)sw * sh * channels);
    uint64_t sum = 0;
    make_image(image, w, h, channels);
    for (int frame = 0; frame < frames; frame++) {
        if (!stbir_resize_uint8(image, w, h, 0, small, sw, sh, 0, channels))
            return 1;
        if (!stbir_resize_uint8(small, sw, sh, 0, image, w, h, 0, channels))
            return 1;
        sum = fold(sum, image, size);
    }
    printf("%016llx\n", (unsigned long long)sum);
    return 0;
}
