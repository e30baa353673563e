/* Sort fixed-size records by a leading 8-byte key with gsl_heapsort.
   Usage: prog double|int|bytes RECORD_SIZE COUNT ROUNDS */
#include "../driver.h"

#include <gsl/gsl_heapsort.h>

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
