/* A block-sparse product whose blocks have twenty shapes, met in the same order on every step. argv: steps */
#include "../workloads/workload.h"

enum { SHAPES = 20, LARGEST = 8, BATCH = 8 };

struct shape {
    int m, n, k;
} shapes[SHAPES];

#define SHAPE(s) ((struct shape){2 + (s) % 5, 4 + (s) / 10 * 4, 3 + (s) / 5 % 2 * 2})

/* The hand build has a copy for each shape. */
#ifdef HAND
static inline __attribute__((always_inline))
#else
KERNEL
#endif
void multiply_add(int m, int n, int k, const double *restrict a, const double *restrict b, double *restrict c)
{
    for (int batch = 0; batch < BATCH; batch++, a += m * k, c += m * n)
        for (int i = 0; i < m; i++)
            for (int l = 0; l < k; l++)
                for (int j = 0; j < n; j++)
                    c[i * n + j] += a[i * k + l] * b[l * n + j];
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    enum { SIZE = BATCH * LARGEST * LARGEST };
    double *a = random_doubles(SIZE + SHAPES, 1), *b = random_doubles(SIZE, 2), *c = calloc(SIZE, sizeof *c);
    for (int s = 0; s < SHAPES; s++)
        shapes[s] = SHAPE(s + argc - 2);
    for (long step = arg(argv, 1); step > 0; step--) {
#ifdef HAND
#pragma unroll
#endif
        for (int s = 0; s < SHAPES; s++) {
            struct shape shape = KNOWN(shapes[s], SHAPE(s));
            multiply_add(shape.m, shape.n, shape.k, a + s, b + step % 64, c);
        }
    }
    print_checksum(c, SIZE * sizeof *c);
}
