/* Deflate and inflate text with zlib. Usage: prog LEVEL BYTES ROUNDS */
#include "../driver.h"

#include "zlib.h"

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
