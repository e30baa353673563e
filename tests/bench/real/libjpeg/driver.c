/* Encodes a picture as JPEG and decodes it again. argv: width height quality frames */
#include "../../workloads/workload.h"
#include <jpeglib.h>

static unsigned long encode(uint8_t *pixels, int width, int height, int quality, uint8_t **file)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&errors)};
    unsigned long size = 0;
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, file, &size);
    codec.image_width = width, codec.image_height = height;
    codec.input_components = 3, codec.in_color_space = JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, quality, TRUE);
    jpeg_start_compress(&codec, TRUE);
    while (codec.next_scanline < codec.image_height)
        jpeg_write_scanlines(&codec, &(JSAMPROW){pixels + codec.next_scanline * width * 3}, 1);
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    return size;
}

static void decode(const uint8_t *file, unsigned long size, uint8_t *pixels)
{
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct codec = {.err = jpeg_std_error(&errors)};
    jpeg_create_decompress(&codec);
    jpeg_mem_src(&codec, file, size);
    jpeg_read_header(&codec, TRUE);
    jpeg_start_decompress(&codec);
    while (codec.output_scanline < codec.output_height)
        jpeg_read_scanlines(&codec, &(JSAMPROW){pixels + codec.output_scanline * codec.output_width * 3}, 1);
    jpeg_finish_decompress(&codec);
    jpeg_destroy_decompress(&codec);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    int width = arg(argv, 1), height = arg(argv, 2);
    size_t size = (size_t)width * height * 3;
    uint8_t *pixels = malloc(size);
    uint64_t seed = 1;
    for (size_t i = 0; i < size; i++)
        pixels[i] = i / 3 % width * (i % 3 + 1) / 8 + i / 3 / width / 32 * 40 + next_random(&seed) % 24;
    for (long frame = arg(argv, 4); frame > 0; frame--) {
        uint8_t *file = NULL;
        unsigned long length = encode(pixels, width, height, arg(argv, 3), &file);
        decode(file, length, pixels);
        free(file);
    }
    print_checksum(pixels, size);
}
