/* Deflate and inflate text with zlib. Usage: prog LEVEL BYTES ROUNDS */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "zlib.h"

static uint32_t next(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 33);
}

static uint64_t fold(uint64_t h, const void *data, size_t size)
{
    const unsigned char *p = data;
    for (; size >= 8; p += 8, size -= 8) {
        uint64_t word;
        memcpy(&word, p, 8);
        h = (h ^ word) * 0x9e3779b97f4a7c15u;
        h ^= h >> 32;
    }
    while (size--)
        h = (h ^ *p++) * 0x9e3779b97f4a7c15u;
    return h;
}

/* Prose-like text: a skewed vocabulary in which words have favourite successors. */
static void make_text(char *out, size_t size)
{
    enum { WORDS = 4096 };
    static char vocabulary[WORDS][16];
    static const char letters[] = "etaoinshrdlcumwfgypbvkjxqz";
    for (int w = 0; w < WORDS; w++)
        for (int i = 0, length = 2 + next() % 9; i < length; i++) {
            uint32_t bound = 1 + next() % 26;
            vocabulary[w][i] = letters[next() % bound];
        }
    uint32_t word = 0;
    for (size_t at = 0; at < size;) {
        uint32_t r = next();
        word = r % 3 ? next() % (2u << r / 3 % 12) : (word * 31 + 7) % WORDS;
        for (const char *p = vocabulary[word]; *p && at < size;)
            out[at++] = *p++;
        if (at < size)
            out[at++] = next() % 12 ? 32 : 10;
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int level = atoi(argv[1]), rounds = atoi(argv[3]);
    uLong size = atoi(argv[2]), room = compressBound(size);
    Bytef *text = malloc(size), *packed = malloc(room), *back = malloc(size);
    uint64_t sum = 0;
    for (int round = 0; round < rounds; round++) {
        uLong packed_size = room, back_size = size;
        make_text((char *)text, size);
        if (compress2(packed, &packed_size, text, size, level) != Z_OK)
            return 1;
        if (uncompress(back, &back_size, packed, packed_size) != Z_OK)
            return 1;
        if (back_size != size || memcmp(text, back, size))
            return 1;
        sum = fold(sum, packed, packed_size);
    }
    printf("%016llx\n", (unsigned long long)sum);
    return 0;
}
