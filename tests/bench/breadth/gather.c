/* A join's last step: copies fixed-width fields of the matching rows into columns. argv: width stride batches
 */
#include "../workloads/workload.h"

enum { ROWS = 1024 };

KERNEL void gather_field(char *DISJOINT column, const char *table, const uint16_t *matches, size_t count,
                         size_t offset, size_t width, size_t stride)
{
    width = KNOWN(width, ARG1), stride = KNOWN(stride, ARG2);
    for (size_t i = 0; i < count; i++)
        memcpy(column + i * width, table + matches[i] * stride + offset, width);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    size_t width = arg(argv, 1), stride = arg(argv, 2);
    char *table = malloc(ROWS * stride), *column = calloc(ROWS, width);
    static uint16_t matches[2 * ROWS];
    uint64_t seed = 1, sum = 0;
    for (size_t i = 0; i < ROWS * stride; i++)
        table[i] = next_random(&seed);
    for (size_t i = 0; i < 2 * ROWS; i++)
        matches[i] = next_random(&seed) % ROWS;
    for (long batch = arg(argv, 3); batch > 0; batch--) {
        size_t first = next_random(&seed) % ROWS, count = ROWS / 2 + next_random(&seed) % (ROWS / 2);
        for (size_t offset = 0; offset + width <= stride; offset += width) {
            gather_field(column, table, matches + first, count, offset, width, stride);
            sum = sum * 31 + column[count];
        }
    }
    print_checksum(&sum, sizeof sum);
}
