#include "image.h"

#include <autojit.h>
#include <stdlib.h>
#include <string.h>

struct image *image_new(size_t size)
{
    struct image *image = malloc(sizeof *image + size * sizeof *image->pixels);
    if (!image)
        abort();
    image->size = size;
    return image;
}

AUTOJIT_NOINLINE void image_free(struct image *image)
{
    free(image);
}

uint64_t image_digest(const struct image *image)
{
    uint64_t digest = image->size;
    for (size_t i = 0; i < image->size; i++) {
        uint32_t bits;
        memcpy(&bits, &image->pixels[i], sizeof bits);
        digest = digest * 1000003 + bits;
    }
    return digest;
}

/* What one operation does to one pixel. Both the plain and the fused form use it, so they round alike. */
struct operation {
    enum { CLAMP, OFFSET, SCALE, SQUARE } kind;
    float a, b;
};

static inline float operate(struct operation operation, float pixel)
{
    switch (operation.kind) {
    case CLAMP:
        pixel = pixel < operation.a ? operation.a : pixel;
        return pixel > operation.b ? operation.b : pixel;
    case OFFSET:
        return pixel + operation.a;
    case SCALE:
        return pixel * operation.a;
    default:
        return pixel * pixel;
    }
}

static inline __attribute__((always_inline)) struct image *map(const struct image *image,
                                                               struct operation operation)
{
    struct image *result = image_new(image->size);
    for (size_t i = 0; i < result->size; i++)
        result->pixels[i] = operate(operation, image->pixels[i]);
    return result;
}

AUTOJIT_NOINLINE struct image *image_clamp(const struct image *image, float least, float most)
{
    return map(image, (struct operation){CLAMP, least, most});
}

AUTOJIT_NOINLINE struct image *image_offset(const struct image *image, float amount)
{
    return map(image, (struct operation){OFFSET, amount, 0});
}

AUTOJIT_NOINLINE struct image *image_scale(const struct image *image, float factor)
{
    return map(image, (struct operation){SCALE, factor, 0});
}

AUTOJIT_NOINLINE struct image *image_square(const struct image *image)
{
    return map(image, (struct operation){SQUARE, 0, 0});
}

/* The fused form: each step only notes its operation, and finish() makes one pass and one image. Once they
   are inlined, the list is a constant, and the inner loop and the switch fold away. */
struct pipeline {
    const struct image *source;
    unsigned count;
    struct operation operations[AUTOJIT_MAX_STEPS];
};

static void begin(struct pipeline *pipeline, const struct image *source)
{
    pipeline->source = source;
    pipeline->count = 0;
}

static void clamp_step(struct pipeline *pipeline, float least, float most)
{
    pipeline->operations[pipeline->count++] = (struct operation){CLAMP, least, most};
}

static void offset_step(struct pipeline *pipeline, float amount)
{
    pipeline->operations[pipeline->count++] = (struct operation){OFFSET, amount, 0};
}

static void scale_step(struct pipeline *pipeline, float factor)
{
    pipeline->operations[pipeline->count++] = (struct operation){SCALE, factor, 0};
}

static void square_step(struct pipeline *pipeline)
{
    pipeline->operations[pipeline->count++] = (struct operation){SQUARE, 0, 0};
}

static struct image *finish(struct pipeline *pipeline)
{
    const struct image *source = pipeline->source;
    struct image *result = image_new(source->size);
    for (size_t i = 0; i < result->size; i++) {
        float pixel = source->pixels[i];
        for (unsigned step = 0; step < pipeline->count; step++)
            pixel = operate(pipeline->operations[step], pixel);
        result->pixels[i] = pixel;
    }
    return result;
}

AUTOJIT_FUSION(pixelwise, struct pipeline, begin, finish);
AUTOJIT_FUSION_STEP(pixelwise, image_clamp, clamp_step);
AUTOJIT_FUSION_STEP(pixelwise, image_offset, offset_step);
AUTOJIT_FUSION_STEP(pixelwise, image_scale, scale_step);
AUTOJIT_FUSION_STEP(pixelwise, image_square, square_step);
AUTOJIT_FUSION_RELEASE(pixelwise, image_free);
AUTOJIT_FUSION_DIGEST(pixelwise, image_digest);
