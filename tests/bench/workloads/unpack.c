/* Decoding a bit-packed column, as a columnar file reader does. argv: bits passes */
#include "workload.h"

enum { BLOCK = 128, BLOCKS = 256 };

KERNEL void unpack(uint32_t *DISJOINT out, const uint8_t *in, int count, int bits)
{
    const int n = KNOWN(count, BLOCK), width = KNOWN(bits, ARG1);
#ifdef TUNED
#pragma clang loop unroll(full)
#endif
    for (int i = 0; i < n; i++) {
        uint32_t value = 0;
        int got = 0, at = i * width;
#ifdef TUNED
#pragma clang loop unroll(full)
        for (int byte = 0; byte < 5; byte++)
            if (got < width) {
#else
        while (got < width) {
#endif
                int take = 8 - at % 8 < width - got ? 8 - at % 8 : width - got;
                value |= (uint32_t)(in[at / 8] >> at % 8 & ((1 << take) - 1)) << got;
                got += take;
                at += take;
            }
        out[i] = value;
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int bits = arg(argv, 1);
    size_t block_bytes = (size_t)BLOCK * bits / 8;
    uint8_t *column = malloc(block_bytes * BLOCKS);
    uint64_t seed = 1, sum = 0;
    for (size_t i = 0; i < block_bytes * BLOCKS; i++)
        column[i] = next_random(&seed);
    uint32_t values[BLOCK];
    for (long pass = arg(argv, 2); pass > 0; pass--)
        for (size_t b = 0; b < BLOCKS; b++) {
            unpack(values, column + b * block_bytes, BLOCK, bits);
            sum = sum * 31 + values[(pass + b) % BLOCK];
        }
    print_checksum(&sum, sizeof sum);
}
