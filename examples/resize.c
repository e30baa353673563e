/* Scales a picture down and up again with stb_image_resize, and prints a checksum. docs/tutorial.md uses it.
   Usage: resize WIDTH HEIGHT CHANNELS FRAMES */
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include <stb/stb_image_resize.h>

#include <stdio.h>
#include <stdlib.h>

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    int width = number(argv[1]), height = number(argv[2]), channels = number(argv[3]), status = 0;
    size_t size = (size_t)width * height * channels;
    unsigned char *picture = malloc(size), *half = malloc(size);
    unsigned sum = 0;
    for (size_t i = 0; picture && i < size; i++)
        picture[i] = (unsigned char)(i * i >> 9);
    for (int frames = number(argv[4]); frames > 0 && !status; frames--) {
        status = !picture || !half ||
                 !stbir_resize_uint8(picture, width, height, 0, half, width / 2, height / 2, 0, channels) ||
                 !stbir_resize_uint8(half, width / 2, height / 2, 0, picture, width, height, 0, channels);
        for (size_t i = 0; !status && i < size; i += 61)
            sum = sum * 31 + picture[i];
    }
    printf("%08x\n", sum);
    free(picture);
    free(half);
    return status;
}
