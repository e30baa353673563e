/* Grades the frames of a film with the library's plain calls. It knows nothing of autojit.
   Usage: grade PIXELS FRAMES */
#include "image.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static __attribute__((noinline)) struct image *grade(const struct image *frame, float gain)
{
    struct image *clamped = image_clamp(frame, 16, 235);
    struct image *lifted = image_offset(clamped, -16);
    struct image *unit = image_scale(lifted, 1.0F / 219);
    struct image *linear = image_square(unit);
    struct image *graded = image_scale(linear, gain);
    image_free(clamped);
    image_free(lifted);
    image_free(unit);
    image_free(linear);
    return graded;
}

int main(int argc, char **argv)
{
    size_t size = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
    if (!size) {
        (void)fprintf(stderr, "usage: %s PIXELS FRAMES\n", argv[0]);
        return 2;
    }
    struct image *frame = image_new(size);
    for (size_t i = 0; i < size; i++)
        frame->pixels[i] = (float)(i * 7919 % 256);
    uint64_t digest = 0;
    for (size_t number = 0, count = strtoul(argv[2], NULL, 10); number < count; number++) {
        struct image *graded = grade(frame, (float)(200 + number % 56));
        frame->pixels[number * 31 % size] = graded->pixels[number % size];
        digest += number % 1024 ? 0 : image_digest(graded);
        image_free(graded);
    }
    printf("%016" PRIx64 "\n", digest + image_digest(frame));
    image_free(frame);
    return 0;
}
