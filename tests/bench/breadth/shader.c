/* A register machine runs a small bytecode program for each pixel of a compositor's row. argv: variant rows
 */
#include "../workloads/workload.h"

enum { WIDTH = 1024, REGISTERS = 8, LENGTH = 9 };
enum { ADD, SUBTRACT, MULTIPLY, LEAST, GREATEST, LITERAL };

#define OP(code, to, a, b) ((code) | (to) << 8 | (a) << 16 | (b) << 24)
#define BLEND(variant)                            \
    {OP(LITERAL, 3, 16, 0),                       \
     OP(SUBTRACT, 4, 3, 2),                       \
     OP(MULTIPLY, 4, 4, 0),                       \
     OP(MULTIPLY, 5, 1, 2),                       \
     OP((variant) % 2 ? ADD : GREATEST, 4, 4, 5), \
     OP(LITERAL, 6, (variant), 0),                \
     OP(GREATEST, 4, 4, 6),                       \
     OP(MULTIPLY, 4, 4, 4),                       \
     OP(LEAST, 0, 4, 3)}

struct shader {
    const uint32_t *code;
    int length;
};

KERNEL void shade(const struct shader *shader, const float *below, const float *above, const float *mask,
                  float *DISJOINT out, int width)
{
    for (int x = 0; x < width; x++) {
        float r[REGISTERS] = {below[x], above[x], mask[x]};
#ifdef HAND
        static const uint32_t fixed[] = BLEND(ARG1);
#pragma clang loop unroll(full)
#endif
        for (int pc = 0; pc < KNOWN(shader->length, LENGTH); pc++) {
            uint32_t word = KNOWN(shader->code, fixed)[pc];
            uint8_t to = word >> 8, a = word >> 16, b = word >> 24;
            switch (word & 255) {
            case ADD:
                r[to] = r[a] + r[b];
                break;
            case SUBTRACT:
                r[to] = r[a] - r[b];
                break;
            case MULTIPLY:
                r[to] = r[a] * r[b];
                break;
            case LEAST:
                r[to] = r[a] < r[b] ? r[a] : r[b];
                break;
            case GREATEST:
                r[to] = r[a] > r[b] ? r[a] : r[b];
                break;
            case LITERAL:
                r[to] = a / 16.0f;
                break;
            }
        }
        out[x] = r[0];
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int variant = arg(argv, 1);
    uint32_t code[] = BLEND(variant);
    struct shader shader = {code, LENGTH};
    static float layers[4][WIDTH];
    uint64_t seed = 1;
    for (int x = 0; x < 3 * WIDTH; x++)
        layers[x / WIDTH][x % WIDTH] = next_random(&seed) % 256 / 255.0f;
    for (long row = arg(argv, 2); row > 0; row--) {
        shade(&shader, layers[0], layers[1], layers[2], layers[3], WIDTH - row % 32);
        layers[row % 3][row % WIDTH] = 1 - layers[3][row * 7 % WIDTH];
    }
    print_checksum(layers, sizeof layers);
}
