/* A small library of grey images. Each operation returns a new image, and leaves its argument alone. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct image {
    size_t size;
    float pixels[];
};

struct image *image_new(size_t size);
void image_free(struct image *image);
uint64_t image_digest(const struct image *image);

struct image *image_clamp(const struct image *image, float least, float most);
struct image *image_offset(const struct image *image, float amount);
struct image *image_scale(const struct image *image, float factor);
struct image *image_square(const struct image *image);
