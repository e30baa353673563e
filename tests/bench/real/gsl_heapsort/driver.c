/* Sort fixed-size records by a leading 8-byte key with gsl_heapsort.
   Usage: prog double|int|bytes RECORD_SIZE COUNT ROUNDS */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <gsl/gsl_heapsort.h>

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

static int by_double(const void *a, const void *b)
{
    double x, y;
    memcpy(&x, a, 8);
    memcpy(&y, b, 8);
    return (x > y) - (x < y);
}

static int by_int(const void *a, const void *b)
{
    int64_t x, y;
    memcpy(&x, a, 8);
    memcpy(&y, b, 8);
    return (x > y) - (x < y);
}

static int by_bytes(const void *a, const void *b)
{
    return memcmp(a, b, 8);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    gsl_comparison_fn_t compare = !strcmp(argv[1], "double") ? by_double
                                  : !strcmp(argv[1], "int")  ? by_int
                                                             : by_bytes;
    size_t size = atoi(argv[2]), count = atoi(argv[3]);
    int rounds = atoi(argv[4]);
    if (size < 8)
        return 2;
    unsigned char *records = malloc(size * count);
    uint64_t sum = 0;
    for (size_t i = 0; i < size * count; i++)
        records[i] = next();
    for (int round = 0; round < rounds; round++) {
        for (size_t i = 0; i < count; i++) {
            double key = next() / 1024.0;
            memcpy(records + i * size, &key, 8);
        }
        gsl_heapsort(records, count, size, compare);
        sum = fold(sum, records, size * count);
    }
    printf("%016llx\n", (unsigned long long)sum);
    return 0;
}
